from datetime import timedelta
from itertools import count

import pytest

from nightcrawl.storage.sql import registered
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.crawl import FETCHES, FRONTIER
from nightcrawl.storage.tables.text import CHANGES, FINGERPRINTS
from nightcrawl.tasks.dedup.fingerprint import fingerprint
from nightcrawl.tasks.extract.compare import compare
from nightcrawl.tasks.extract.details import text_digest
from nightcrawl.tasks.extract.task import EXTRACTED
from nightcrawl.tasks.outage.likeness import alike, destination, likeness
from nightcrawl.tasks.outage.review import review
from nightcrawl.tasks.outage.verdict import Occasion
from tests.crawler import prose
from tests.memory_store import memory_store, reader, upsert
from tests.tasks.frontier.in_memory import DAY, NOW, SECOND, SITE

PATHS = ["", "a/1", "a/2", "a/3", "b/1", "b/2", "c"]
NEEDED = "fetches frontier pages texts changes fingerprints held outages pending runs robots"


def parked(path):
    return f"Sorry, site.test/{path} is down for maintenance. Request {hash(path)}. Back soon."


def gone(_):
    return None


class Site:
    """Text commits and reviews with no crawl. An answer is a path's text, or None for a 410."""

    def __init__(self, paths=PATHS):
        self.con = memory_store(*(TABLES[name] for name in NEEDED.split()))
        self._ids, self._archive, self._bodies = count(), {}, {}
        self.changes, self.requests, self.now = [], [], NOW
        self.night(paths, prose)

    def night(self, paths, answer, *, probe=True, days=1):
        """Each of `paths` has a commit of its own, and then so have the URLs that become due."""
        self.now += days * DAY
        self.changes, self.requests, started = [], [], self.now
        self._run = str(started)
        self._review(started, last=False)
        for path in paths:
            self._fetch([path], answer)
            self._review(started, last=False)
        while self._review(started, last=True) or (probe and self._due()):
            self._fetch(self._due() if probe else [], answer)
        return sorted(self.changes)

    @property
    def state(self):
        return [row[0] for row in self.con.sql("SELECT state FROM stored.outages").fetchall()]

    def _due(self):
        due = self.con.sql("SELECT key FROM stored.frontier WHERE state = 'queued' ORDER BY key")
        return [key.removeprefix(SITE) for (key,) in due.fetchall()]

    def _fetch(self, paths, answer):
        rows = []
        for path in paths:
            self.now += SECOND
            self.requests.append(path)
            text, url = answer(path), SITE + path
            row = {"key": url, "url": url, "host": "site.test", "role": "page", "seed": SITE}
            row |= {"fetch_id": str(next(self._ids)), "run_id": self._run, "fetched_at": self.now}
            if text is None:
                row |= {"sight": "gone", "outcome": "failed", "reason": "not_found"}
            elif text == self._bodies.get(path):
                row |= {"sight": "same", "outcome": "unchanged"}
            else:
                self._bodies[path] = text
                row |= {"sight": "body", "outcome": "ok", "quality": "ok", "text": text}
                row |= {"digest": text_digest(text, ()), "sketch": fingerprint(text).sketch}
            with registered(self.con, fetched=FETCHES.rows([row])):
                self.con.execute("INSERT INTO stored.fetches FROM fetched")
            entry = {"state": "fetched" if text else "gone", "depth": bool(path) * 1}
            entry |= {"visited_at": self.now, "capture_id": "some"}
            upsert(self.con, FRONTIER, FRONTIER.rows([row | entry]))
            rows.append(self._archive.setdefault(row["fetch_id"], row))
        self._commit(rows)

    def _commit(self, rows):
        text = compare(reader(self.con), EXTRACTED.rows(rows))
        self._write([*text.rows.items(), *text.fresh.items(), (FINGERPRINTS, text.moved)])
        changes = text.fresh[CHANGES].to_pylist()
        self.changes += [(row["key"].removeprefix(SITE), row["kind"]) for row in changes]

    def _review(self, started, *, last):
        found = review(
            self.con, Occasion(self._run, self.now, 7 * DAY, timedelta(0), last), started
        )
        self._write(found.rows.items())
        for rows in found.released:
            self._commit([self._archive[row["fetch_id"]] | row for row in rows.to_pylist()])
        return bool(found.released)

    def _write(self, tables):
        for table, rows in tables:
            if rows.num_rows:
                upsert(self.con, table, table.conform(rows))


@pytest.mark.parametrize("answer", [parked, gone])
@pytest.mark.parametrize("due", [PATHS, ["a/2"]])
def test_no_page_is_lost_however_few_are_due_and_an_edit_is_caught_up(due, answer):
    site = Site()
    assert (site.night(due, answer), site.state) == ([], ["collapsed"])
    assert (site.night([], answer), len(site.requests)) == ([], 4)
    edited = site.night([], lambda path: prose("new" if path == "a/2" else path))
    assert (edited, site.state) == ([("a/2", "changed")], ["over"])


def test_an_outage_that_begins_in_the_middle_of_a_run():
    site = Site()
    changes = site.night(PATHS, lambda path: (prose if len(site.requests) < 5 else parked)(path))
    assert (changes, site.state) == ([], ["collapsed"])


def test_an_outage_that_ends_within_a_run():
    site = Site()
    changes = site.night(PATHS, lambda path: (parked if len(site.requests) < 3 else prose)(path))
    assert changes == []


def test_a_placeholder_for_the_home_page_does_not_vouch_for_a_site_of_410s():
    site = Site()
    changes = site.night(PATHS, lambda path: None if path else "Welcome to your new web server!")
    assert (changes, site.state) == ([], ["collapsed"])


@pytest.mark.parametrize(("answer", "kind"), [(parked, "changed"), (gone, "gone")])
def test_a_section_comes_through_though_nothing_else_is_due(answer, kind):
    site, section = Site(), PATHS[1:4]
    changes = site.night(section, lambda path: (answer if path in section else prose)(path))
    assert changes == [(path, kind) for path in section]


@pytest.mark.parametrize("paths", [PATHS, PATHS[:2], PATHS[:1]])
def test_a_redesign_comes_through(paths):
    changes = Site(paths).night(paths, lambda path: prose((path, 2)))
    assert changes == [(path, "changed") for path in paths]


def test_a_site_of_two_pages_collapses_until_its_grace_is_over():
    site = Site(PATHS[:2])
    assert site.night([""], parked) == site.night([], parked, days=6) == []
    assert site.night([], parked, days=2) == [("", "changed"), ("a/1", "changed")]


def test_a_site_that_is_back_when_the_grace_is_over_has_lost_nothing():
    site = Site()
    assert site.night(PATHS, gone) == site.night([], prose, days=30) == []


def test_what_could_not_be_checked_on_its_night_is_fetched_again():
    site = Site()
    assert (site.night(["c"], parked, probe=False), site.state) == ([], ["suspected"])
    assert (site.night([], prose), site.requests) == ([], ["", "c"])


def test_likeness_is_blind_to_what_a_parking_page_fills_in():
    one, other = (
        likeness(f"{name} on www.site.test is down ({time})", SITE + name)
        for name, time in [("about", "10:01"), ("contact", "10:02")]
    )
    assert alike(one, [other, likeness(prose(1), SITE)]) == [True, False]


def test_a_redirects_query_counts_unless_it_names_the_source():
    assert destination(SITE + "a", "http://p.test/?from=%2Fa") == "http://p.test/"
    assert destination(SITE + "a", "http://p.test/?id=7") == "http://p.test/?id=7"
