"""A site's boilerplate is learned from its pages, and its content never is."""

import random
from datetime import UTC, datetime

import pytest

from nightcrawl.tasks.changes.templates import boilerplate_of
from nightcrawl.tasks.extract.content import SiteCapture
from nightcrawl.tasks.extract.handlers import read
from tests.crawler import Crawler, prose, run_command
from tests.mockserver import Page

NOTICE = "Everything here is offered as it stands by the friends of the harbour trust."
NOW = datetime(2025, 1, 1, tzinfo=UTC)


def markup(name, extra, addition=""):
    return (
        f"<title>{name}</title><main><article><h1>Page {name}</h1><div class=words>"
        f"<p>{prose(name)}</p><p>{prose(-name - 1)}{addition}</p></div></article>{extra}</main>"
    )


def texts(extras, markup=markup):
    def read_all(known):
        bodies = (markup(n, extra).encode() for n, extra in enumerate(extras))
        return [
            read(SiteCapture("http://a.test/", "text/html", "text/html", body, boilerplate=known))
            for body in bodies
        ]

    pages = [{"blocks": one.blocks, "fetched_at": NOW} for one in read_all(())]
    return [one.text for one in read_all(boilerplate_of(pages, ()))]


@pytest.mark.parametrize(
    ("extra", "word"),
    [
        (f"<div class=x>{NOTICE}</div>", "trust"),
        ("<div class=x>Page last updated by Kim on 2024-03-{n:02} at 10:{n:02}</div>", "Kim"),
        ("<div class=x>A copy of this is kept at http://a.test/{n} for good</div>", "copy"),
    ],
)
def test_what_every_page_says_at_one_place_is_dropped(extra, word):
    extras = [extra.format(n=n + 1) for n in range(8)]
    assert all(word in text for text in texts(extras[:4])), "four pages are too few to tell"
    for n, text in enumerate(texts(extras)):
        assert word not in text
        assert prose(n) in text


@pytest.mark.parametrize(
    "extra",
    [
        f"<h2>Safety</h2><p>{NOTICE}</p>",
        f"<pre>{NOTICE}</pre>",
        f"<table><tr><td>Terms</td><td>{NOTICE}</td></tr></table>",
        f"<ul><li>{NOTICE}</li></ul>",
        "<div class=x>In stock at the harbour trust, for £12.50</div>",
    ],
)
def test_content_that_every_page_shares_stays(extra):
    assert all("harbour trust" in text for text in texts([extra] * 8))


@pytest.mark.parametrize("frame", ["article", "main", "div class=product", "section"])
@pytest.mark.parametrize("place", ["p", "div class=x", "p class=warning"])
def test_a_sentence_in_a_pages_own_content_stays_but_a_stamp_goes(frame, place):
    def page(name, extra):
        return f"<{frame}><h1>Lamp {name}</h1>{extra}<div><p>{prose(name)}</p></div>{extra}"

    extra = f"<{place}>{NOTICE}</{place.split()[0]}>"
    stamps = (f"<div class=s>Last edited on 2024-03-0{n + 1}</div>" for n in range(8))
    for text in texts([extra + stamp for stamp in stamps], page):
        assert text.count(NOTICE) == 2
        assert "Last edited" not in text


@pytest.mark.parametrize(
    "said",
    [
        "The toll was last changed in 2019, and is now {} pounds for a boat of any length.",
        "The toll was last changed in 201{}.",
        "Breakfast is served at {}.",
        "Served at {} degrees",
        "Generated in {} turbines",
        "All power is generated on {} March 2024.",
        "La última actualización cuesta {} euros.",
        "La última actualización cuesta 202{} euros.",
        "La última actualización cuesta {} euros en 2024.",
        "Der Preis wurde zuletzt geändert, auf {} Euro.",
        "Zuletzt geändert am 3. März 2024: jetzt {} Euro",
        "最終更新により料金は{}00円になりました。",
    ],
)
def test_a_sentence_that_only_uses_a_stamps_words_is_no_stamp(said):
    def page(name, extra):
        return f"<article><h1>Toll {name}</h1><p>{prose(name)}</p>{extra}</article>"

    found = texts([f"<p>{said.format(n)}</p>" for n in range(8)], page)
    assert all(said[:9] in text for text in found)


