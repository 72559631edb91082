"""Hold back each response that would take a page's text away, until more of its site is fetched.

No single response shows whether a page was deleted or rewritten, shows an error page, or its whole
site is down. So review.py decides later. A held response's `trouble` says how a known
page would lose its text, and is null for a new page.

A body that may not be archived is judged in the same way, by its hashes: `noarchive` takes a
page's text away, and it may be a parking page or an error page that says so.
"""

from bisect import bisect
from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

from nightcrawl.storage.key_ranges import LAST, KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.outage import HELD
from nightcrawl.storage.tables.text import FINGERPRINTS, PAGES, TEXTS
from nightcrawl.tasks.changes.outages.imported import label_error_pages
from nightcrawl.tasks.changes.outages.signature import (
    Row,
    quotes_its_url,
    rewrite,
    shared_lines,
    signature,
)
from nightcrawl.tasks.extract.content import Quality
from nightcrawl.tasks.fetch_status import REEXTRACTIONS, VISITS_WITH_TEXT, FetchStatus
from nightcrawl.tasks.web.text.body_hashes import HEAD, NO_BODY, BodyHashes
from nightcrawl.tasks.web.text.similarity import are_alike
from nightcrawl.tasks.web.urls.normalize import host_of, origin_of
from nightcrawl.tasks.web.urls.probes import is_probe

REWRITTEN, REDIRECT = "same_page", "redirect"  # as the reasons that they give an outage
_TROUBLES = {
    FetchStatus.GONE: "not_found",
    FetchStatus.MOVED: REDIRECT,
    FetchStatus.TEMPORARY_REDIRECT: REDIRECT,
}
_BODIES = FetchStatus.BODY, FetchStatus.WITHHELD
_CORRECTED = ("digest", "quality", "reading", "sketch", "title", "text", "markdown")
_AN_EDIT = 0.85  # similarity; below it, two versions may share only the site's boilerplate
_HOSTS_AT_ONCE, _SLICES = 100, 4
_OF_PAGE = (
    *("key", "version_id", "digest", "quality", "problem"),
    *("canonical", "gone", "fetched_at", "reading"),
)
_EARLIER = "FROM stored.held SEMI JOIN batch USING (key) ORDER BY fetched_at"
_IN_DOUBT = """
    SELECT DISTINCT origin, seed, trouble FROM stored.held WHERE state = 'held'
    UNION SELECT origin, NULL, state FROM stored.outages WHERE state = 'collapsed'
    UNION SELECT origin, unnest(redirected), 'redirect' FROM stored.outages
        WHERE state = 'collapsed'
"""
_EXPIRED = "SELECT origin FROM stored.outages WHERE state = 'expired'"
_SAMPLE = """
    SELECT unnest(min_by(version_id, digest, 8)) AS version_id FROM (
        SELECT host, digest, min(version_id) AS version_id FROM near.pages
        SEMI JOIN spans ON host = of_host AND key BETWEEN low AND high
        WHERE quality IN ('ok', 'thin') GROUP BY host, digest
    ) GROUP BY host
"""
_HEADS = f"key, title, left(text, {HEAD}) AS text, left(markdown, {HEAD}) AS markdown"


class Screened(NamedTuple):
    admitted: list[Row]
    held: pa.Table


def screen(
    reader: Reader, extracted: pa.Table, pages: list[Row], readable: frozenset[str]
) -> Screened:
    """Divide a batch into the rows to compare now, and the rows of `held` to write.

    `pages` are its stored pages. `readable` are the qualities of a text that is real content.
    """
    rows = extracted.to_pylist()
    batch = _Screen(reader, extracted, rows, pages, readable)
    admitted = [seen for seen in rows if batch.admits(seen)]
    return Screened(admitted, HELD.rows(batch.held.values()))


