from itertools import count

import pytest

from nightcrawl.storage.tables.outage import HELD, OUTAGES
from nightcrawl.storage.tables.text import (
    CHANGES,
    EXCLUSIONS,
    EXTRACTED,
    FINGERPRINTS,
    PAGES,
    TEXTS,
)
from nightcrawl.tasks.changes.compare import compare
from nightcrawl.tasks.extract.digests.details import text_digest
from tests.memory_store import memory_store, reader, upsert
from tests.tasks.frontier.in_memory import DAY, NOW, SITE


class History:
    """One URL, observed a day later each time. Fetches are numbered from 0."""

    def __init__(self):
        self.con = memory_store(PAGES, TEXTS, CHANGES, FINGERPRINTS, EXCLUSIONS, HELD, OUTAGES)
        self._numbers = count()

    def row(self, kind, text=None, **fields):
        n = next(self._numbers)
        row = {"key": SITE, "url": SITE, "run_id": "run", "fetch_id": str(n), "sight": kind}
        row |= {"fetched_at": NOW + n * DAY, "repeat": n > 0}
        if text:
            row |= {"text": text, "digest": text_digest(text, ()), "quality": "ok"}
        return row | fields

    def commit(self, *rows):
        """Returns the kinds of change."""
        self.last = compare(reader(self.con), EXTRACTED.rows(rows))
        for table, data in [*self.last.rows.items(), *self.last.fresh.items()]:
            upsert(self.con, table, data)
        return self.last.fresh[CHANGES]["kind"].to_pylist()

    def see(self, kind, text=None, **fields):
        return self.commit(self.row(kind, text, **fields))

    def ask(self, columns):
        return self.con.sql(
            f"SELECT {columns} FROM stored.pages JOIN stored.texts USING (version_id)"
        ).fetchall()[0]


@pytest.fixture
def page():
    return History()


@pytest.mark.parametrize("together", [False, True])
def test_a_life_gives_the_same_changes_in_one_batch_or_many(page, together):
    life = [("body", "A"), ("same",), ("body", "B"), ("gone",), ("gone",), ("same",), ("body", "A")]
    rows = [page.row(*step) for step in life]
    kinds = page.commit(*rows) if together else [kind for r in rows for kind in page.commit(r)]
    assert kinds == ["new", "changed", "gone", "back", "changed"]
    assert page.ask("version_id, text") == ("0", "A")
    assert page.con.sql("SELECT count(*) FROM stored.texts").fetchall()[0] == (2,)


def test_revisit_learns_from_text_and_not_from_bytes(page):
    lessons = []
    for text in ("A b", "A  b\n", "A c"):
        page.see("body", text)
        lessons.append((page.last.visits["changed"].to_pylist(), page.last.for_dedup.num_rows))
    assert lessons == [([None], 1), ([False], 0), ([True], 1)]


def test_what_stands_in_for_a_page_never_replaces_its_text(page):
    page.see("body", "A")
    assert page.see("body", "Oops", quality="unreadable") == []
    assert page.ask("text, problem") == ("A", "unreadable")
    assert page.last.visits["changed"].to_pylist() == [None]
    assert page.see("body", "A") == []
    assert page.ask("text, problem") == ("A", None)


def test_an_older_capture_that_arrives_late_changes_nothing(page):
    early, late = page.row("body", "A"), page.row("body", "B")
    assert [page.commit(late), page.commit(early)] == [["new"], []]
    assert page.ask("text") == ("B",)


@pytest.mark.parametrize("together", [False, True])
def test_an_edit_back_to_what_the_old_reading_gave_is_a_new_version(page, together):
    page.see("body", "A", reading="old")
    rows = page.row("again", "B", fetch_id="0", reading="new"), page.row("body", "A", reading="new")
    kinds = page.commit(*rows) if together else [kind for r in rows for kind in page.commit(r)]
    assert kinds == ["changed"]
    assert page.ask("version_id, text") == ("2", "A")


def test_extracting_a_version_again_replaces_its_text_and_is_no_change(page):
    page.see("body", "A")
    assert page.see("again", "A, better", fetch_id="0") == []
    assert page.see("again", "Oops", fetch_id="0", quality="unreadable") == []
    assert page.ask("version_id, text") == ("0", "A, better")


def test_a_304_can_add_noindex_and_one_that_is_silent_leaves_it(page):
    page.see("body", "A")
    page.see("same", noindex=True)
    assert page.last.for_dedup["eligible"].to_pylist() == [False]
    page.see("same")
    assert page.ask("noindex") == (True,)
