"""Compare a batch of extracted sights with what the store holds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.dedup import FINGERPRINTS
from nightcrawl.storage.tables.table import FLAG, Table
from nightcrawl.storage.tables.text import CHANGES, PAGES, PENDING, TEXTS
from nightcrawl.tasks.extract.digest import text_digest
from nightcrawl.tasks.extract.pages import Page, Sight, advance, is_usable
from nightcrawl.tasks.frontier.entry import to_rows
from nightcrawl.tasks.web.urls import identity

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
    sights = extracted.to_pylist()
    before, versions = _stored(con, extracted, ignore)
    pages: dict[str, Page] = {}
    marks: dict[str, dict[str, Any]] = {}
    texts: dict[bool, dict[str, Sight]] = {True: {}, False: {}}  # by whether they replace a row
    changes, visits = [], {}
    for sight in sights:
        key, again = sight["key"], sight["sight"] == "again"
        old = pages.get(key) or before.get(key)
        known = sight["fetch_id"] if again else versions.get((key, sight["digest"]))
        page, change = advance(old, sight, version_id := known or sight["fetch_id"])
        if page and page != old:
            pages[key] = page
        rewritten = bool(page and (not old or page.digest != old.digest))
        if page and (is_usable(page, sight) if again else rewritten and not known):
            texts[again][version_id] = sight | {"version_id": version_id, "url": page.url}
            versions[key, sight["digest"]] = version_id
        if rewritten:
            marks[key] = {"simhash": sight["simhash"], "sketch": sight["sketch"]}
        elif page and old and (page.canonical, page.eligible) != (old.canonical, old.eligible):
            marks.setdefault(key, {})
        if page and change:
            changes.append(_change(old, page, sight, change))
        if sight["sight"] in ("body", "same"):
            visits[key] = sight | {"changed": _has_changed(old, page, sight)}
    return Comparison(
        rows={
            PAGES: to_rows(PAGES, list(pages.values())),
            TEXTS: TEXTS.rows(texts[True].values()),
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
    sights = {"sights": extracted.select(["key", "digest"])}
    pages = {r["key"]: Page(**r) for r in query(con, load(__file__, "pages"), sights).to_pylist()}
    differing = [
        sight["key"]
        for sight in sights["sights"].to_pylist()
        if sight["digest"]
        and sight["key"] in pages
        and pages[sight["key"]].digest != sight["digest"]
    ]
    if not differing:
        return pages, {}
    keys = {"differing": pa.table({"key": differing})}
    if ignore:  # the patterns may be newer than the stored digests
        current = pa.table({"version_id": [pages[key].version_id for key in differing]})
        for row in query(con, load(__file__, "current_texts"), {"current": current}).to_pylist():
            digest = text_digest(row["text"] or row["metadata"], ignore)
            pages[row["key"]] = replace(pages[row["key"]], digest=digest)
    earlier = query(con, load(__file__, "versions"), keys).to_pylist()
    return pages, {(row["key"], row["digest"]): row["version_id"] for row in earlier}


def _has_changed(old: Page | None, page: Page | None, sight: Sight) -> bool | None:
    """None when the visit teaches nothing. What has no text, such as a feed, goes by its body."""
    if page is None:
        return sight["sight"] == "body" if sight["repeat"] else None
    return None if old is None or page.problem else page.digest != old.digest


def _change(old: Page | None, page: Page, sight: Sight, kind: str) -> dict[str, Any]:
    return sight | {
        "url": page.url,
        "seen_at": sight["fetched_at"],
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
