import json
from decimal import Decimal

import pytest

from nightcrawl.storage.store import Store
from nightcrawl.storage.writer import Writer
from tests.mockserver import Page
from tests.shop import Good, Shop
from tests.tasks.watches.watcher import ORIGIN, Watcher

DOWN = Page("Sorry", status=503)


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    with Writer.open(Store(tmp_path_factory.mktemp("store"))) as writer:
        yield writer


@pytest.fixture
def writer(opened):
    opened.commit(drop=opened.manifest.parts)  # quicker than a new store
    return opened


@pytest.fixture
def shop():
    return Shop(10)


@pytest.fixture
def watch(writer, shop, request):
    return Watcher(writer, request.node.name, shop.page)


def test_every_kind_of_event(shop, watch):
    shop.goods["A5"].in_stock = False
    assert watch() == set()
    assert watch.rounds[:2] == [["/shop"], ["/shop?page=2", "/shop?page=3"]]
    assert (watch.report.found, watch.report.advertised, watch.report.baseline) == (10, 10, True)

    shop.goods["A0"].price = "17.5"
    shop.goods["A1"].in_stock, shop.goods["A5"].in_stock = False, True
    shop.goods["A2"].quantity, shop.goods["A3"].description = 2, "Mended."
    shop.goods["B"] = Good("Bell")
    del shop.goods["A4"]
    assert watch() == {
        ("A0", "price", "20", "17.50"),
        ("A1", "sold_out", "in_stock", "sold_out"),
        ("A5", "back_in_stock", "sold_out", "in_stock"),
        ("A4", "discontinued", "Thing 4", None),
        ("B", "new", None, "Bell"),
    }
    assert (len(watch.rounds), watch.items_asked) == (2, {"A0", "A1", "A5", "B"})
    assert watch(minutes=360) == {
        ("A2", "quantity", "9", "2"),
        ("A3", "detail", "Made to last.", "Mended."),
    }
    assert sorted(watch.parsed) == ["/item/A2", "/item/A3"]
    assert watch.view("price_history", "sku, price")[:3] == [("A0", 17.5), ("A0", 20), ("A1", 20)]
    assert ("A4", "discontinued") in watch.view("products", "sku, availability")

    shop.goods["A4"] = Good("Thing 4")
    assert watch() == {("A4", "new", "discontinued", "Thing 4")}


def test_a_price_spelled_anew_is_no_change(shop, watch):
    watch()
    shop.goods["A0"].price = "20.0"
    assert (watch(), watch.items_asked) == (set(), {"A0"})


@pytest.mark.parametrize("page", [DOWN, Page("", status=404), Page("<p>Back soon</p>")])
def test_a_partial_listing_discontinues_nothing(shop, watch, page):
    watch()
    shop.instead["/shop?page=2"] = page
    shop.goods["A9"].price = "5"
    assert watch() == {("A9", "price", "20", "5")}
    assert (watch(), watch.report.state, watch.report.found) == (set(), "partial", 6)
    shop.instead = {"/shop": DOWN}
    assert (watch(), watch.report.state) == (set(), "failed")
    shop.instead = {}
    assert (watch(), watch.report.state) == (set(), "ok")


def test_a_listing_short_of_its_total_discontinues_nothing(shop, watch):
    watch()
    shop.instead["/shop"] = Page(shop.page("/shop").body.replace(shop.card("A1"), ""))
    assert (watch(), watch(), watch.report.state) == (set(), set(), "partial")


def test_what_a_partial_baseline_missed_is_not_new(shop, watch):
    shop.instead = {"/shop?page=2": DOWN, "/item/A0": DOWN}
    watch()
    del shop.instead["/shop?page=2"]
    assert watch() == set()
    shop.instead = {}
    assert (watch(), len(watch.view("products", "sku"))) == (set(), 10)


