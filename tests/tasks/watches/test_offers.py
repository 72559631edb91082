"""Which product of a page's structured data is its own, and which offer gives its price."""

import json

import pytest

from nightcrawl.tasks.watches.parsing.document import Document, read_item
from nightcrawl.tasks.watches.settings import Watch

URL = "http://shop.example/p/kettle"
HEAD = "<meta charset=utf-8><title>Copper kettle | Shop</title>"
HEADING = "<h1>Copper kettle</h1>"
SCHEMA = "https://schema.org/"


def read(body, url=URL, sent="Mon, 01 Jun 2026 12:00:00 GMT", **settings):
    page = Document(url, f"{HEAD}{body}".encode(), None, sent)
    return read_item(page, Watch(name="w", item_url=url, **settings)).facts


def published(*nodes):
    return f"<script type=application/ld+json>{json.dumps(nodes)}</script>{HEADING}"


def product(offers, **more):
    return {"@type": "Product", "name": "Copper kettle", "offers": offers} | more


def offer(price, currency="USD", **more):
    return {"@type": "Offer", "price": price, "priceCurrency": currency} | more


def specified(*specifications, **more):
    return {"@type": "Offer", "priceCurrency": "USD", "priceSpecification": specifications} | more


RIVALS = {
    "used": offer(40, itemCondition=f"{SCHEMA}UsedCondition"),
    "refurbished": offer(40, itemCondition={"@id": "schema:RefurbishedCondition"}),
    "used by name": offer(40, name="B-Ware"),
    "used item": offer(40, itemOffered={"itemCondition": "DamagedCondition"}),
    "lease": offer(9, businessFunction="http://purl.org/goodrelations/v1#LeaseOut"),
    "lease length": offer(9, leaseLength={"value": 36, "unitCode": "MON"}),
    "monthly": specified({"price": 9, "unitCode": "MON"}),
    "monthly in words": specified({"price": 9, "unitText": "Monat"}),
    "monthly, repeated": specified({"price": 9, "referenceQuantity": {"unitCode": "MON"}}, price=9),
    "expired": offer(40, priceValidUntil="2026-05-31"),
    "ended": specified({"price": 40, "validThrough": "2025-12-31T23:59:59Z"}),
    "future": offer(40, validFrom="2026-11-27"),
    "range": {"@type": "AggregateOffer", "lowPrice": 40, "highPrice": 100, "priceCurrency": "USD"},
    "zero": offer(0),
}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("rival", RIVALS)
def test_a_cheaper_offer_of_another_kind_is_not_the_price(rival, order):
    assert read(published(product([RIVALS[rival], offer(100)][::order])))["price"] == "100"


def test_a_used_item_in_stock_does_not_restock_the_new_one():
    offers = [offer(100, availability="OutOfStock"), RIVALS["used"] | {"availability": "InStock"}]
    facts = read(published(product(offers)))
    assert (facts["price"], facts["availability"]) == ("100", "sold_out")
    assert read(published(product(RIVALS["used"])))["price"] == "40"


def test_a_sale_ends_by_the_date_of_the_response():
    sale = {"price": 40, "priceType": "SalePrice", "validThrough": "2026-06-01"}
    body = published(product(specified(sale, {"price": 100})))
    assert read(body)["price"] == "40"
    assert read(body, sent="Tue, 02 Jun 2026 00:00:01 GMT")["price"] == "100"


@pytest.mark.parametrize("rival", ["lease", "expired", "range"])
def test_a_lone_offer_in_doubt_yields_to_the_price_shown(rival):
    assert read(published(product(RIVALS[rival])) + "<p class=price>$100</p>")["price"] == "100"


def test_a_lone_instalment_or_zero_is_no_price_but_a_stale_date_is_no_reason():
    instalment = specified({"price": 9, "priceComponentType": "Installment"})
    assert "price" not in read(published(product(instalment)))
    assert "price" not in read(published(product(RIVALS["zero"])))
    assert read(published(product(RIVALS["expired"])))["price"] == "40"


@pytest.mark.parametrize(
    ("shown", "settings", "price"),
    [
        ("", {}, ("100", "USD")),
        ("<p class=price>£80</p>", {}, ("80", "GBP")),
        ("<p class=price>$100</p>", {}, ("100", "USD")),
        ("<meta property=og:price:currency content=GBP>", {}, ("80", "GBP")),
        ("<p class=price>$100</p>", {"currency": "GBP"}, ("80", "GBP")),
    ],
)
def test_prices_compare_only_in_one_currency(shown, settings, price):
    facts = read(published(product([offer(100), offer(80, "GBP")])) + shown, **settings)
    assert (facts["price"], facts["currency"]) == price


def test_a_currency_without_cents_has_no_decimal_point():
    assert read(published(product(offer("19.990", "CLP"))))["price"] == "19990"


def test_aggregate_offers_nest_and_hand_down_their_values():
    used = {"@type": "AggregateOffer", "itemCondition": "UsedCondition", "offers": [{"price": 5}]}
    new = {"@type": "AggregateOffer", "availability": "InStock", "offers": [{"price": 7}]}
    outer = {"@type": "AggregateOffer", "priceCurrency": "EUR", "lowPrice": 5}
    facts = read(published(product(outer | {"offers": [used, new]})))
    assert (facts["price"], facts["currency"], facts["availability"]) == ("7", "EUR", "in_stock")


