from decimal import Decimal

import pytest

from nightcrawl.explore import coverage
from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.storage.tables.text import CHANGES
from nightcrawl.storage.tables.watch import ITEMS, PRICES, WATCHES
from nightcrawl.tasks.web.reasons import Reason
from tests.browsed import browsed, words
from tests.corpus import url
from tests.dated import Dated, day, night


@pytest.fixture
def dated(tmp_path):
    with Dated(tmp_path / "store") as dated:
        yield dated


@pytest.fixture
def client(dated):
    with browsed(dated.store.location) as client:
        yield client


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with Dated(folder := tmp_path_factory.mktemp("store")) as dated:
        dated.see(0, {"a": "otter"})
    with browsed(folder) as client:
        yield client


def listed(page):
    return [words(link) for link in page.xpath(".//ol/li//a[1][parent::h2 or not(//ol//h2)]")]


def test_search_has_snippets_filters_and_pages(dated):
    dated.see(0, {f"en/{n:02}": (f"E{n}", "The <b> otter swims") for n in range(12)}, language="en")
    dated.see(5, {"de/1": ("German", "Der Otter schwimmt")}, language="de")
    dated.see(5, {"old": ("Old", "An otter")}, published_at=night(-400))
    with browsed(dated.store.location) as client:
        first = client.open("/search", q="otter", language="en")
        assert words(first.find("h1")) == "12 pages"
        assert words(first.xpath(".//mark/..")[0]) == "The <b> otter swims"
        assert first.xpath(".//select/option/@value") == ["", "en", "de"]
        both = listed(first) + listed(client.follow(first, "Next"))
        assert sorted(both) == sorted(f"E{n}" for n in range(12))

        assert listed(client.open("/search", q="otter", site="example.test/de/")) == ["German"]
        assert listed(client.open("/search", q="otter", since=day(5), until=day(5))) == ["German"]
        assert listed(client.open("/search", q="otter", until=day(-1))) == ["Old"]
        assert listed(client.open("/search", q="otter", page=9)) == []


@pytest.mark.parametrize(
    ("typed", "path"),
    [
        ("https://elsewhere.test/", "/page"),
        ("example.test/a", "/page"),
        ("node.js", "/search"),
        ("example.test otter", "/search"),
        ("'); DROP TABLE x --", "/search"),
        (" ", "/"),
    ],
)
def test_one_box_takes_words_or_a_url(small, typed, path):
    assert small.get("/search", params={"q": typed}).url.path == path


def test_any_two_versions_are_compared_whichever_is_chosen_first(dated, client):
    for number, fee in enumerate(("ten", "twelve", "fifteen")):
        dated.see(number, {"a": f"The fee is {fee} pounds."})
    page = client.open("/page", url=url("a"))
    assert words(page.find(".//article")) == "The fee is fifteen pounds."
    last, _, first = page.xpath(".//input[@name='from']/@value")
    for pair in (first, last), (last, first):
        diff = client.open("/diff", url=url("a"), **dict(zip(("from", "to"), pair, strict=True)))
        assert diff.xpath(".//section//del/text() | .//section//ins/text()") == ["ten", "fifteen"]

    earlier = client.follow(page, "2 Mar 2026")
    assert "twelve" in words(earlier.find(".//article")) and "earlier version" in words(earlier)


def test_changes_are_read_by_run_site_date_and_kind(dated, client):
    dated.see(0, {f"{n:02}": (f"P{n}", "It is red.") for n in range(25)})
    dated.see(1, {"00": ("P0", "It is blue.")}, run_id=(run := dated.run(1)))
    dated.lose(2, "01")

    everything = client.open("/changes")
    assert listed(everything)[:2] == ["P1", "P0"]
    assert len(listed(everything) + listed(client.follow(everything, "Next"))) == 27
    of_run = client.open("/changes", run=run)
    assert of_run.xpath(".//del/text() | .//ins/text()") == ["red", "blue"]
    assert client.follow(of_run, "compare").xpath(".//section//ins/text()") == ["blue"]
    assert listed(client.open("/changes", since=day(1), until=day(1))) == ["P0"]
    assert listed(client.open("/changes", kind="gone")) == ["P1"]
    assert listed(client.open("/changes", site="example.test/24")) == ["P24"]
    assert listed(client.open("/changes", site="elsewhere.test")) == []


def test_a_change_whose_text_retention_has_dropped_is_still_listed(dated, client):
    row = {"key": url("a"), "url": url("a"), "host": "example.test", "seen_at": night(0)}
    dated.writer.commit({CHANGES: CHANGES.rows([row | {"kind": "changed", "version_id": "x"}])})
    assert listed(client.open("/changes")) == ["example.test/a"]


