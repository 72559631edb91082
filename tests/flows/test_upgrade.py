"""A new extractor or setting corrects the stored text, and is no change."""

from itertools import count

import pytest

from tests.crawler import prose
from tests.mockserver import Page

pytestmark = pytest.mark.slow
CHANGES = "SELECT url, kind FROM changes WHERE kind <> 'new'"


def shop(name, price=1, note="", etag=False):
    return Page(
        f"<title>{name}</title><!-- {note} --><main><p>{prose(name)}</p></main>"
        f'<nav><p id="price">The {name} costs {price} pounds</p></nav>',
        etag=etag,
    )


def test_a_new_selector_corrects_every_kind_of_answer_and_shows_a_real_edit(crawler, site):
    names = "unmodified", "same", "restyled", "edited", "unseen"
    urls = {name: site.url(f"/{name}") for name in names}
    site.routes |= {f"/{name}": shop(name) for name in names}
    site.routes["/unmodified"] = shop("unmodified", etag=True)
    crawler(*urls.values())
    site.routes["/unseen"] = shop("unseen", price=2)  # outside the text, as it is read so far
    crawler(refresh=True)

    site.routes["/restyled"] = shop("restyled", note="new")
    site.routes["/edited"] = shop("edited", price=3)
    summary = crawler(refresh=True, site={"seeds": list(urls.values()), "selector": "#price"})

    assert (summary.changed, crawler.sql(CHANGES)) == (1, [(urls["edited"], "changed")])
    assert crawler.column("SELECT count(*) FROM fetches WHERE status = 304") == [2]
    prices = dict.fromkeys(names, 1) | {"edited": 3, "unseen": 2}
    assert dict(crawler.sql("SELECT title, text FROM documents")) == {
        name: f"The {name} costs {price} pounds" for name, price in prices.items()
    }
    edit = crawler.column("SELECT text FROM versions WHERE title = 'edited' ORDER BY fetched_at")
    assert edit == ["The edited costs 1 pounds", "The edited costs 3 pounds"]
    assert crawler.sql("FROM stored.held") == []
    misplaced = """FROM versions v ANTI JOIN stored.fetches f
        ON v.version_id = f.fetch_id AND v.warc_offset = f.warc_offset"""
    assert crawler.sql(misplaced) == []


def test_reprocessing_takes_the_latest_capture_as_the_baseline(crawler, site):
    site.routes["/"] = shop("rope")
    crawler(site.url("/"))
    site.routes["/"] = shop("rope", price=2)
    crawler(refresh=True)
    crawler(kind="reprocess", refresh=True, site={"seeds": site.url("/"), "selector": "#price"})
    assert crawler.column("SELECT text FROM pages") == ["The rope costs 2 pounds"]
    assert crawler.sql(CHANGES) == []


def test_a_setting_that_empties_every_page_is_no_outage(crawler, site):
    urls, night = [site.url(f"/{n}") for n in range(6)], count()
    site.routes |= {f"/{n}": shop(n) for n in range(6)}
    crawler(*urls)
    for _ in range(2):
        site.routes |= {f"/{n}": shop(n, note=next(night)) for n in range(6)}
        crawler(refresh=True, site={"seeds": urls, "remove": "p"})
    assert crawler.sql("FROM stored.held") == crawler.sql(CHANGES) == []
    assert crawler.column("SELECT count(*) FROM documents") == [6]


def test_corrected_texts_are_judged_for_duplicates_and_read_only_once(crawler, site):
    urls = [site.url("/a"), site.url("/b")]
    for name in "ab":
        site.routes[f"/{name}"] = Page(f"<main><p>{prose(0)}</p><p id=x>{prose(name)}</p></main>")
    crawler(*urls)
    assert crawler.column("SELECT count(*) FROM documents") == [2]
    crawler(refresh=True, site={"seeds": urls, "remove": "#x"})
    assert crawler.column("SELECT text FROM documents") == [prose(0)]
    texts = set(crawler.store.glob("tables/texts/*"))
    crawler(refresh=True, site={"seeds": urls, "remove": "#x"})
    assert texts and set(crawler.store.glob("tables/texts/*")) <= texts