GROUP = {"@type": "ProductGroup", "@id": "#g", "productGroupID": "G", "name": "Copper kettle"}
TIES = {
    "reference": ({"isVariantOf": {"@id": "#g"}}, [GROUP]),
    "typed reference": ({"isVariantOf": {"@id": "#g", "@type": "ProductGroup"}}, [GROUP]),
    "string": ({"isVariantOf": "#g"}, [GROUP]),
    "repeated": ({"isVariantOf": GROUP}, []),
    "repeated without an id": ({"isVariantOf": {"name": "Copper kettle"}}, []),
    "absent group": ({"isVariantOf": {"@id": "#g"}}, []),
    "group code": ({"inProductGroupWithID": "G"}, [GROUP]),
}


@pytest.mark.parametrize("tie", TIES)
def test_variants_give_the_cheapest_in_stock_or_the_one_that_the_url_names(tie):
    link, group = TIES[tie]
    sizes = {"l": (30, "InStock"), "s": (10, "OutOfStock"), "m": (20, "InStock")}
    variants = [
        product(offer(price, availability=stock), name=f"Copper kettle {size}", **link)
        | {"url": f"{URL}?size={size}"}
        for size, (price, stock) in sizes.items()
    ]
    for nodes in [*variants, *group], [*group, *variants]:
        assert read(published(*nodes))["price"] == "20"
        small = read(published(*nodes), f"{URL}?size=s")
        assert (small["price"], small["availability"]) == ("10", "sold_out")


def test_products_of_one_name_are_variants():
    stocks = enumerate(["OutOfStock", "InStock"])
    sizes = [product(offer(10, availability=stock), sku=f"S{n}") for n, stock in stocks]
    facts = read(published(*sizes))
    assert (facts["sku"], facts["availability"]) == ("S0", "in_stock")


def test_a_published_price_that_the_page_crosses_out_is_not_the_price():
    shown = "<p class=price><del>$130</del> <ins>$98</ins></p>"
    assert read(published(product(offer(130))) + shown)["price"] == "98"


def test_a_variant_with_a_page_of_its_own_keeps_its_price():
    group = GROUP | {"hasVariant": [product(offer(10), name="Small", url="/p/small")]}
    assert read(published(product(offer(30), isVariantOf=group)))["price"] == "30"


def scope(inner, price, attributes=""):
    return f"""<div itemscope itemtype={SCHEMA}Product {attributes}>{inner}
        <p itemprop=offers itemscope itemtype={SCHEMA}Offer><b itemprop=price>${price}</b></div>"""


TEASERS = {
    "linked": scope("<a href=/p/lid><span itemprop=name>Copper kettle lid</span></a>", 5),
    "with a url": scope("<link itemprop=url href=/p/lid><b itemprop=name>Kettle lid</b>", 5),
    "named otherwise": scope("<b itemprop=name>Cork trivet</b>", 5),
    "in an aside": f"<aside>{scope('', 5)}</aside>",
    "under a class": f"<div class=related><a href=/p/lid>Lid</a>{scope('', 5)}</div>",
    "json-ld": published(product(offer(5), name="Cork trivet", url="/p/trivet")).split("<h1")[0],
}


@pytest.mark.parametrize("teaser", TEASERS)
def test_a_recommended_product_is_not_the_pages_own(teaser):
    facts = read(f"<main>{HEADING}<p class=price>$68</p></main>{TEASERS[teaser]}")
    assert (facts["name"], facts["price"]) == ("Copper kettle", "68")
    assert read(TEASERS[teaser] + scope("<h1 itemprop=name>Kettle</h1>", 68))["price"] == "68"


def test_a_cards_offer_inside_the_products_scope_is_not_its_offer():
    card = f"""<div class=related><a href=/p/lid>Lid</a>
        <p itemprop=offers itemscope itemtype={SCHEMA}Offer><b itemprop=price>$5</b></p></div>"""
    assert read(scope(HEADING + card, 68))["price"] == "68"


def test_itemref_is_followed_and_its_loops_end():
    body = f"""<div id=a itemscope itemprop=itemOffered itemtype={SCHEMA}Product itemref="n box">
        </div><h1 id=n itemprop=name>Copper kettle</h1>
        <div id=box><p itemprop=offers itemscope itemtype={SCHEMA}Offer itemref="stock a">
        <meta itemprop=price content=68>
        </div><link id=stock itemprop=availability href={SCHEMA}Reserved>"""
    for one in body, body.replace(" itemprop=itemOffered", ""):
        facts = read(one)
        assert (facts["price"], facts["availability"]) == ("68", "sold_out")


@pytest.mark.parametrize(
    ("word", "stock"),
    [("slut i lager", "sold_out"), ("Stokta var", "in_stock"), ("oos", "sold_out"), ("?", None)],
)
def test_open_graph_words(word, stock):
    tags = f"<meta property=og:price:amount content=5><meta name=og:availability content='{word}'>"
    assert read(tags).get("availability") == stock