def test_a_site_shows_each_url_under_one_reason_with_its_remedy(dated, client):
    dated.see(0, {"a": "otter", "b": "otter", "c": "heron"})
    dated.copies("a", None)
    dated.copies("b", "a")
    states = dict.fromkeys("abc", ("fetched", None)) | {"later": ("queued", None)}
    states |= {f"deep/{n:02}": ("skipped", "max_depth") for n in range(60)}
    same = {"host": "example.test", "role": "page", "detail": "the rule"}
    rows = (
        same | {"key": url(name), "url": url(name), "state": state, "reason": reason}
        for name, (state, reason) in states.items()
    )
    dated.writer.commit({FRONTIER: FRONTIER.rows(rows)})

    site = client.follow(client.open("/"), "example.test")
    assert "2 of its 64 known URLs are documents" in words(site)
    assert [words(heading) for heading in site.xpath(".//section/h2")] == [
        "document 2 URLs",
        "max_depth List all 60 URLs",
        "duplicate 1 URL",
        "queued 1 URL",
    ]
    assert "raise max_depth" in words(site) and "deduplicate = false" in words(site)
    deep = client.follow(site, "List all")
    assert len(listed(deep) + listed(client.follow(deep, "Next"))) == 60

    copy = client.open("/page", url=url("b"))
    assert "not a document: duplicate" in words(copy) and "original example.test/a" in words(copy)
    assert "copy example.test/b" in words(client.open("/page", url=url("a")))


def test_every_reason_that_keeps_a_url_out_has_a_remedy():
    assert set(Reason) - coverage._WITHOUT_TEXT.keys() == {Reason.FRAME, Reason.GUESS}


def test_a_watch_charts_each_items_prices_in_its_present_currency(dated, client):
    item = {"watch": "shop", "item_id": "1", "url": url("lamp"), "state": "listed"}
    facts = '{"name": "Lamp", "price": "27.90", "currency": "GBP"}'
    prices = [(0, "900", "SEK"), (1, "34.50", "GBP"), (2, "27.90", "GBP")]
    history = (
        item | {"seen_at": night(n), "price": Decimal(price), "currency": currency}
        for n, price, currency in prices
    )
    bare = item | {"item_id": "2", "url": url("rope"), "facts": '{"name": "Rope"}'}
    watch = {"watch": "shop", "listing": url(""), "state": "ok"}
    rows = {WATCHES: [watch], ITEMS: [bare, item | {"facts": facts}], PRICES: history}
    dated.writer.commit({table: table.rows(some) for table, some in rows.items()})

    page = client.follow(client.open("/"), "shop")
    assert [words(one) for one in page.xpath(".//h2")] == ["Lamp 27.90 GBP", "Rope no price"]
    assert page.xpath(".//svg/@aria-label") == ["From 34.50 to 27.90 GBP"]
    assert len(client.open("/watch", name="shop", url=url("rope")).xpath(".//h2")) == 1


def test_markup_in_a_text_stays_text_and_its_links_stay_here(dated, client):
    markdown = (
        '<script>alert(1)</script>\n\n![a "cat"](http://elsewhere.test/cat.png) \u202e '
        "[on](http://elsewhere.test/?a=1&b) [run](javascript:alert(1)) [mail](mailto:a@b.test)\n\n"
        '```x" onload="y\n<i>\n```'
    )
    dated.see(0, {"a": "text"}, markdown=markdown, language='"><b>', metadata='{"<k>": "<v>"}')
    page = client.open("/page", url=url("a"))
    text = page.find(".//article")
    assert {one.tag for one in text.iterdescendants()} == {"p", "span", "a", "pre", "code"}
    assert text.xpath(".//@href") == ["/page?url=http%3A%2F%2Felsewhere.test%2F%3Fa%3D1%26b"]
    assert not page.xpath(".//@onload | .//b")
    for kept in "<script>alert(1)</script>", '[a "cat"]', "\\u202e", "<i>", "<k> <v>":
        assert kept in words(page)


@pytest.mark.parametrize(
    ("address", "status", "said"),
    [
        ("/page", 400, "needs url"),
        ("/page?url=javascript:alert(1)", 400, "not a page's address"),
        ("/page?url=example.test/a&at=<soon>", 400, "'<soon>' is not a date"),
        ("/diff?url=example.test/b", 404, "no copy of"),
        ("/changes?page=0", 400, "whole number"),
        ("/changes?page=²", 400, "whole number"),
        ("/changes?kind=x", 400, "one of new"),
        ("/changes?run=x", 400, "no crawl with the run_id x"),
        ("/changes?since=2026-03-02&until=2026-03-01", 400, "Swap"),
        ("/site?host=x'%00", 404, "knows no page"),
        ("/site?host=example.test&reason=x", 404, "No URL"),
        ("/watch?name=x", 404, "no watch"),
        ("/tables/pages", 404, "no such page"),
    ],
)
def test_a_bad_address_is_explained(small, address, status, said):
    assert said in words(small.open(address, status))