@pytest.mark.parametrize(
    ("stamp", "word"),
    [
        ("Last updated March {}, 2024", "updated"),
        ("Última actualización: {} de marzo de 2024", "marzo"),
        ("Zuletzt geändert vor {} Tagen", "geändert"),
        ("最終更新 2024年3月{}日", "更新"),
    ],
)
def test_a_stamp_in_a_pages_own_content_stays_if_it_says_more(stamp, word):
    def page(name, extra):
        return f"<article><h1>Toll {name}</h1><p>{prose(name)}</p><p>{extra}</p></article>"

    *plain, recalled = texts([stamp.format(n + 2) + " (recall)" * (n == 7) for n in range(8)], page)
    assert not any(word in text for text in plain)
    assert "(recall)" in recalled


def test_a_place_that_holds_one_of_several_values_stays():
    states = [NOTICE] * 7 + ["This boat has been withdrawn by the trust, and may not sail."] * 3
    assert all("trust" in text for text in texts([f"<div class=x>{s}</div>" for s in states]))


def serve(site, notice, edited=None):
    for n in range(8):
        addition = " It was revised." * (n == edited)
        site.routes[f"/{n}"] = Page(markup(n, f"<div class=x>{notice}</div>", addition))
    return [site.url(f"/{n}") for n in range(8)]


@pytest.mark.slow
def test_the_order_of_the_crawl_does_not_matter(crawler, site, tmp_path):
    urls, piecemeal = serve(site, NOTICE), Crawler(tmp_path / "piecemeal")
    crawler(*urls)
    random.Random(0).shuffle(urls)
    for some in urls[:3], urls[3:]:
        piecemeal(*some)
    documents = "SELECT url, text, markdown FROM documents ORDER BY url"
    assert crawler.sql(documents) == piecemeal.sql(documents)
    assert crawler.column("SELECT count(*) FROM documents WHERE text NOT LIKE '%trust%'") == [8]
    assert piecemeal.column("SELECT DISTINCT kind FROM changes") == ["new"]
    why = run_command("why", urls[0], "--store", piecemeal.store).stdout
    assert "Everything here is offered" in why


@pytest.mark.slow
def test_a_reworded_template_is_no_change_and_hides_no_edit(crawler, site):
    urls = serve(site, NOTICE)
    crawler(*urls)
    serve(site, "All of this comes to you by courtesy of the new lighthouse trust.", edited=2)
    crawler(refresh=True)
    assert crawler.column("SELECT url FROM changes WHERE kind <> 'new'") == [urls[2]]
    assert crawler.column("SELECT url FROM documents WHERE text LIKE '%trust%'") == []


@pytest.mark.slow
def test_a_warning_on_every_product_is_kept_and_its_rewording_reported(crawler, site):
    def sell(warning):
        for n in range(20):
            site.routes[f"/{n}"] = Page(
                f"<title>Lamp {n}</title><article><h1>Lamp {n}</h1><p>{prose(n)}</p>"
                f"<div class=hint>{warning}</div></article>"
            )

    sell("Warning: keep away from flame and from small children")
    crawler(*(site.url(f"/{n}") for n in range(20)))
    assert crawler.column("SELECT count(*) FROM documents WHERE text LIKE '%flame%'") == [20]
    sell("Safety recall: stop using this lamp and send it back")
    crawler(refresh=True)
    assert crawler.column("SELECT count(*) FROM changes WHERE kind = 'changed'") == [20]
    assert "Safety recall" in run_command("search", "recall", "--store", crawler.store).stdout
