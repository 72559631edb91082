"""Set aside what would take a page's text away, until the rest of its site has been heard from.

No single answer shows whether a page was deleted or rewritten, or its whole site is down. So this
only holds, and `review` decides.
"""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.outage import HELD
from nightcrawl.storage.tables.text import FINGERPRINTS, REREADS, TEXTS
from nightcrawl.storage.zones import Spans
from nightcrawl.tasks.outage.likeness import HEAD, alike, likeness
from nightcrawl.tasks.web.urls import origin_of

Row = dict[str, Any]

REWRITTEN, REDIRECT = "same_page", "redirect"  # as the reasons that they give an outage
_TROUBLES = {"gone": "not_found", "moved": REDIRECT, "detour": REDIRECT}
_CORRECTED = ("digest", "quality", "reading", "sketch", "text")
_EARLIER = "FROM stored.held SEMI JOIN batch USING (key) ORDER BY fetched_at"
_OPEN = """
    SELECT DISTINCT origin, CASE WHEN trouble = 'redirect' THEN seed END AS seed
    FROM stored.held WHERE state = 'held' AND trouble NOTNULL
    UNION SELECT origin, NULL FROM stored.outages WHERE state = 'collapsed'
"""
_CAPTURES = "SELECT key, capture_id FROM near.frontier SEMI JOIN unsure USING (key)"
_EXPIRED = "SELECT origin FROM stored.outages WHERE state = 'expired'"
_TO_LOSE = "key, version_id, digest, quality, problem, canonical, gone, fetched_at, reading"


@dataclass(frozen=True, slots=True)
class Screened:
    admitted: list[Row]
    held: pa.Table


def screen(reader: Reader, extracted: pa.Table, readable: frozenset[str]) -> Screened:
    """`readable` are the qualities of a text that is real content."""
    con, batch = reader.con, {"batch": extracted.select(["key"])}
    sql = f"SELECT {_TO_LOSE} FROM near.pages SEMI JOIN batch USING (key)"
    stored = reader.query(sql, batch, near=Spans.of_keys(extracted["key"]))
    pages = {row["key"]: row for row in stored.to_pylist()}
    earlier = query(con, _EARLIER, batch).to_pylist()
    verdicts = {row["fetch_id"]: row["state"] for row in earlier}
    released = {(r["fetch_id"], r["fetched_at"]) for r in earlier if r["state"] == "released"}
    unapplied = _unapplied(reader, earlier, pages)
    expired = {origin for (origin,) in con.execute(_EXPIRED).fetchall()}
    rows = extracted.to_pylist()
    for seen in rows:  # What a page has to lose is its text as it is read now.
        page = pages.get(seen["key"])
        if not (page and seen["sight"] in REREADS and seen["quality"] in readable):
            continue
        if seen["sight"] != "again" or seen["fetch_id"] == page["version_id"]:
            page.update({name: seen[name] for name in _CORRECTED})
    rewritten = _rewritten(reader, rows, pages, readable)
    doubts = _Doubts(con)
    admitted, held = [], []
    for seen in rows:
        key, sight, page = seen["key"], seen["sight"], pages.get(seen["key"])
        origin, hold = origin_of(key), None
        if sight in REREADS or (seen["fetch_id"], seen["fetched_at"]) in released:
            pass
        elif verdicts.get(seen["fetch_id"], "released") != "released":
            continue  # `reprocess` has queued a capture that was not believed
        elif sight == "same" and key in unapplied:
            visit = {name: seen[name] for name in ("run_id", "fetched_at", "ai_barred")}
            hold = unapplied[key] | visit
            if page is None and (site := doubts.about(origin, seen["seed"])):
                hold |= {"origin": site, "seed": seen["seed"]}  # one parking page serves many sites
        elif seen["failure"]:
            pass  # a lost parser says nothing of the site, and the capture will come again
        elif origin in expired or not seen["seed"] or not _is_news(seen, page):
            pass
        elif page is None:
            if sight == "body" and seen["quality"] and (site := doubts.about(origin, seen["seed"])):
                hold = seen | {"origin": site, "trouble": None}
        elif trouble := _trouble(seen, page, rewritten, readable):
            hold = seen | {"origin": origin, "trouble": trouble}
            hold["likeness"] = rewritten.get(seen["fetch_id"])
        if hold:
            held.append(hold | {"visit_id": seen["fetch_id"], "state": "held"})
            doubts.add(hold)
            if hold["sight"] == "body":
                unapplied[key] = hold
        else:
            admitted.append(seen)
            if sight == "body":
                unapplied.pop(key, None)
    return Screened(admitted, HELD.rows({row["visit_id"]: row for row in held}.values()))


