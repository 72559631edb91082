import pytest

from nightcrawl.explore.output.progress import describe
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import SEEDS
from nightcrawl.storage.writer import Writer
from tests.crawler import article
from tests.explored import Explored, explored  # noqa: F401
from tests.mockserver import Page

# ruff: noqa: F811


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("~/deep", "the seed ~/\nlinks to ~/hub\nlinks to ~/deep\n\nLinked from 1 page\n~/hub"),
        ("~/story?utm_source=x#top", "changed 2 times"),
        ("~/story", "Requested 3 times"),
        ("~/old", "leads to ~/story"),
        ("~/private/x", "robots: ~/robots.txt says Disallow: /private/"),
        ("~/skip", "excluded: it matches the exclude pattern skip\nnext visit none"),
        ("~/more/more/more/more/", "trap: the path repeats"),
        ("~/copy", "document no: it is a duplicate of ~/a"),
        ("~/hidden", "document no: it says noindex"),
        ("~/gone", "not_found: the server answered 410"),
        ("~/walled", "problem challenge: its latest capture"),
        ("~/shy", "nofollow"),
        ("~/private/y", "robots ~/robots.txt says Disallow: /private/"),
        ("~/skip/y", "within the host scope of ~/\nreason excluded"),
        ("~/story/", "see also ~/story"),
        ("other.test", "never contacted\nreason out_of_scope"),
    ],
)
def test_why_names_the_cause(explored, url, said):
    assert said in explored.text("why", url)


@pytest.mark.slow
def test_a_queued_url_names_what_holds_it(crawler, site, capsysbinary):
    site.routes["/"] = article("Home", "/a", "/b")
    site.routes["/a"] = site.routes["/b"] = Page("", status=429, headers={"Retry-After": "7200"})
    store = Explored(crawler.store, site.url(""), capsysbinary)

    crawler(site.url("/"), max_pages=1, extract=False)
    assert "reached max_pages = 1 after 1 request" in store.text("why", "~/b")
    assert "no text yet" in store.text("why", "~/")

    crawler(extract=False)
    assert "rate_limited: 127.0.0.1 has asked for fewer requests" in store.text("why", "~/b")
    assert "rate_limited, resumes in 2 h" in store.text("status")

    with Writer.open(Store(crawler.store)) as writer:
        writer.commit({SEEDS: SEEDS.rows([{"url": site.url("/"), "state": "paused"}])})
    assert "paused; `nightcrawl seeds resume ~/`" in store.text("why", "~/b")


def test_links_past_max_links_are_counted_and_may_name_an_unknown_url(crawler, site, capsysbinary):
    site.routes["/"] = article("Home", "/a", "/b", "/c")
    summary = crawler(site.url("/"), max_links=1, extract=False)
    assert summary.links_left_out == 2
    assert "2 links past max_links" in describe(summary)

    said = Explored(crawler.store, site.url(""), capsysbinary).text("why", "~/c")
    assert "1 page with too many links, such as ~/" in said
    assert "no crawled page" not in said

    assert crawler(site.url("/"), refresh=True, extract=False).links_left_out == 0
    assert {"/b", "/c"} <= set(site.paths())
