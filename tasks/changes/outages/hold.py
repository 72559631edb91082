"""Set aside what would take a page's text away, until the rest of its site has been heard from.

No single answer shows whether a page was deleted or rewritten, shows an error page, or its whole
site is down. So this only holds, and `review` decides. A held answer's `trouble` says how a known
page would lose its text, and is null for a new page.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import pyarrow as pa

from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.outage import HELD
from nightcrawl.storage.tables.text import FINGERPRINTS, TEXTS
from nightcrawl.storage.zones import Spans
from nightcrawl.tasks.changes.outages.signature import (
    HEAD,
    Row,
    frame_of,
    quotes_its_url,
    rewrite,
    signature,
)
from nightcrawl.tasks.fetch_status import REEXTRACTIONS
from nightcrawl.tasks.web.text.similarity import are_alike
from nightcrawl.tasks.web.urls.normalize import host_of, origin_of
from nightcrawl.tasks.web.urls.probes import is_probe

REWRITTEN, REDIRECT = "same_page", "redirect"  # as the reasons that they give an outage
_TROUBLES = {"gone": "not_found", "moved": REDIRECT, "detour": REDIRECT}
_CORRECTED = ("digest", "quality", "reading", "sketch", "title", "text", "markdown")
_AN_EDIT = 0.85  # similarity; below it, two versions may share only the site's boilerplate
_PAGES = """
    SELECT key, version_id, digest, quality, problem, canonical, gone, fetched_at, reading
    FROM near.pages SEMI JOIN batch USING (key)
"""
_EARLIER = "FROM stored.held SEMI JOIN batch USING (key) ORDER BY fetched_at"
_IN_DOUBT = """
    SELECT DISTINCT origin, seed, trouble FROM stored.held WHERE state = 'held'
    UNION SELECT origin, NULL, state FROM stored.outages WHERE state = 'collapsed'
    UNION SELECT origin, unnest(redirected), 'redirect' FROM stored.outages
        WHERE state = 'collapsed'
"""
_EXPIRED = "SELECT origin FROM stored.outages WHERE state = 'expired'"
_SAMPLE = """
    SELECT min(version_id) AS version_id FROM near.pages
    WHERE host = $host AND quality IN ('ok', 'thin') GROUP BY digest ORDER BY digest LIMIT 8