class _Screen:
    """What is stored about a batch's URLs and sites, kept up to date as its rows go by."""

    def __init__(
        self,
        reader: Reader,
        extracted: pa.Table,
        rows: list[Row],
        pages: list[Row],
        readable: frozenset[str],
    ) -> None:
        con, batch = reader.con, {"batch": extracted.select(["key"])}
        self._readable = readable
        self._pages = {page["key"]: {name: page[name] for name in _OF_PAGE} for page in pages}
        earlier = query(con, _EARLIER, batch).to_pylist()
        self._states = {row["fetch_id"]: row["state"] for row in earlier}
        self._released = {
            (row["fetch_id"], row["fetched_at"]) for row in earlier if row["state"] == "released"
        }
        self._labels = {
            (row["key"], row["digest"]): row["label"] for row in earlier if row["label"]
        }
        # Each URL's last body, where `pages` does not have it. A later 304 refers to this body.
        bodies = {row["key"]: row for row in earlier if row["sight"] in _BODIES}
        self._unapplied = {
            key: row for key, row in bodies.items() if _is_unapplied(row, self._pages.get(key))
        }
        self._expired = {origin for (origin,) in con.execute(_EXPIRED).fetchall()}
        for seen in rows:
            if seen["body_hashes"]:
                seen["digest"] = BodyHashes.load(seen["body_hashes"]).digest
            seen["quality"] = self._labels.get((seen["key"], seen["digest"]), seen["quality"])
            self._apply_reextraction(seen)
        self._boilerplate = _Boilerplate(reader)
        self._rewritten = _rewritten(reader, rows, self._pages, readable, self._boilerplate)
        self._in_doubt = _sites_in_doubt(query(con, _IN_DOUBT, {}).to_pylist())
        self._boilerplate.load(
            host_of(seen["key"])
            for seen in rows
            if seen["quality"] and seen["key"] not in self._pages
            if origin_of(seen["key"]) in self._in_doubt or seen["seed"] in self._in_doubt
        )
        self.held: dict[str, Row] = {}  # by visit
        label_error_pages(con, rows, self._rewritten)

    def admits(self, seen: Row) -> bool:
        key, status, page = seen["key"], seen["sight"], self._pages.get(seen["key"])
        if is_probe(key):
            probe = {"origin": origin_of(key), "state": "probe", "visit_id": seen["fetch_id"]}
            self._write(seen | self._signature(seen) | probe)
            return False
        if page and status == FetchStatus.BODY and seen["fetch_id"] not in self._rewritten:
            # A page that has only ever shown an error page still does, with another request id.
            seen["quality"] = self._labels.get((key, page["digest"]), seen["quality"])
        if status in REEXTRACTIONS or (seen["fetch_id"], seen["fetched_at"]) in self._released:
            return True
        if seen["imported"]:  # the past cannot be probed, so nothing waits
            if not page or page["quality"] in self._readable:
                self._note_if_error_page(seen)
            return True
        if self._states.get(seen["fetch_id"], "released") != "released":
            return False  # `reprocess` has queued a capture that was never accepted
        before = self._unapplied.get(key)
        hold = self._as_held(seen, page, before)
        is_replaced = status in (*VISITS_WITH_TEXT, FetchStatus.WITHHELD)
        if before and is_replaced and (not hold or before["state"] == "postponed"):
            self._write(self._unapplied.pop(key) | {"state": "superseded"})
        if hold:
            self._write(hold := hold | {"visit_id": seen["fetch_id"], "state": "held"})
            self._in_doubt |= _sites_in_doubt([hold])
            if hold["sight"] in _BODIES:
                self._unapplied[key] = hold
        elif seen["body_hashes"] and page and _can_be_withheld(seen, page, self._readable):
            # It still has the page's text. `pages` will not show that, but the site is up.
            own = {"origin": origin_of(key), "state": "released", "visit_id": seen["fetch_id"]}
            self._write(seen | own)
        return not hold

    def _note_if_error_page(self, seen: Row) -> None:
        """So that a later import knows the text, and does not take this visit for a good one."""
        if seen["repeat"] and seen["quality"] not in (None, Quality.EMPTY, *self._readable):
            own = {"origin": origin_of(seen["key"]), "visit_id": seen["fetch_id"]}
            verdict = {"state": "released", "trouble": seen["quality"], "label": seen["quality"]}
            self._write(seen | self._rewritten.get(seen["fetch_id"], {}) | own | verdict)

    def _as_held(self, seen: Row, page: Row | None, before: Row | None) -> Row | None:
        """The visit as a row of `held`, if it must wait. `before` is the URL's last held body."""
        origin, status = origin_of(seen["key"]), seen["sight"]
        site = self._in_doubt.get(origin) or self._in_doubt.get(seen["seed"])
        if before and (status == FetchStatus.UNCHANGED or seen["body_hashes"] == NO_BODY):
            hold = before | {name: seen[name] for name in ("run_id", "fetched_at", "ai_barred")}
            hold |= {name: True for name in ("noindex", "noai") if seen[name]}
            if status == FetchStatus.WITHHELD and before["trouble"] in (REWRITTEN, None):
                hold["sight"] = status
            # One parking page serves many sites.
            return hold | {"origin": site, "seed": seen["seed"]} if page is None and site else hold
        if seen["failure"]:
            return None  # a parser crash says nothing about the site, and the capture is retried
        if origin in self._expired or not seen["seed"] or not _is_newer(seen, page):
            return None
        if page and (trouble := _trouble(seen, page, self._rewritten, self._readable)):
            rewritten = self._rewritten.get(seen["fetch_id"], {})
            return seen | rewritten | {"origin": origin, "trouble": trouble}
        if page is None and (
            seen["body_hashes"] or (status == FetchStatus.BODY and seen["quality"])
        ):
            suspicion = quotes_its_url(seen) if seen["quality"] in self._readable else None
            if site or suspicion or before:
                why = {"origin": site or origin, "trouble": None, "suspicion": suspicion}
                return seen | self._signature(seen) | why
        return None

    def _apply_reextraction(self, seen: Row) -> None:
        """If a page's stored capture was extracted again, compare its visits with that new text."""
        page, status = self._pages.get(seen["key"]), seen["sight"]
        if page and status in REEXTRACTIONS and seen["quality"] in self._readable:
            is_current = status != FetchStatus.VERSION or seen["fetch_id"] == page["version_id"]
            page.update({name: seen[name] for name in _CORRECTED if is_current})

    def _signature(self, seen: Row) -> Row:
        return signature(seen, self._boilerplate[host_of(seen["key"])])

    def _write(self, row: Row) -> None:
        self.held[row["visit_id"]] = row


