import json

import pytest

from nightcrawl.flows.monitor import run_monitor
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.watch import ITEMS, WATCHES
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


@pytest.mark.slow
def test_reading_better_is_no_event_and_hides_none(crawler, site):
    site.routes = {"/a": kettle(20, 20), "/b": kettle(30, 30)}
    watch = {"name": "w", "item_url": [site.url("/a"), site.url("/b")]}
    settings = crawler.request(watch=watch, extract=False).settings
    run_monitor(settings, WORKERS)
    misread = """SELECT * REPLACE (replace(facts, '0"', '00"') AS facts,
        replace(detailed, '0"', '00"') AS detailed) FROM stored.items"""
    with Writer.open(Store(crawler.store)) as writer:  # as an earlier release would have left it
        earlier = writer.con.sql("SELECT * REPLACE (NULL AS reader) FROM stored.watches")
        rows = {ITEMS: writer.con.sql(misread), WATCHES: earlier}
        writer.commit({table: table.conform(one.to_arrow_table()) for table, one in rows.items()})
    assert crawler.column("SELECT price FROM products ORDER BY 1") == [200, 300]
    site.routes["/b"] = kettle(25, 25)
    run_monitor(settings, WORKERS)
    assert crawler.sql("SELECT kind, old, new FROM events") == [("price", "30", "25")]
    assert crawler.column("SELECT price FROM products ORDER BY 1") == [20, 25]