"""
_HEADS = f"key, title, left(text, {HEAD}) AS text, left(markdown, {HEAD}) AS markdown"


class Screened(NamedTuple):
    admitted: list[Row]
    held: pa.Table


def screen(reader: Reader, extracted: pa.Table, readable: frozenset[str]) -> Screened:
    """`readable` are the qualities of a text that is real content."""
    con, batch = reader.con, {"batch": extracted.select(["key"])}
    stored = reader.query(_PAGES, batch, near=Spans.of_keys(extracted["key"]))
    pages = {row["key"]: row for row in stored.to_pylist()}
    earlier = query(con, _EARLIER, batch).to_pylist()
    verdicts = {row["fetch_id"]: row["state"] for row in earlier}
    released = {(r["fetch_id"], r["fetched_at"]) for r in earlier if r["state"] == "released"}
    labels = {(row["key"], row["digest"]): row["label"] for row in earlier if row["label"]}
    # Each URL's last body, where `pages` does not have it. A later "same" means this one.
    bodies = {row["key"]: row for row in earlier if row["sight"] == "body"}
    unapplied = {key: row for key, row in bodies.items() if _is_unapplied(row, pages.get(key))}
    expired = {origin for (origin,) in con.execute(_EXPIRED).fetchall()}
    rows = extracted.to_pylist()
    for seen in rows:  # If a stored capture was extracted again, compare with that new text.
        seen["quality"] = labels.get((seen["key"], seen["digest"]), seen["quality"])
        page = pages.get(seen["key"])
        is_reread = page and seen["sight"] in REEXTRACTIONS and seen["quality"] in readable
        if (
            page
            and is_reread
            and (seen["sight"] != "again" or seen["fetch_id"] == page["version_id"])
        ):
            page.update({name: seen[name] for name in _CORRECTED})
    frame = cache(lambda host: _frame(reader, host))
    rewritten = _rewritten(reader, rows, pages, readable, frame)
    doubts = _doubts_from(query(con, _IN_DOUBT, {}).to_pylist())
    admitted, held = [], []
    for seen in rows:
        key, sight, page = seen["key"], seen["sight"], pages.get(seen["key"])
        origin, hold, before = origin_of(key), None, unapplied.get(key)
        site = doubts.get(origin) or doubts.get(seen["seed"])
        if is_probe(key):
            answer = signature(seen, frame(host_of(key))) | {"origin": origin, "state": "probe"}
            held.append(seen | answer | {"visit_id": seen["fetch_id"]})
            continue
        if page and sight == "body" and seen["fetch_id"] not in rewritten:
            # A page that has only ever shown an error page still does, with another request id.
            seen["quality"] = labels.get((key, page["digest"]), seen["quality"])
        if sight in REEXTRACTIONS or (seen["fetch_id"], seen["fetched_at"]) in released:
            before = None
        elif verdicts.get(seen["fetch_id"], "released") != "released":
            continue  # `reprocess` has queued a capture that was not believed
        elif sight == "same" and before:
            hold = before | {name: seen[name] for name in ("run_id", "fetched_at", "ai_barred")}
            if page is None and site:
                hold |= {"origin": site, "seed": seen["seed"]}  # one parking page serves many sites
        elif seen["failure"]:
            pass  # a parser crash says nothing about the site, and the capture is retried
        elif origin in expired or not seen["seed"] or not _is_newer(seen, page):
            pass
        elif page and (trouble := _trouble(seen, page, rewritten, readable)):
            hold = (
                seen | rewritten.get(seen["fetch_id"], {}) | {"origin": origin, "trouble": trouble}
            )
        elif page is None and sight == "body" and seen["quality"]:
            suspicion = quotes_its_url(seen) if seen["quality"] in readable else None
            if site or suspicion or before:
                hold = seen | signature(seen, frame(host_of(key)))
                hold |= {"origin": site or origin, "trouble": None, "suspicion": suspicion}
        is_replaced = sight in ("body", "same", "withheld")
        if before and is_replaced and (not hold or before["state"] == "postponed"):
            held.append(unapplied.pop(key) | {"state": "superseded"})
        if hold:
            held.append(hold := hold | {"visit_id": seen["fetch_id"], "state": "held"})
            doubts |= _doubts_from([hold])
            if hold["sight"] == "body":
                unapplied[key] = hold
        else:
            admitted.append(seen)
    return Screened(admitted, HELD.rows({row["visit_id"]: row for row in held}.values()))


def _doubts_from(holds: Iterable[Row]) -> dict[str, str]:
    """The site in doubt, by the origin or the seed of a new page that may be its parking page.

    A redirect may lead to any host, so it puts in doubt every new page of its seed.
    """
    return {
        hold[name]: hold["origin"]
        for hold in holds
        if hold["trouble"]
        for name in (("origin", "seed") if hold["trouble"] == REDIRECT else ("origin",))
    }


def _is_newer(seen: Row, page: Row | None) -> bool:
    return page is None or bool(seen["fetched_at"] > page["fetched_at"])


def _is_unapplied(body: Row, page: Row | None) -> bool:
    """Whether `pages` lacks this body. An unreadable one sets `problem`, but not `fetched_at`."""
    is_unreadable = body["label"] or body["trouble"] != REWRITTEN
    is_problem = body["state"] == "released" and is_unreadable and page and page["problem"]
    return body["state"] != "superseded" and _is_newer(body, page) and not is_problem


def _trouble(
    seen: Row, page: Row, rewritten: dict[str, Row], readable: frozenset[str]
) -> str | None:
    sight = seen["sight"]
    if sight == "body" and seen["quality"] not in readable:
        # If the extractor's settings have changed, they may be why there is no text.
        sound = page["quality"] in readable and not page["problem"]
        sound &= page["reading"] == seen["reading"]
        return (seen["quality"] or "no_handler") if sound else None
    if sight == "body":
        return REWRITTEN if seen["fetch_id"] in rewritten else None
    if page["gone"] or (sight == "moved" and page["canonical"] == seen["canonical"]):
        return None
    return _TROUBLES.get(sight)


def _frame(reader: Reader, host: str) -> set[str]:
    sample = reader.query(_SAMPLE, {}, near=Spans.of_hosts([host]), host=host)
    return frame_of(reader.look_up(TEXTS, sample["version_id"].to_pylist(), _HEADS).to_pylist())


def _rewritten(
    reader: Reader,
    rows: list[Row],
    pages: dict[str, Row],
    readable: frozenset[str],
    frame: Callable[[str], set[str]],
) -> dict[str, Row]:
    """By fetch, the signature of each text that has little in common with its page's."""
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
        or not are_alike(seen["sketch"], [sketch], _AN_EDIT)[0]
    ]
    heads = reader.look_up(TEXTS, (page["version_id"] for _, page in changed), _HEADS)
    texts = {row["key"]: row for row in heads.to_pylist()}
    return {
        seen["fetch_id"]: found
        for seen, page in changed
        if (stored := texts.get(page["key"]))
        if (found := rewrite(seen, stored | page, frame(host_of(page["key"]))))
    }
