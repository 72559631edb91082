"""Find the stored texts that came from another extractor, other settings or an older template."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import pyarrow as pa

from nightcrawl.storage.key_ranges import EVERY_KEY, KeyRanges
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.table import TEXT
from nightcrawl.storage.tables.text import PAGES, PENDING, TEMPLATES, TEXTS
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.changes.reextraction.reasons import (
    BATCH_SIZE,
    Reason,
    Reextraction,
    in_batches,
)
from nightcrawl.tasks.changes.templates import extractor_configs
from nightcrawl.tasks.extract.batch_config import ExtractorConfigs
from nightcrawl.tasks.extract.digests import stamps
from nightcrawl.tasks.extract.settings import SiteSettings
from nightcrawl.tasks.fetch_status import VISITS_WITH_TEXT, WITH_CAPTURE, FetchStatus
from nightcrawl.tasks.web.urls.normalize import host_of

Row = dict[str, Any]

_PAGES_AT_ONCE = 50_000
_AHEAD = 5000  # rows
_UNAPPLIED = "SELECT * REPLACE (true AS applied) FROM stored.templates WHERE NOT applied"
_PAGES = """
    SELECT key, version_id, reading, stamps, last_stamps, fetched_at,
        gone OR problem NOTNULL AS is_amiss
    FROM near.pages SEMI JOIN visited USING (key)
"""
_HAD = "SELECT DISTINCT version_id FROM near.changes SEMI JOIN visited USING (key)"
# The previous version is extracted too, so that `diff` still shows only the page's last edit.
_WITH_PREVIOUS = """
    FROM outdated UNION
    SELECT arg_max(previous_version_id, seen_at) FROM near.changes
    SEMI JOIN outdated USING (version_id) WHERE previous_version_id <> version_id GROUP BY key
"""


def whole_archive(writer: Writer) -> Reextraction:
    """Every stored version, for `nightcrawl reprocess`."""
    sql = load(__file__, "whole_archive").format(versions=load(__file__, "versions"))
    rows = writer.con.sql(writer.narrow(sql, EVERY_KEY)).to_arrow_reader(BATCH_SIZE)
    return Reextraction(Reason.REPROCESS, (PENDING.rows(batch.to_pylist()) for batch in rows))


def under_old_templates(writer: Writer, settings: SiteSettings) -> Reextraction:
    """The pages that were extracted under an earlier template of their site."""
    due = query(writer.con, _UNAPPLIED, {})

    def batches() -> Iterator[pa.Table]:
        hosts = KeyRanges.of_hosts(map(host_of, due["origin"].to_pylist()))
        pages = writer.query(load(__file__, "old_templates"), {"due": due}, near=hosts)
        configs = extractor_configs(writer.con, settings, pages)
        for some in pages.to_batches(_PAGES_AT_ONCE):
            old = {
                p["version_id"] for p in some.to_pylist() if p["reading"] != configs.of(p).digest
            }
            yield from in_batches(PENDING.rows(_rows_for(writer, old, some["key"])))

    return Reextraction(Reason.NEW_TEMPLATE, batches() if due.num_rows else (), {TEMPLATES: due})


class Lookahead:
    """Reads batches of the queue with their stored pages. One query serves many batches."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._batches: dict[Part, pa.Table] = {}
        self._pages: dict[str, Row] = {}
        self._as_of: list[Part] = []

    def read(self, part: Part, queue: Sequence[Part]) -> tuple[pa.Table, list[Row]]:
        """The rows of `part`, and their stored pages. `queue` has the batches that follow."""
        writer, held = self._writer, self._batches
        if part not in held or self._as_of != writer.manifest.of(PAGES.name):
            following = queue[queue.index(part) :]
            before = accumulate((one.rows for one in following), initial=0)
            parts = (one for one, rows in zip(following, before, strict=False) if rows < _AHEAD)
            self._batches = {p: held[p] if p in held else writer.store.read_part(p) for p in parts}
            visited = pa.concat_tables(rows.select(["key"]) for rows in self._batches.values())
            found = writer.query(
                _PAGES, {"visited": visited}, near=KeyRanges.of_keys(visited["key"])
            )
            self._pages = {page["key"]: page for page in found.to_pylist()}
            self._as_of = writer.manifest.of(PAGES.name)
        keys = self._batches[part]["key"].to_pylist()
        return self._batches[part], [self._pages[key] for key in keys if key in self._pages]


