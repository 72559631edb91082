"""Debian's web applications, crawled with no configuration."""

import gzip
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.applications import DokuWiki, Gitweb, MediaWiki, WordPress
from tests.applications.base import PASSWORD, paragraphs
from tests.applications.trial import ADDITION, BUDGET, change, score_changes, score_documents
from tests.crawler import wait_until
from tests.outside import need

pytestmark = pytest.mark.slow
FURNITURE = "Retrieved from|Jump to|\\[edit\\]|Last modified|Leave a comment"


@pytest.fixture
def application(request, tmp_path):
    need(request.param.is_installed(), request.param.__name__)
    with request.param(tmp_path / "application") as served:
        yield served


@pytest.mark.parametrize("application", [MediaWiki, DokuWiki, WordPress], indirect=True)
def test_requests_go_to_real_pages_and_changes_are_real(crawler, application):
    real = len(application.pages)
    crawler(application.seed, max_pages=BUDGET)
    assert len(application.take_requests()) <= 2.5 * real + 30
    assert score_documents(application, crawler.store) == {"found": real, "junk": 0}
    assert crawler.sql("SELECT url FROM documents WHERE regexp_matches(text, ?)", FURNITURE) == []

    changed = change(application)
    run = crawler(application.seed, max_pages=BUDGET, refresh=True)
    assert len(application.take_requests()) <= 1.5 * real + 15
    true, reported = score_changes(crawler.store, run.run_id, changed)
    assert true >= 0.8 * reported

    crawler.days = 1  # a page is gone once it has been missing twice
    crawler()
    told = crawler.column("SELECT url FROM changes WHERE run_id >= ?", run.run_id)
    assert changed <= set(told)


@pytest.mark.parametrize("application", [MediaWiki, DokuWiki, WordPress], indirect=True)
def test_a_few_edits_cost_a_few_requests(crawler, application):
    if isinstance(application, WordPress):
        application.date_sitemap()
    for crawler.days in (-120, -118, -112, -95, -70, -40, -20, -1):
        crawler(application.seed)
    edited = application.titles[10:14]
    for title in edited:
        application.edit(title, ADDITION)
    application.settle()
    application.take_requests()
    crawler.days = 0
    crawler()
    found = crawler.column("SELECT url FROM changes WHERE kind = 'changed'")
    assert set(found) >= {application.pages[title] for title in edited}
    assert len(asked := application.take_requests()) <= len(edited) + 10, asked


@pytest.mark.parametrize("application", [MediaWiki, DokuWiki], indirect=True)
def test_a_private_wiki_is_crawled_whole_through_a_session_that_expires(crawler, application):
    policy = {"seeds": next(iter(application.pages.values())), "login": application.make_private()}
    asked = []

    def expire():
        wait_until(lambda: asked.extend(application.take_requests()) or len(asked) > 25, 60)
        application.end_sessions()

    with ThreadPoolExecutor() as threads:
        expiry = threads.submit(expire)
        summary = crawler(site=policy, delay=0.05, max_pages=BUDGET)
        expiry.result()
    assert summary.outcome == "finished"
    assert (
        crawler.column("SELECT count(*) FROM fetches WHERE role = 'login' AND status = 302")[0] > 1
    )
    documents = dict(crawler.sql("SELECT url, text FROM documents"))
    for title in application.titles:
        opening = paragraphs(title)[0][:40].partition(".")[0]  # DokuWiki typesets an ellipsis
        assert opening in documents.get(application.url(title), ""), title
    acts = re.compile(r"logout|(?:action|do)=(?:edit|watch|delete|rollback|subscribe)", re.I)
    assert list(filter(acts.search, asked + application.take_requests())) == []
    for warc in crawler.store.rglob("*.warc.gz"):
        assert PASSWORD.encode() not in gzip.decompress(warc.read_bytes())


@pytest.mark.parametrize("application", [Gitweb], indirect=True)
def test_a_site_that_says_nofollow_is_crawled_only_as_ones_own(crawler, application):
    summary = crawler(application.seed, max_pages=BUDGET)
    assert len(application.take_requests()) <= 3
    assert "own_site" in summary.model_dump_json()
    crawler(site={"seeds": application.seed, "own_site": True}, refresh=True, max_pages=60)
    assert crawler.column("SELECT count(*) FROM documents")[0] > 10
