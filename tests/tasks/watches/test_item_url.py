import json

import pytest

from nightcrawl.flows.monitor import run_monitor
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.watch import ITEMS, PRICES, WATCHES
from nightcrawl.storage.writer import Writer
from tests.crawler import WORKERS
from tests.mockserver import Page
from tests.tasks.watches.watcher import ORIGIN, Watcher


def kettle(shown, published=None):
    product = {"@type": "Product", "name": "Kettle"}
    product |= {"offers": {"price": published, "priceCurrency": "GBP"}}
    data = f"<script type=application/ld+json>{json.dumps(product)}</script>" * bool(published)
    return Page(f"<title>Kettle</title>{data}<h1>Kettle</h1><p class=price>£{shown}</p>")


@pytest.fixture
def pages():
    return {"/a": kettle(20, 20), "/b": kettle(30)}


@pytest.fixture
def watcher(tmp_path, pages):
    with Writer.open(Store(tmp_path)) as writer:
        watcher = Watcher(writer, "w", pages.get, listing=(), item_url=[f"{ORIGIN}/a"])
        assert watcher() == set()
        yield watcher


def test_pages_are_followed_as_they_change_go_and_are_added(watcher, pages):
    pages["/a"] = kettle(18, 18)
    watcher.settings["item_url"].append(f"{ORIGIN}/b")
    assert watcher() == {(None, "price", "20", "18")}
    assert watcher.view("products", "sources->>'price'") == [("json-ld",), ("page",)]
    pages["/a"] = Page(status=404)
    assert (watcher(), watcher.report.state) == (set(), "partial")
    assert watcher() == {(None, "discontinued", "Kettle", None)}
    assert (watcher(), watcher.report.state) == (set(), "ok")
    pages["/a"] = kettle(18, 18)
    watcher.settings["item_url"].pop()
    assert watcher() == {(None, "new", "discontinued", "Kettle")}
    assert watcher.view("products", "url") == [(f"{ORIGIN}/a",)]


def test_a_value_that_changes_with_its_source_waits_for_the_next_pass(watcher, pages):
    pages["/a"] = kettle(24)
    assert watcher() == set()
    pages["/a"] = kettle(24, 20)
    assert watcher() == set()
    pages["/a"] = kettle(15)
    assert (watcher(), watcher()) == (set(), {(None, "price", "20", "15")})


def shown(body):
    return Page(f"<meta charset=utf-8><title>Kettle</title><h1>Kettle</h1>{body}")


def test_stock_that_can_no_longer_be_read_is_null_and_reported(watcher, pages):
    watcher.settings["item_url"] = [f"{ORIGIN}/c"]
    pages["/c"] = shown("<p class=price>£20</p><p class=stock>Sold out</p>")
    assert (watcher(), watcher.report.state) == (set(), "ok")
    pages["/c"] = shown("<p class=price>£18</p><p class=stock>Ask us</p>")
    assert (watcher(), watcher.report.state) == ({(None, "price", "20", "18")}, "partial")
    assert watcher.report.problem.startswith("no availability could be read for 1 of its 1 items")
    assert watcher.view("products", "price, availability") == [(18, None)]
    pages["/c"] = shown("<p class=price>£18</p><button>Add to basket</button>")
    assert watcher() == {(None, "back_in_stock", "sold_out", "in_stock")}
    assert watcher.report.state == "ok"


def test_an_item_without_a_price_is_reported(watcher, pages):
    watcher.settings["item_url"].append(f"{ORIGIN}/c")
    pages["/c"] = kettle("20</p><p class=price>£25", "0")
    assert (watcher(), watcher.report.state) == (set(), "partial")
    assert (
        f"no price could be read for 1 of its 2 items, such as {ORIGIN}/c" in watcher.report.problem
    )


def test_a_listing_that_gives_nothing_without_its_pages_is_broken(watcher, pages):
    pages["/shop"] = Page("".join(f"<li><a href=/{n}><img></a></li>" for n in "ab"))
    watcher.settings |= {"item_url": (), "listing": f"{ORIGIN}/shop", "details": False}
    assert (watcher(), watcher.report.state) == (set(), "broken")
    assert "listing_fields" in watcher.report.problem


def test_an_upgrade_raises_no_event_when_the_captures_are_gone(watcher, pages):
    cards = (f"<li><a href=/{n}>Kettle {n}</a> £20</li>" for n in "ab")
    pages["/shop"] = Page(f"<meta charset=utf-8>{''.join(cards)}")
    watcher.settings |= {"item_url": (), "listing": f"{ORIGIN}/shop", "details": False}
    watcher()
    misread(watcher.writer)
    assert watcher.view("products", "price") == [(200,), (200,)]
    assert (watcher(), watcher.view("products", "price")) == (set(), [(20,), (20,)])


def misread(writer):
    """Leave the store as a release would have that read each price ten times too high."""
    columns = ", ".join(
        f"replace({c}, '0\"', '00\"') AS {c}" for c in ("facts", "detailed", "listed")
    )
    earlier = {ITEMS: columns, WATCHES: "NULL AS reader", PRICES: "price * 10 AS price"}
    rows = {
        table: writer.con.sql(f"SELECT * REPLACE ({changed}) FROM stored.{table.name}")
        for table, changed in earlier.items()
    }
    writer.commit({table: table.conform(one.to_arrow_table()) for table, one in rows.items()})


@pytest.mark.slow
def test_reading_better_is_no_event_and_hides_none(crawler, site):
    site.routes = {"/a": kettle(20, 20), "/b": kettle(30, 30)}
    watch = {"name": "w", "item_url": [site.url("/a"), site.url("/b")]}
    settings = crawler.request(watch=watch, extract=False).settings
    run_monitor(settings, WORKERS)
    with Writer.open(Store(crawler.store)) as writer:
        misread(writer)
    assert crawler.column("SELECT price FROM products ORDER BY 1") == [200, 300]
    site.routes["/b"] = kettle(25, 25)
    run_monitor(settings, WORKERS)
    assert crawler.sql("SELECT kind, old, new FROM events") == [("price", "30", "25")]
    assert crawler.column("SELECT price FROM products ORDER BY 1") == [20, 25]
    assert crawler.column("SELECT price FROM price_history ORDER BY url, seen_at") == [20, 30, 25]