def with_outdated(
    reader: Reader, batch: pa.Table, configs: ExtractorConfigs, pages: list[Row]
) -> Reextraction | None:
    """The batch's rows, each after the stored captures that must be extracted again before it.

    None if there are no such captures. `pages` are the stored pages that the batch visits.
    """
    rows = batch.to_pylist()
    visits = {row["key"]: row for row in rows if row["sight"] in VISITS_WITH_TEXT}
    for row in rows:  # Some visits have had their captures added already.
        if row["sight"] in (FetchStatus.LATEST, FetchStatus.CONFIRMED):
            visits.pop(row["key"], None)
    outdated, confirmed = _versions_to_extract(pages, visits, configs)
    outdated |= _earlier_versions(reader, pages, rows, configs)
    queued = [row for row in rows if row["sight"] == FetchStatus.VERSION]
    outdated -= {row["fetch_id"] for row in queued}
    # In store format 2, such a row may name a later capture than its version's own.
    replaced = {row["fetch_id"] for row in queued if row["repeat"] is None}
    earlier: dict[str, list[Row]] = {}
    for row in _rows_for(reader, outdated | replaced, batch["key"]):
        seed = visits.get(row["key"], row)["seed"]
        earlier.setdefault(row["key"], []).append(row | {"seed": seed})
    for row in _rows_for(reader, confirmed, batch["key"]):
        if row["sight"] == FetchStatus.LATEST:
            visit = {name: visits[row["key"]][name] for name in ("seed", "run_id", "fetched_at")}
            earlier.setdefault(row["key"], []).append(
                row | visit | {"sight": FetchStatus.CONFIRMED}
            )
    return Reextraction(Reason.OUTDATED, _interleave(rows, earlier, replaced)) if earlier else None


def _versions_to_extract(
    pages: list[Row], visits: dict[str, Row], configs: ExtractorConfigs
) -> tuple[set[str], set[str]]:
    """Ids of the versions from another configuration, and of those whose stamps have lasted."""
    outdated, confirmed = set[str](), set[str]()
    for page in pages:
        if not (visit := visits.get(page["key"])):
            continue
        is_unchanged = visit["sight"] == FetchStatus.UNCHANGED and not page["is_amiss"]
        if page["reading"] != configs.of(visit).digest:
            outdated.add(page["version_id"])
        elif is_unchanged and _has_new_stamps(page):
            confirmed.add(page["version_id"])
    return outdated, confirmed


def _earlier_versions(
    reader: Reader, pages: list[Row], rows: list[Row], configs: ExtractorConfigs
) -> set[str]:
    """An imported capture from a page's past may be compared with any of its versions."""
    last = {page["key"]: page["fetched_at"] for page in pages}
    visits = {
        row["key"]: row
        for row in rows
        if row["imported"] and row["key"] in last and row["fetched_at"] <= last[row["key"]]
    }
    if not visits:
        return set()
    keys = pa.table({"key": pa.array(visits, TEXT)})
    had = reader.query(_HAD, {"visited": keys}, near=KeyRanges.of_keys(keys["key"]))
    texts = reader.look_up(TEXTS, had["version_id"].to_pylist(), "version_id, key, reading")
    return {
        text["version_id"]
        for text in texts.to_pylist()
        if text["reading"] != configs.of(visits[text["key"]]).digest
    }


def _interleave(
    rows: list[Row], earlier: dict[str, list[Row]], replaced: set[str]
) -> list[pa.Table]:
    """Put each URL's `earlier` rows before its first row, and cut the result into batches."""
    batches: list[list[Row]] = []
    captures = BATCH_SIZE
    for row in rows:
        if captures >= BATCH_SIZE:
            batches.append([])
            captures = 0
        before = earlier.pop(row["key"], [])
        is_replaced = row["sight"] == FetchStatus.VERSION and row["fetch_id"] in replaced
        batches[-1] += before if is_replaced else [*before, row]
        captures += len(before) + (row["sight"] in WITH_CAPTURE)
    return [PENDING.rows(batch) for batch in batches if batch]


def _has_new_stamps(page: Row) -> bool:
    """Whether its latest capture differs from its version in values that were taken for stamps."""
    last = page["last_stamps"]
    return last is not None and stamps.values(last) != stamps.values(page["stamps"])


def _rows_for(reader: Reader, version_ids: set[str], keys: pa.ChunkedArray) -> list[Row]:
    """Rows of the queue that extract these versions again. `keys` include their pages' keys."""
    if not version_ids:
        return []
    versions = {"outdated": pa.table({"version_id": pa.array(version_ids, TEXT)})}
    wanted = reader.query(_WITH_PREVIOUS, versions, near=KeyRanges.of_keys(keys))
    near = KeyRanges.of_keys(keys, wanted["version_id"])  # texts are looked up by version id
    return list(reader.query(load(__file__, "versions"), {"wanted": wanted}, near=near).to_pylist())
