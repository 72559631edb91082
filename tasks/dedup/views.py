"""Find views: lists, forms and parts of pages, whose statements are all in other documents."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import pyarrow as pa

from nightcrawl.storage.host_groups import in_groups
from nightcrawl.storage.key_ranges import KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.table import FLAG, LONG, TEXT, Table
from nightcrawl.storage.tables.text import FINGERPRINTS
from nightcrawl.tasks.dedup.copies import Text, is_message, is_part, parents_of, sphinx_pages_of
from nightcrawl.tasks.dedup.settings import DedupSettings
from nightcrawl.tasks.web.text.statements import KIND_BITS, Kind

# A list that stays in `documents` has a digest of the statements that no other page has.
VIEWS = Table("views", {"key": TEXT, "is_view": FLAG, "digest": LONG})
_AT_ONCE = 10_000
_FEW = 2  # links; any page may have this many, so they prove nothing
_FETCHED_HOSTS = "SELECT DISTINCT host FROM stored.pages WHERE fetched_at >= $since"
_MOVED_SEEDS = """
    SELECT key, redirects_to FROM stored.frontier WHERE url = seed AND redirects_to NOTNULL
"""
_KINDS = {
    "kind_bits": KIND_BITS,
    "sentence": int(Kind.SENTENCE),
    "ignored": [int(Kind.BYLINE), int(Kind.CREDIT)],  # These alone keep no page in `documents`.
    # What a message's own page may add to its thread: a number, a date and a history.
    "of_a_message": list(map(int, (Kind.SENTENCE, Kind.DATED_ROW, Kind.TITLE))),
}

Row = dict[str, Any]


def find_views(reader: Reader, since: datetime, settings: DedupSettings) -> pa.Table:
    """Return VIEWS rows for the pages fetched `since`. Most ordinary documents get no row."""
    verdicts = [VIEWS.rows([])]
    for batch in _candidates(reader, since):
        pages = batch.to_pylist()
        judged = [page for page in pages if _may_be_view(page, settings)]
        redundant = list(filter(_adds_nothing, judged))
        views = {*_confirmed(reader, redundant), *_messages(reader, judged)}
        digests = {page["key"]: page["digest"] for page in judged if (page["listed"] or 0) > _FEW}
        keys = (page["key"] for page in pages)
        rows = ({"key": key, "is_view": key in views, "digest": digests.get(key)} for key in keys)
        verdicts.append(VIEWS.rows(rows))
    return pa.concat_tables(verdicts)


def _candidates(reader: Reader, since: datetime) -> Iterator[pa.RecordBatch]:
    if not (fetched := query(reader.con, _FETCHED_HOSTS, {}, since=since)["host"].to_pylist()):
        return
    sql, moved_seeds = load(__file__, "views"), query(reader.con, _MOVED_SEEDS, {})
    for hosts in in_groups(reader, fetched):
        tables = {"hosts": pa.table({"host": hosts}), "moved_seeds": moved_seeds}
        found = reader.query(sql, tables, near=KeyRanges.of_hosts(hosts), since=since, **_KINDS)
        yield from found.to_batches(_AT_ONCE)


def _may_be_view(page: Row, settings: DedupSettings) -> bool:
    return not page["is_seed"] and settings.deduplicates(page["seed"] or page["key"])


def _adds_nothing(page: Row) -> bool:
    return page["digest"] is None or bool(sphinx_pages_of(page["key"]))


def _messages(reader: Reader, pages: list[Row]) -> list[str]:
    threads = {page["key"]: page["in_thread"] for page in pages if page["in_thread"]}
    if not threads:
        return []
    rows = reader.look_up(FINGERPRINTS, {*threads, *threads.values()}, "key, statements")
    texts = {row["key"]: Text(**row) for row in rows.to_pylist()}
    return [key for key, thread in threads.items() if is_message(texts[key], texts[thread])]


def _confirmed(reader: Reader, pages: list[Row]) -> Iterator[str]:
    """Yield the keys that are really views, among pages with no statement of their own.

    Such a page may still be a new combination, as a catalogue's item is. So a list must link mostly
    to stored pages, and any other page must be a part of its parent, or a Sphinx source.
    """
    if not (keys := [page["key"] for page in pages]):
        return
    related = {*keys, *(one for key in keys for one in (*parents_of(key), *sphinx_pages_of(key)))}
    found = reader.look_up(FINGERPRINTS, related, "key, eligible, kept_key, statements, targets")
    rows = found.filter(found["eligible"]).to_pylist()
    texts = {row["key"]: Text(row["key"], row["statements"] or ()) for row in rows}
    originals = {row["key"]: row["kept_key"] for row in rows}
    lists = {row["key"]: row["targets"] for row in rows if row["targets"] is not None}
    listed = {target for key in keys for target in lists.get(key, ())}
    stored = set(reader.look_up(FINGERPRINTS, listed, "key")["key"].to_pylist() if listed else ())
    for key in filter(texts.__contains__, keys):
        known = sum(target in stored for target in lists.get(key, ()))
        parents = (one for one in parents_of(key) if one in texts and originals[one] != key)
        if (
            (key in lists and len(lists[key]) - known <= max(known, _FEW))
            or any(one in texts for one in sphinx_pages_of(key))
            or any(is_part(texts[key], texts[one], of_list=one in lists) for one in parents)
        ):
            yield key