def test_without_a_total_absence_needs_a_404_or_a_second_pass(shop, watch):
    shop.advertises = False
    watch()
    shop.instead["/item/A1"] = shop.page("/item/A1")
    del shop.goods["A0"], shop.goods["A1"]
    assert watch() == {("A0", "discontinued", "Thing 0", None)}
    assert watch() == {("A1", "discontinued", "Thing 1", None)}
    shop.instead["/shop"] = Page(f"<body><main><ul>{shop.card('A2')}</ul></main>")
    assert (watch(), watch(), watch.report.state) == (set(), set(), "partial")


def test_a_change_waits_for_a_page_that_fails(shop, watch):
    watch()
    shop.goods["A0"].price = "3"
    for page in (DOWN, Page("<h1>Please wait</h1>")):
        shop.instead["/item/A0"] = page
        assert (watch(), watch.report.state) == (set(), "ok")
    shop.instead = {}
    assert watch() == {("A0", "price", "20", "3")}


def test_a_broken_watch_invents_nothing_asks_for_little_and_catches_up(shop, watch):
    shop.goods |= {f"B{n}": Good(f"Other {n}") for n in range(30)}
    watch()
    shop.publishes = False
    shop.goods["A1"].price = "3"
    assert (watch(), watch.report.state) == (set(), "broken")
    since = watch.view("stored.watches", "broken_since")
    shop.goods["A2"].price = "4"
    assert (watch(minutes=600), len(watch.items_asked)) == (set(), 10)
    assert watch.view("stored.watches", "broken_since") == since
    shop.publishes = True
    assert watch() == {("A1", "price", "20", "3"), ("A2", "price", "20", "4")}
    assert watch.view("stored.watches", "state, broken_since") == [("ok", None)]


def test_listing_selectors_that_stop_matching_break_the_watch(shop, watch):
    fields = {"price": "b", "sold_out": ".icon-soldout"}
    watch.settings |= {"item": "li", "listing_fields": fields, "details": False}
    shop.per_page = 30
    watch()
    shop.goods["A0"].in_stock = False
    assert (watch(), watch.items_asked) == ({(None, "sold_out", "in_stock", "sold_out")}, set())
    body = shop.page("/shop").body
    for redesign, problem in (("<b>", "<em>"), "price cannot"), (("<li>", "<p>"), "no items"):
        shop.instead["/shop"] = Page(body.replace(*redesign))
        assert (watch(), watch.report.state) == (set(), "broken")
        assert problem in watch.report.problem


@pytest.mark.parametrize("where", ["listing_fields", "detail_fields"])
def test_a_price_selector_that_never_matches_breaks_the_watch(watch, where):
    watch.settings[where] = {"price": ".prise"}
    assert (watch(), watch.report.state) == (set(), "broken")
    assert watch.report.problem.startswith("price cannot be found")


def test_a_listing_that_disagrees_with_its_pages_makes_nothing_swing(shop, watch):
    watch.settings |= {"listing_fields": {"price": "b"}}
    watch()
    shop.instead["/item/A0"] = shop.page("/item/A0")  # a cache holds it back
    shop.goods["A0"].price = "15"
    assert watch() == {("A0", "price", "20", "15")}
    assert watch(minutes=400) == set()
    shop.instead = {}
    assert watch(minutes=400) == set()


def test_new_settings_make_a_new_baseline(shop, watch):
    watch()
    watch.settings |= {"detail_fields": {"name": "p"}}
    assert (watch(), watch.report.baseline) == (set(), True)
    assert set(watch.view("products", "name")) == {("Made to last.",)}


def test_categories_merge_by_the_code_on_the_items_page(shop, watch):
    cards = (shop.card("A0") + shop.card("A1")).replace("/item/", "/sale/item/")
    shop.instead["/sale"] = Page(f"<body><p>2 items</p><ul>{cards}</ul>")
    watch.settings["listing"] = [f"{ORIGIN}/shop", f"{ORIGIN}/sale"]
    watch()
    assert (watch.report.found, watch.report.advertised) == (10, 10)
    shop.goods["A0"].price = "1"
    assert watch() == {("A0", "price", "20", "1")}
    shop.instead["/shop"] = Page(shop.page("/shop").body.replace("/item/A2", "/renamed/item/A2"))
    assert (watch(), watch()) == (set(), set())
    assert watch.view("products", "url")[-1] == (f"{ORIGIN}/renamed/item/A2",)


