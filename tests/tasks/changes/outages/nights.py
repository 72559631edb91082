"""A site over several nights: text commits and reviews, with no crawl."""

from datetime import timedelta
from functools import cache
from itertools import count
from typing import NamedTuple

from nightcrawl.storage.sql import registered
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.crawl import FETCHES, FRONTIER
from nightcrawl.storage.tables.text import CHANGES, EXTRACTED, FINGERPRINTS
from nightcrawl.tasks.changes.compare import compare
from nightcrawl.tasks.changes.outages.review import review
from nightcrawl.tasks.changes.outages.verdict import ReviewContext
from nightcrawl.tasks.extract.config import ExtractorConfig
from nightcrawl.tasks.extract.content import Capture
from nightcrawl.tasks.extract.handlers import read
from nightcrawl.tasks.extract.parser import columns
from nightcrawl.tasks.web.urls.normalize import host_of
from nightcrawl.tasks.web.urls.probes import is_probe
from tests.crawler import prose
from tests.memory_store import memory_store, reader, upsert
from tests.tasks.frontier.in_memory import DAY, NOW, SECOND, SITE

PATHS = ["", "a/1", "a/2", "a/3", "b/1", "b/2", "c"]
NEEDED = "fetches frontier pages texts changes fingerprints held outages pending runs robots"


class Moved(NamedTuple):
    to: str


@cache
def _extracted(body):
    kind = "text/html" if body.startswith("<") else "text/plain"
    return columns(
        read(Capture(SITE, kind, f"{kind}; charset=utf-8", body.encode())), ExtractorConfig()
    )


class Site:
    """An answer is HTML or plain text, `Moved`, or None for a 410. A path may be a whole URL."""

    def __init__(self, paths=PATHS, answer=prose, batch=1):
        self.con = memory_store(*(TABLES[name] for name in NEEDED.split()))
        self._ids, self._archive, self._bodies = count(), {}, {}
        self.changes, self.requests, self.now = [], [], NOW
        self.night(paths, answer, batch=len(paths))
        self._batch = batch

    def night(self, paths, answer, *, probe=True, days=1, batch=None):
        """Each batch of `paths` has a commit, and then so have the URLs that become due."""
        self.now += days * DAY
        self.changes, self.requests, self._started = [], [], self.now
        self._run, batch = str(self.now), batch or self._batch
        self._review(last=False)
        for start in range(0, len(paths), batch):
            self._fetch(paths[start : start + batch], answer)
            self._review(last=False)
        while self._review(last=True) or (probe and self._due()):
            assert len(self.requests) < 100
            self._fetch(self._due() if probe else [], answer)
        return sorted(self.changes)

    @property
    def state(self):
        return self.column("SELECT state FROM stored.outages")

    def column(self, sql):
        return [row[0] for row in self.con.sql(sql).fetchall()]

    def _due(self):
        due = self.column("SELECT key FROM stored.frontier WHERE state = 'queued' ORDER BY key")
        return [key.removeprefix(SITE) for key in due]

    def _fetch(self, paths, answer):
        rows, entries, fetches = [], {}, []
        for path in paths:
            self.now += SECOND
            self.requests.append(path)
            body, url = answer(path), path if "//" in path else SITE + path
            row = self._row(url) | {"fetch_id": str(next(self._ids)), "fetched_at": self.now}
            entry = row | {"state": "fetched", "visited_at": self.now, "capture_id": "some"}
            if body is None:
                row |= {"sight": "gone"}
                entry |= {"state": "gone", "reason": "not_found"}
            elif isinstance(body, Moved):
                row |= {"sight": "moved", "canonical": body.to}
                entry |= {"state": "redirect", "redirects_to": body.to}
                if body.to not in self._bodies:
                    entries.setdefault(body.to, self._row(body.to) | {"state": "queued"})
            elif body == self._bodies.get(url) and not is_probe(url):
                row |= {"sight": "same"}
            else:
                row |= {"sight": "body", "repeat": url in self._bodies, **_extracted(body)}
                self._bodies[url] = body
            entries[url] = entry | {"capture_id": None} if is_probe(url) else entry
            fetches.append(row)
            if not is_probe(url) or row["sight"] == "body":
                rows.append(self._archive.setdefault(row["fetch_id"], row))
        with registered(self.con, fetched=FETCHES.rows(fetches)):
            self.con.execute("INSERT INTO stored.fetches FROM fetched")
        self._write([(FRONTIER, FRONTIER.rows(entries.values()))])
        if rows:
            self._commit(rows)

    def _row(self, url):
        row = {"key": url, "url": url, "host": host_of(url), "role": "page", "seed": SITE}
        return row | {"run_id": self._run, "depth": int(url != SITE), "discovered_at": self.now}

    def _commit(self, rows):
        text = compare(reader(self.con), EXTRACTED.rows(rows))
        self._write([*text.rows.items(), *text.fresh.items(), (FINGERPRINTS, text.for_dedup)])
        changes = text.fresh[CHANGES].to_pylist()
        self.changes += [(row["key"].removeprefix(SITE), row["kind"]) for row in changes]

    def _review(self, *, last):
        at = ReviewContext(self._run, self._started, self.now, 7 * DAY, timedelta(0), last)
        found = review(reader(self.con), at)
        self._write(found.rows.items())
        for rows in found.released:
            self._commit([self._archive[row["fetch_id"]] | row for row in rows.to_pylist()])
        return bool(found.released)

    def _write(self, tables):
        for table, rows in tables:
            if rows.num_rows:
                upsert(self.con, table, table.conform(rows))