class _Doubts:
    """The sites whose new pages may be a parking page, or lie where its redirects lead."""

    def __init__(self, con: DuckDBPyConnection) -> None:
        rows = con.execute(_OPEN).fetchall()
        self._origins: set[str] = {origin for origin, _ in rows}
        self._by_seed: dict[str, str] = {seed: origin for origin, seed in rows if seed}

    def add(self, hold: Row) -> None:
        if hold["trouble"]:
            self._origins.add(hold["origin"])
        if hold["trouble"] == REDIRECT:
            self._by_seed[hold["seed"]] = hold["origin"]

    def about(self, origin: str, seed: str) -> str | None:
        return origin if origin in self._origins else self._by_seed.get(seed)


def _unapplied(reader: Reader, held: list[Row], pages: dict[str, Row]) -> dict[str, Row]:
    """Each URL's last body, where `pages` does not have it. A later "same" means this one."""
    found = {
        row["key"]: row
        for row in held
        if row["sight"] == "body" and _is_news(row, pages.get(row["key"]))
    }
    # A body that gives a page a problem leaves its date, so the date cannot tell which came last.
    if unsure := [key for key in found if key in pages and pages[key]["problem"]]:
        keys = pa.table({"key": unsure})
        entries = reader.query(_CAPTURES, {"unsure": keys}, near=Spans.of_keys(keys["key"]))
        for entry in entries.to_pylist():
            row = found[entry["key"]]
            applied = row["trouble"] == pages[entry["key"]]["problem"]
            if applied or row["fetch_id"] != entry["capture_id"]:
                del found[entry["key"]]
    return found


def _is_news(seen: Row, page: Row | None) -> bool:
    return page is None or bool(seen["fetched_at"] > page["fetched_at"])


def _trouble(
    seen: Row, page: Row, rewritten: dict[str, bytes], readable: frozenset[str]
) -> str | None:
    sight = seen["sight"]
    if sight == "body" and seen["quality"] not in readable:
        # A page keeps an older reading if its own capture has no content under this one.
        sound = page["quality"] in readable and not page["problem"]
        sound &= page["reading"] == seen["reading"]
        return (seen["quality"] or "no_handler") if sound else None
    if sight == "body":
        return REWRITTEN if seen["fetch_id"] in rewritten else None
    if page["gone"] or (sight == "moved" and page["canonical"] == seen["canonical"]):
        return None
    return _TROUBLES.get(sight)


def _rewritten(
    reader: Reader, rows: list[Row], pages: dict[str, Row], readable: frozenset[str]
) -> dict[str, bytes]:
    """By fetch, the likeness of each text that has little in common with its page's."""
    changed = [
        (seen, page)
        for seen in rows
        if seen["sight"] == "body" and seen["quality"] in readable and seen["sketch"]
        if (page := pages.get(seen["key"])) and page["digest"] != seen["digest"]
    ]
    if not changed:
        return {}
    marks = reader.look_up(FINGERPRINTS, (page["key"] for _, page in changed), "key, sketch")
    sketches = dict(zip(*marks.to_pydict().values(), strict=True))
    changed = [
        (seen, page)
        for seen, page in changed
        if not (sketch := page.get("sketch", sketches.get(page["key"])))
        or not alike(seen["sketch"], [sketch])[0]
    ]
    current = (page["version_id"] for _, page in changed)
    heads = reader.look_up(TEXTS, current, f"key, left(text, {HEAD}) AS text")
    before = {row["key"]: row["text"] or "" for row in heads.to_pylist()}
    found = {}
    for seen, page in changed:
        stored = page.get("text") or before.get(seen["key"], "")
        new, old = (likeness(text, seen["key"]) for text in (seen["text"], stored))
        if not alike(new, [old])[0]:  # as they are if only figures have changed
            found[seen["fetch_id"]] = new
    return found
