"""Compare a batch of extracted observations with what the store holds."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.crawl import PLACE_COLUMNS
from nightcrawl.storage.tables.outage import HELD
from nightcrawl.storage.tables.table import FLAG, Table
from nightcrawl.storage.tables.text import CHANGES, FINGERPRINTS, PAGES, PENDING, TEXTS
from nightcrawl.tasks.extract.pages import (
    READABLE,
    Observation,
    Page,
    advance,
    is_usable,
)
from nightcrawl.tasks.frontier.entry import to_rows
from nightcrawl.tasks.outage.hold import screen
from nightcrawl.tasks.web.urls import identity

_PAGES = "FROM stored.pages SEMI JOIN batch USING (key)"
_VERSIONS = """
    SELECT key, reading, digest, version_id FROM stored.texts SEMI JOIN differing USING (key)
"""
_FIRST_CAPTURES = f"""
    SELECT version_id, {", ".join(PLACE_COLUMNS)}
    FROM stored.texts SEMI JOIN again USING (version_id)
"""
_VISITS = Table(
    "visits",
    {
        name: PENDING.columns[name]
        for name in ("key", "host", "fetched_at", "new_links", "min_days", "max_days")
    }
    | {"changed": FLAG},
)


@dataclass(frozen=True, slots=True)
class Comparison:
    rows: dict[Table, pa.Table]
    fresh: dict[Table, pa.Table]
    moved: pa.Table  # pages to judge for duplicates; a null sketch means the stored one
    visits: pa.Table  # what the revisit stage learns from
    counts: Counter[tuple[str, str]]  # changes, by run and kind


def compare(con: DuckDBPyConnection, extracted: pa.Table) -> Comparison:
    """`extracted` is in the order of the queue, and may hold a URL more than once."""
    screened = screen(con, extracted, READABLE)
    before, versions = _stored(con, extracted)
    pages: dict[str, Page] = {}
    marks: dict[str, dict[str, Any]] = {}
    # By whether they replace a row.
    texts: dict[bool, dict[str, Observation]] = {True: {}, False: {}}
    changes, visits = [], {}
    for seen in screened.admitted:
        key, again = seen["key"], seen["sight"] == "again"
        old = pages.get(key) or before.get(key)
        text = seen["reading"], seen["digest"]
        alike = (version for version, had in versions[key].items() if had == text)
        known = seen["fetch_id"] if again else next(alike, None)
        page, change = advance(old, seen, version_id := known or seen["fetch_id"])
        if page and page != old:
            pages[key] = page
        rewritten = bool(page and (not old or page.digest != old.digest))
        if page and (is_usable(page, seen) if again else rewritten and not known):
            texts[again][version_id] = seen | {"version_id": version_id, "url": page.url}
            versions[key][version_id] = text
        if rewritten:
            marks[key] = {"simhash": seen["simhash"], "sketch": seen["sketch"]}
        elif page and old and (page.canonical, page.eligible) != (old.canonical, old.eligible):
            marks.setdefault(key, {})
        if page and change:
            changes.append(_change(old, page, seen, change))
        if seen["sight"] in ("body", "same"):
            visits[key] = seen | {"changed": _has_changed(old, page, seen)}
    return Comparison(
        rows={
            PAGES: to_rows(PAGES, list(pages.values())),
            TEXTS: _in_place(con, texts[True]),
            HELD: screened.held,
        },
        fresh={TEXTS: TEXTS.rows(texts[False].values()), CHANGES: CHANGES.rows(changes)},
        moved=FINGERPRINTS.rows(_for_dedup(pages[key]) | mark for key, mark in marks.items()),
        visits=_VISITS.rows(visits.values()),
        counts=Counter((change["run_id"], change["kind"]) for change in changes),
    )


def _stored(
    con: DuckDBPyConnection, extracted: pa.Table
) -> tuple[dict[str, Page], defaultdict[str, dict[str, tuple[str, str]]]]:
    """The batch's pages, and the reading and digest of each version of those that seem changed."""
    batch = extracted.select(["key", "digest"])
    pages = {row["key"]: Page(**row) for row in query(con, _PAGES, {"batch": batch}).to_pylist()}
    versions = defaultdict[str, dict[str, tuple[str, str]]](dict)
    if differing := [
        row["key"]
        for row in batch.to_pylist()
        if row["digest"] and row["key"] in pages and pages[row["key"]].digest != row["digest"]
    ]:
        for row in query(con, _VERSIONS, {"differing": pa.table({"key": differing})}).to_pylist():
            versions[row["key"]][row["version_id"]] = row["reading"], row["digest"]
    return pages, versions


def _in_place(con: DuckDBPyConnection, texts: dict[str, Observation]) -> pa.Table:
    """A version keeps its place in the archive, though a later capture may have been read."""
    if texts:
        again = {"again": pa.table({"version_id": list(texts)})}
        for place in query(con, _FIRST_CAPTURES, again).to_pylist():
            texts[place["version_id"]] |= place
    return TEXTS.rows(texts.values())


def _has_changed(old: Page | None, page: Page | None, seen: Observation) -> bool | None:
    """None when the visit teaches nothing. What has no text, such as a feed, goes by its body."""
    if page is None:
        return seen["sight"] == "body" if seen["repeat"] else None
    return None if old is None or page.problem else page.digest != old.digest


def _change(old: Page | None, page: Page, seen: Observation, kind: str) -> dict[str, Any]:
    return seen | {
        "url": page.url,
        "seen_at": seen["fetched_at"],
        "kind": kind,
        "version_id": page.version_id,
        "previous_version_id": old and old.version_id,
    }


def _for_dedup(page: Page) -> dict[str, Any]:
    return {
        "key": page.key,
        "url": page.url,
        "canonical": page.canonical and identity(page.canonical),
        "first_seen_at": page.first_seen_at,
        "eligible": page.eligible,
    }
