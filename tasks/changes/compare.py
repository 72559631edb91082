"""Compare a batch of extracted observations with what the store holds."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from nightcrawl.storage.reader import Reader
from nightcrawl.storage.tables.outage import HELD
from nightcrawl.storage.tables.table import FLAG, TEXT, Table
from nightcrawl.storage.tables.text import (
    CHANGES,
    FINGERPRINTS,
    OF_TEXT,
    PAGES,
    PENDING,
    TEXTS,
)
from nightcrawl.storage.zones import Spans
from nightcrawl.tasks.changes.outages.hold import screen
from nightcrawl.tasks.changes.pages import (
    READABLE,
    UNREPORTED,
    Change,
    Observation,
    Page,
    advance,
    is_usable,
    report,
)
from nightcrawl.tasks.entry import to_rows
from nightcrawl.tasks.extract.batch_config import ExtractorConfigs
from nightcrawl.tasks.extract.content import Quality
from nightcrawl.tasks.extract.digests import stamps
from nightcrawl.tasks.fetch_status import REEXTRACTIONS
from nightcrawl.tasks.web.urls.names import is_another_page
from nightcrawl.tasks.web.urls.normalize import identity

_PAGES = "FROM near.pages SEMI JOIN batch USING (key)"
_HAD = """
    SELECT unnest([version_id, previous_version_id]) AS version_id
    FROM near.changes SEMI JOIN differing USING (key)
    UNION SELECT version_id FROM differing
"""
_VERSIONS = """
    SELECT key, reading, digest, details, stamps, version_id
    FROM near.texts SEMI JOIN had USING (version_id)
"""
_VISITS = Table(
    "visits",
    {
        name: PENDING.columns[name]
        for name in ("key", "host", "fetched_at", "new_links", "min_days", "max_days")
    }
    | {"changed": FLAG},
)
_EDITS = Table("edits", dict.fromkeys(("key", "seed", "reading", "read_before"), TEXT))


class _Version(NamedTuple):
    """Two captures that agree in all this are one version."""

    reading: str | None
    digest: str | None
    details: str | None
    stamps: frozenset[int]

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "_Version":
        return cls(row["reading"], row["digest"], row["details"], stamps.values(row["stamps"]))


@dataclass(frozen=True, slots=True)
class Comparison:
    rows: dict[Table, pa.Table]
    fresh: dict[Table, pa.Table]
    moved: pa.Table  # pages to judge for duplicates; a null sketch means the stored one
    visits: pa.Table  # what the revisit stage learns from
    counts: Counter[tuple[str, str]]  # changes, by run and kind
    edits: pa.Table  # the pages that have changed, and how each of their two texts was read

    def is_unfair(self, readings: ExtractorConfigs) -> bool:
        return any(
            not (edit["read_before"] == edit["reading"] == readings.of(edit).digest)
            for edit in self.edits.to_pylist()
        )


def compare(reader: Reader, extracted: pa.Table) -> Comparison:
    """`extracted` is in the order of the queue, and may hold a URL more than once."""
    screened = screen(reader, extracted, READABLE)
    before, versions = _stored(reader, extracted)
    pages: dict[str, Page] = {}
    marks: dict[str, dict[str, Any]] = {}
    # By whether they replace a row.
    texts: dict[bool, dict[str, Observation]] = {True: {}, False: {}}
    changes: list[dict[str, Any]] = []
    visits, edits, reread = {}, [], set()
    for seen in screened.admitted:
        key, again = seen["key"], seen["sight"] == "again"
        old = pages.get(key) or before.get(key)
        text = _Version.of(seen)
        alike = (version for version, had in versions[key].items() if had == text)
        known = seen["fetch_id"] if again else next(alike, None)
        seen["renamed"] = old is not None and _is_renamed(old, seen, before)
        page, change = advance(old, seen, version_id := known or seen["fetch_id"])
        # A page whose first capture could not be read is new once a second try succeeds.
        was_unread = old is not None and old.quality not in READABLE
        if page and (change or was_unread or seen["sight"] not in REEXTRACTIONS):
            page, told = report(old, page, change)
            if seen["baseline"] and old and change == "changed":
                told = [one._replace(hidden=True) for one in told]
            changes += (_change(page, seen, one) for one in told)
        if seen["sight"] in REEXTRACTIONS:
            reread.add(key)
        elif old and change in ("changed", UNREPORTED):
            # A second reading may have failed, and is not repeated.
            edits.append(seen | {"read_before": seen["reading"] if key in reread else old.reading})
        if page and page != old:
            pages[key] = page
        replaced = bool(page and (not old or page.version_id != old.version_id))
        if page and (is_usable(page, seen) if again else replaced and not known):
            texts[again][version_id] = seen | {"version_id": version_id, "url": page.url}
            versions[key][version_id] = text
        if replaced or (page and old and (page.digest, page.reading) != (old.digest, old.reading)):
            marks[key] = {name: seen[name] for name in OF_TEXT}
        elif page and old and (page.canonical, page.eligible) != (old.canonical, old.eligible):
            marks.setdefault(key, {})
        if seen["sight"] in ("body", "same"):
            visits[key] = seen | {"changed": _has_changed(old, page, seen, change)}
            if page and page.problem == Quality.SOFT_404 and not page.gone:
                visits[key]["max_days"] = seen["min_days"]  # for the visit that confirms it
    return Comparison(
        rows={
            PAGES: to_rows(PAGES, list(pages.values())),
            TEXTS: TEXTS.rows(texts[True].values()),
            HELD: screened.held,
        },
        fresh={TEXTS: TEXTS.rows(texts[False].values()), CHANGES: CHANGES.rows(changes)},
        moved=FINGERPRINTS.rows(_for_dedup(pages[key]) | mark for key, mark in marks.items()),
        visits=_VISITS.rows(visits.values()),
        counts=Counter((one["run_id"], one["kind"]) for one in changes if not one["hidden"]),
        edits=_EDITS.rows(edits),
    )


def _stored(
    reader: Reader, extracted: pa.Table
) -> tuple[dict[str, Page], defaultdict[str, dict[str, _Version]]]:
    """The batch's pages, and the versions of those that seem changed."""
    batch = extracted.select(["key", *_Version._fields])
    named = map(identity, extracted["canonical"].drop_null().unique().to_pylist())
    keys = pa.table({"key": pa.array({*batch["key"].to_pylist(), *named}, TEXT)})
    rows = reader.query(_PAGES, {"batch": keys}, near=Spans.of_keys(keys["key"]))
    stored = {row["key"]: row for row in rows.to_pylist()}
    pages = {key: Page(**row) for key, row in stored.items()}
    versions = defaultdict[str, dict[str, _Version]](dict)
    if differing := [
        {"key": row["key"], "version_id": pages[row["key"]].version_id}
        for row in batch.to_pylist()
        if row["digest"] and row["key"] in pages
        if _Version.of(row)[1:] != _Version.of(stored[row["key"]])[1:]
    ]:
        keys = pa.Table.from_pylist(differing)
        had = reader.query(_HAD, {"differing": keys}, near=Spans.of_keys(keys["key"]))
        rows = reader.query(_VERSIONS, {"had": had}, near=Spans.of_keys(had["version_id"]))
        for row in rows.to_pylist():
            versions[row["key"]][row["version_id"]] = _Version.of(row)
    return pages, versions


