import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from datetime import UTC, datetime, timedelta

import pytest
from markdown_it import MarkdownIt
from prefect import flow

from nightcrawl.explore.output.progress import describe
from nightcrawl.flows.crawl import carry_out
from nightcrawl.flows.run.extracting import Extractions
from nightcrawl.flows.ui import artifacts
from nightcrawl.flows.ui.view import percent
from nightcrawl.storage.store import Store
from tests.crawler import WORKERS, article, prose, wait_until
from tests.mockserver import Page

pytestmark = pytest.mark.slow


def test_the_artifacts_tell_of_this_run_and_keep_crawled_text_as_text(crawler, site):
    site.routes["/"] = article("Home", "/a", "/dead")
    site.routes["/a"] = article("A")
    crawler(site.url())
    site.routes["/a"] = article("x` | &lt;img src=y> ![z](/z) `\\", text=prose("A") + " Edited.")
    summary = crawler(site.url(), refresh=True)
    with Store(crawler.store).connect() as con:
        pages = artifacts.pages(con, summary, [], crawler.request())
    html = {name: MarkdownIt("js-default").render(text) for name, text in pages.items()}
    cells = {name: re.findall("<td>(?:<code>)?(.*?)</", text) for name, text in html.items()}
    assert cells["changes"] == ["changed", "xˋ ∣ &lt;img src=y&gt; ![z](/z) ˋ\\", site.url("/a")]
    assert cells["failures"][:5] == ["not_found", "page", "1", "1", site.url("/dead")]
    assert cells["hosts"][:5] == ["127.0.0.1", "3", "1", "0", "1"]
    assert cells["summary"] == ["3", "1", "0", "1", "0", "0", "1", "0"]


def shown(crawler, summary):
    with Store(crawler.store).connect() as con:
        return artifacts.pages(con, summary, [], crawler.request())


def stop_before_extraction(request, pages):
    """Run the request until it has requested this many pages, and let it extract none."""
    stop = threading.Event()

    def listen(summary):
        if summary.requests >= pages:
            stop.set()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Extractions, "to_start", lambda *_: ())
        return flow(lambda: carry_out(request, stop, WORKERS, listen))()


def test_a_stopped_run_counts_what_is_due_and_the_next_lists_its_changes(crawler, site):
    paths = [f"/{n}" for n in range(28)]
    site.routes = {"/": article("Home", *paths)} | {path: article(path) for path in paths}
    stopped = stop_before_extraction(crawler.request(site.url(), delay=0.3), 3)
    assert stopped.queued == 29 - stopped.checked > 0
    assert percent(stopped) == round(100 * stopped.requests / (stopped.requests + stopped.queued))
    assert f"not compared yet: {stopped.checked} captures" in shown(crawler, stopped)["changes"]

    other = crawler(site.url())  # with another delay, so it resumes nothing
    assert other.earlier_changes == {stopped.run_id: stopped.checked}
    assert shown(crawler, other)["changes"].count("| `new` |") == 29
    assert f"{stopped.checked} changes in pages that an earlier run" in describe(other)


def test_a_queued_run_waits_for_the_text_of_what_it_fetched_under_an_earlier_writer(
    crawler, site, monkeypatch
):
    site.routes = {"/a/": article("A"), "/b/": article("B")}
    first, second = (crawler.request(site.url(path), scope="prefix") for path in site.routes)
    for request in (first, second):
        assert stop_before_extraction(request, 1).awaiting_text

    # The new writer extracts nothing until the queued run has run out of URLs.
    holds_store, has_run_out = threading.Event(), threading.Event()
    to_start = Extractions.to_start

    def held_back(self, runs):
        holds_store.set()
        was_done = has_run_out.is_set()
        if any(run.id == second.id and run.stop_reason for run in runs):
            has_run_out.set()
        return to_start(self, runs) if was_done else ()

    def serve(request):
        return flow(lambda: carry_out(request, threading.Event(), WORKERS, lambda _: None))()

    monkeypatch.setattr(Extractions, "to_start", held_back)
    with ThreadPoolExecutor() as threads:
        writer = threads.submit(copy_context().run, serve, first)
        wait_until(holds_store.is_set)
        try:
            queued = serve(second)
        finally:
            has_run_out.set()
    assert (writer.result().new, queued.new) == (1, 1)
    assert site.url("/b/") in shown(crawler, queued)["changes"]


def test_a_run_that_checked_nothing_says_when_the_next_page_is_due(crawler, site):
    site.routes["/"] = article("Home")
    assert crawler(site.url()).next_due_at is None
    idle = crawler()
    when = f"{idle.next_due_at:%Y-%m-%d %H:%M:%S} UTC"
    for text in (idle.explanation, describe(idle), shown(crawler, idle)["changes"]):
        assert when in text
        assert "checked" in text
        assert "Nothing changed" not in text and "none" not in text
    for minutes, requests in ((-5, 0), (5, 1)):
        wait = idle.next_due_at + timedelta(minutes=minutes) - datetime.now(UTC)
        crawler.days = wait / timedelta(days=1)
        assert crawler().requests == requests


def test_pages_without_text_are_counted_and_rendering_is_suggested(crawler, site):
    site.routes["/"] = article("Home", "/0", "/1", "/blank")
    shell = "<title>App {}</title><div id=root></div><script src=/app.js></script>"
    site.routes |= {f"/{n}": Page(shell.format(n)) for n in range(2)}
    site.routes["/blank"] = Page("<title>Blank</title><body></body>")
    for summary in (crawler(site.url()), crawler(site.url(), refresh=True)):
        assert summary.without_text == {"needs_javascript": 2, "empty": 1}
        assert "2 needs_javascript, 1 empty. To run their scripts, pass" in summary.explanation
        assert 'needs JavaScript; set render = "auto"' in describe(summary)
        assert "set “Run scripts” to auto in the ad-hoc form" in shown(crawler, summary)["summary"]