def _sites_in_doubt(holds: Iterable[Row]) -> dict[str, str]:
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
    is_withheld = body["sight"] == FetchStatus.WITHHELD
    is_unreadable = is_withheld or body["label"] or body["trouble"] != REWRITTEN
    is_noted = page["problem"] if page else is_withheld  # a withheld body makes no page
    is_problem = body["state"] == "released" and is_unreadable and is_noted
    return body["state"] != "superseded" and _is_newer(body, page) and not is_problem


def _trouble(
    seen: Row, page: Row, rewritten: dict[str, Row], readable: frozenset[str]
) -> str | None:
    status = seen["sight"]
    if status == FetchStatus.BODY and seen["quality"] not in readable:
        # If the extractor's settings have changed, they may be why there is no text.
        sound = page["quality"] in readable and not page["problem"]
        sound &= page["reading"] == seen["reading"]
        return (seen["quality"] or "no_handler") if sound else None
    if status in _BODIES:
        return REWRITTEN if seen["fetch_id"] in rewritten else None
    if page["gone"] or (status == FetchStatus.MOVED and page["canonical"] == seen["canonical"]):
        return None
    return _TROUBLES.get(status)


def _can_be_withheld(seen: Row, page: Row, readable: frozenset[str]) -> bool:
    """Whether the page has text to lose, to a body that is not known to be an error page."""
    has_text = page["quality"] in readable and not page["gone"]
    return has_text and page["problem"] != "withheld" and not seen["quality"]


class _Boilerplate(dict[str, set[str]]):
    """By host, the lines that a sample of its pages share."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def __missing__(self, host: str) -> set[str]:
        self.load([host])
        return self[host]

    def load(self, hosts: Iterable[str]) -> None:
        """Many hosts at once take little longer than one."""
        wanted = sorted(set(hosts) - self.keys())
        for first in range(0, len(wanted), _HOSTS_AT_ONCE):
            pages = {host: list[Row]() for host in wanted[first : first + _HOSTS_AT_ONCE]}
            sample = self._sample(pages)
            for row in self._reader.look_up(TEXTS, sample, _HEADS).to_pylist():
                pages[host_of(row["key"])].append(row)
            self.update({host: shared_lines(rows) for host, rows in pages.items()})

    def _sample(self, hosts: Iterable[str]) -> list[str]:
        """Version ids. Of a very large host, only the first slices are looked at."""
        starts = [*self._reader.slice_starts(PAGES), *[LAST] * (_SLICES + 1)]
        spans = [
            {"of_host": host, "low": low, "high": min(high, starts[bisect(starts, low) + _SLICES])}
            for host in hosts
            for low, high in KeyRanges.of_hosts([host])
        ]
        near = KeyRanges((span["low"], span["high"]) for span in spans)
        found = self._reader.query(_SAMPLE, {"spans": pa.Table.from_pylist(spans)}, near=near)
        return list(found["version_id"].to_pylist())


def _rewritten(
    reader: Reader,
    rows: list[Row],
    pages: dict[str, Row],
    readable: frozenset[str],
    boilerplate: _Boilerplate,
) -> dict[str, Row]:
    """By fetch, the signature of each text that has little in common with its page's."""
    changed = [
        (seen, page)
        for seen in rows
        if seen["sight"] == FetchStatus.BODY and seen["quality"] in readable and seen["sketch"]
        if (page := pages.get(seen["key"])) and page["digest"] != seen["digest"]
    ]
    withheld = [
        (seen, page)
        for seen in rows
        if seen["body_hashes"] and (page := pages.get(seen["key"]))
        if _can_be_withheld(seen, page, readable)
    ]
    if not (changed or withheld):
        return {}
    stored_sketches = reader.look_up(
        FINGERPRINTS, (page["key"] for _, page in changed), "key, sketch"
    )
    sketches = dict(zip(*stored_sketches.to_pydict().values(), strict=True))
    changed = withheld + [
        (seen, page)
        for seen, page in changed
        if not (sketch := page.get("sketch", sketches.get(page["key"])))
        or not are_alike(seen["sketch"], [sketch], _AN_EDIT)[0]
    ]
    heads = reader.look_up(TEXTS, (page["version_id"] for _, page in changed), _HEADS)
    boilerplate.load(map(host_of, heads["key"].to_pylist()))
    texts = {row["key"]: row for row in heads.to_pylist()}
    return {
        seen["fetch_id"]: found
        for seen, page in changed
        if (stored := texts.get(page["key"]))
        if (found := rewrite(seen, stored | page, boilerplate[host_of(page["key"])]))
    }