def _has_changed(
    old: Page | None, page: Page | None, seen: Observation, change: str | None
) -> bool | None:
    """None when the visit teaches nothing. What has no text, such as a feed, goes by its body."""
    if page is None:
        return seen["sight"] == "body" if seen["repeat"] else None
    if old is None or page.problem or seen["baseline"]:
        return None
    return page.version_id != old.version_id and change != UNREPORTED


def _is_renamed(old: Page, seen: Observation, stored: dict[str, Page]) -> bool:
    """Whether it now shows a new page of its site, as a wiki's does after a move, with a 200."""
    if seen["sight"] != "body" or not (canonical := seen["canonical"]):
        return False
    if old.moved_to:
        return bool(old.moved_to == canonical)
    target = stored.get(identity(canonical))
    return (
        identity(old.canonical or old.key) == old.key
        and seen["digest"] != old.digest
        and is_another_page(identity(canonical), old.key)
        and (target is None or target.first_seen_at > old.fetched_at)
    )


def _change(page: Page, seen: Observation, change: Change) -> dict[str, Any]:
    return change._asdict() | {
        "run_id": seen["run_id"],
        "key": page.key,
        "url": page.url,
        "host": page.host,
        "seen_at": seen["fetched_at"],
        "version_id": page.version_id,
        "moved_to": page.moved_to,
    }


def _for_dedup(page: Page) -> dict[str, Any]:
    return {
        "key": page.key,
        "url": page.url,
        "seed": page.seed,
        "canonical": page.canonical and identity(page.canonical),
        "first_seen_at": page.first_seen_at,
        "eligible": page.eligible,
    }