def test_a_page_that_often_changes_unannounced_is_read_more_often(shop, watch):
    watch()
    for sold in range(5):
        shop.goods["A0"].quantity = 100 - sold
        watch(minutes=360 if sold < 2 else 120)
    waits = dict(watch.view("products", "sku, epoch(next_read_at - read_at) / 3600"))
    assert waits["A0"] < 1
    assert waits["A1"] == 6


def test_a_listing_without_prices_has_its_pages_read_at_once(shop, watch):
    shop.shows_prices = False
    watch()
    shop.goods["A7"].price = "8"
    assert watch() == {("A7", "price", "20", "8")}


def test_it_predicts_updates(shop, watch):
    watch()
    for update in range(9):
        for sku in ("A0", "A1") if update % 3 == 0 else ():
            shop.goods[sku].price = str(update + 1)
        watch(minutes=10)
    [(minutes, events)] = watch.view(
        "watches", "epoch(next_update_at - last_pass_at) / 60, expected_events"
    )
    assert 10 < minutes < 45  # one comes every 30
    assert events == 2


def test_a_json_api_with_a_page_pattern(watch):
    goods = [{"id": n, "title": f"T{n}", "won": 12900, "out": "N"} for n in range(5)]

    def api(path):
        start = 2 * (int(path.partition("p=")[2] or 1) - 1)
        return Page(json.dumps({"data": goods[start : start + 2]}))

    fields = {"sku": "$.id", "name": "$.title", "price": "$.won", "sold_out": "$.out"}
    watch.site = api
    watch.settings |= {"listing": f"{ORIGIN}/api?cat=7", "page_pattern": "?p={page}"}
    watch.settings |= {"item": "$.data", "listing_fields": fields, "currency": "KRW"}
    watch()
    assert watch.rounds == [
        ["/api?cat=7"],
        ["/api?cat=7&p=2"],
        ["/api?cat=7&p=3", "/api?cat=7&p=4"],
    ]
    assert watch.view("products", "sku, price, currency")[0] == ("0", Decimal(12900), "KRW")
    goods[4]["out"] = "Y"
    assert watch() == {("4", "sold_out", "in_stock", "sold_out")}


def test_a_notice_board_reports_new_posts_and_lets_old_ones_go(watch):
    posts = [3, 2, 1]

    def board(path):
        if "no=" in path:
            return Page(f"<div class=body>Text {path[-1]}</div>")
        row = '<tr><td><a href="/view?no={0}&page=1">Notice {0}</a><td class=by>Clerk'
        rows = "".join(map(row.format, posts[:2]))
        return Page(f'<table><tr><th>Title{rows}</table><a href="/shop?page=2">2</a>')

    watch.site = board
    watch.settings |= {"detail_pattern": r"no=(\d+)", "max_listing_pages": 1}
    watch.settings |= {"listing_fields": {"author": ".by"}, "detail_fields": {"body": ".body"}}
    watch()
    posts.insert(0, 4)
    assert (watch(), watch.report.state) == ({("4", "new", None, "Notice 4")}, "ok")
    assert watch.view("events", "fields ->> 'author'") == [("Clerk",)]


def test_categories_are_found_by_pattern_and_counted_once(shop, watch):
    def category(*skus):
        return Page(f"<p>총 {len(skus)}개의 상품</p><ul>{''.join(map(shop.card, skus))}</ul>")

    shop.instead = {
        "/shop": Page('<a href="/c/1">One</a> <a href="/c/2">Two</a>'),
        "/c/1": category("A0", "A1", "A2"),
        "/c/2": category("A2", "A3"),
    }
    watch.settings |= {"listing_pattern": "/c/"}
    watch()
    assert (watch.report.state, watch.report.found, watch.report.advertised) == ("ok", 4, 4)
