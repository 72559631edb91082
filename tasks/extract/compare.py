"""Compare a batch of extracted observations with what the store holds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.outage import HELD
from nightcrawl.storage.tables.table import FLAG, Table
from nightcrawl.storage.tables.text import CHANGES, FINGERPRINTS, PAGES, PENDING, TEXTS
from nightcrawl.tasks.extract.pages import (
    READABLE,
    Observation,
    Page,
    advance,
    is_usable,
    text_digest,
)
from nightcrawl.tasks.frontier.entry import to_rows
from nightcrawl.tasks.outage.hold import screen
from nightcrawl.tasks.web.urls import identity

_PAGES = "FROM stored.pages SEMI JOIN batch USING (key)"
_CURRENT_TEXTS = "SELECT key, text, metadata FROM stored.texts SEMI JOIN current USING (version_id)"
_VERSIONS = "SELECT key, digest, version_id FROM stored.texts SEMI JOIN differing USING (key)"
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


def compare(con: DuckDBPyConnection, extracted: pa.Table, ignore: Sequence[str]) -> Comparison:
    """`extracted` is in the order of the queue, and may hold a URL more than once."""
    screened = screen(con, extracted, READABLE)
    before, versions = _stored(con, extracted, ignore)
    pages: dict[str, Page] = {}
    marks: dict[str, dict[str, Any]] = {}
    # By whether they replace a row.
    texts: dict[bool, dict[str, Observation]] = {True: {}, False: {}}
    changes, visits = [], {}
    for seen in screened.admitted:
        key, again = seen["key"], seen["sight"] == "again"
        old = pages.get(key) or before.get(key)
        known = seen["fetch_id"] if again else versions.get((key, seen["digest"]))
        page, change = advance(old, seen, version_id := known or seen["fetch_id"])
        if page and page != old:
            pages[key] = page
        rewritten = bool(page and (not old or page.digest != old.digest))
        if page and (is_usable(page, seen) if again else rewritten and not known):
            texts[again][version_id] = seen | {"version_id": version_id, "url": page.url}
            versions[key, seen["digest"]] = version_id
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
            TEXTS: TEXTS.rows(texts[True].values()),
            HELD: screened.held,
        },
        fresh={TEXTS: TEXTS.rows(texts[False].values()), CHANGES: CHANGES.rows(changes)},
        moved=FINGERPRINTS.rows(_for_dedup(pages[key]) | mark for key, mark in marks.items()),
        visits=_VISITS.rows(visits.values()),
        counts=Counter((change["run_id"], change["kind"]) for change in changes),
    )


def _stored(
    con: DuckDBPyConnection, extracted: pa.Table, ignore: Sequence[str]
) -> tuple[dict[str, Page], dict[tuple[str, str], str]]:
    """The batch's pages, and the earlier versions of those whose text seems to have changed."""
    batch = extracted.select(["key", "digest"])
    pages = {row["key"]: Page(**row) for row in query(con, _PAGES, {"batch": batch}).to_pylist()}
    differing = [
        row["key"]
        for row in batch.to_pylist()
        if row["digest"] and row["key"] in pages and pages[row["key"]].digest != row["digest"]
    ]
    if not differing:
        return pages, {}
    keys = {"differing": pa.table({"key": differing})}
    if ignore:  # the patterns may be newer than the stored digests
        current = pa.table({"version_id": [pages[key].version_id for key in differing]})
        for row in query(con, _CURRENT_TEXTS, {"current": current}).to_pylist():
            digest = text_digest(row["text"] or row["metadata"], ignore)
            pages[row["key"]] = replace(pages[row["key"]], digest=digest)
    earlier = query(con, _VERSIONS, keys).to_pylist()
    return pages, {(row["key"], row["digest"]): row["version_id"] for row in earlier}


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
