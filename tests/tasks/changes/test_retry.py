"""Whole crawls, in which a parser is really killed, or a commit really fails."""

import duckdb
import pytest

import nightcrawl
from nightcrawl.storage.memory import MemoryPlan
from nightcrawl.storage.store import Store
from nightcrawl.storage.verify.audit import verify
from nightcrawl.storage.writer import Writer
from tests.crawler import article, prose

pytestmark = pytest.mark.slow


@pytest.fixture
def starved(monkeypatch):
    """Call it with whether parsers are killed for their memory from then on."""
    usual = MemoryPlan.parser
    return lambda on: monkeypatch.setattr(MemoryPlan, "parser", (1, 1) if on else usual)


def why(crawler, url):
    return str(nightcrawl.why(url, store=crawler.store))


def test_a_page_whose_parser_was_killed_keeps_its_text_and_is_read_later(crawler, site, starved):
    site.routes["/"] = article("Old")
    crawler(site.url("/"))
    site.routes |= {"/": article("New", "/more"), "/more": article("More")}
    starved(True)
    assert crawler(refresh=True).lost_parsers == 2
    assert crawler.column("SELECT text FROM documents") == [prose("Old")]
    assert "a higher max_memory" in why(crawler, site.url("/"))
    assert crawler(refresh=True, extract=False).outcomes == {"not_modified": 2}
    crawler(kind="reprocess")  # which has only those visits to record, and so tries nothing

    starved(False)
    assert crawler().requests == 0
    texts = crawler.column("SELECT text FROM documents ORDER BY url")
    assert texts == [prose("New"), prose("More")]
    assert crawler.column("SELECT kind FROM changes ORDER BY kind") == ["changed", "new", "new"]
    assert "not extracted" not in why(crawler, site.url("/"))
    assert not verify(Store(crawler.store)).damage


def test_a_page_that_cannot_be_committed_is_tried_three_times_and_blocks_no_other(
    crawler, site, monkeypatch
):
    write = Writer.write

    def choking(self, table, rows, **options):
        if table.name == "texts" and "Poison" in rows["title"].to_pylist():
            raise duckdb.OutOfMemoryException("failed to allocate 1.0 GiB")
        return write(self, table, rows, **options)

    site.routes |= {"/": article("Home", "/a", "/b"), "/a": article("Poison"), "/b": article("B")}
    with monkeypatch.context() as patch:
        patch.setattr(Writer, "write", choking)
        first = crawler(site.url("/"))
        assert (first.outcome, first.new, first.captures_set_aside, first.awaiting_text) == (
            "finished",
            2,
            1,
            0,
        )
        assert [crawler().captures_set_aside for _ in range(3)] == [1, 1, 0]
    story = why(crawler, site.url("/a"))
    assert "failed to allocate" in story
    assert "3 times; only `nightcrawl reprocess`" in story
    crawler(kind="reprocess", refresh=True)
    assert crawler.column("SELECT title FROM documents ORDER BY url") == ["Home", "Poison", "B"]
    assert "not extracted" not in why(crawler, site.url("/a"))
