import json

import pytest

from nightcrawl.tasks.watches.parsing.document import Document, read_item
from nightcrawl.tasks.watches.parsing.listing import read_listing
from nightcrawl.tasks.watches.parsing.paging import advertised, later_page_url
from nightcrawl.tasks.watches.parsing.values import normalize_values
from nightcrawl.tasks.watches.settings import Watch

URL = "http://shop.example/list"


def watch(**settings):
    return Watch(name="w", listing=URL, **settings)


def page(html, encoding="utf-8"):
    return Document(URL, html.encode(encoding), f"text/html; charset={encoding}")


def json_ld(data):
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


@pytest.mark.parametrize(
    ("written", "price", "currency"),
    [
        ("2879.20", "2879.20", None),
        (2879.2, "2879.20", None),
        ("1.299,00 €", "1299", "EUR"),
        ("1\u202f299,50 zł", "1299.50", "PLN"),
        ("12,900원", "12900", "KRW"),
        ("30% 12,900원", "12900", "KRW"),
        ("CHF 1’299.95", "1299.95", "CHF"),
        ("￥１，９８０", "1980", "¥"),
        ("₹1,23,456", "123456", "INR"),
        ("۴۸۵٬۰۰۰ تومان", "485000", "IRT"),
        ("۴۸۵ هزار تومان", "485000", "IRT"),
        ("\u200f١٢٫٥٠٠\xa0د.ك.\u200f", "12.50", "KWD"),
        ("KD 12.500", "12.50", "KWD"),
        ("1,290 บาท", "1290", "THB"),
        ("৳ ১,২৫০", "1250", "BDT"),
        ("1 299 рублей", "1299", "RUB"),
        ("199 جنيه", "199", "جنيه"),
        ("268元", "268", "元"),
        ("350.000đ", "350000", "VND"),
        ("Rp 1,5 jt", "1500000", "IDR"),
        ("$20 CAD", "20", "CAD"),
        ("1 195:- kr", "1195", "kr"),
        ("$0.00", "0", "$"),
        ("Call us", None, None),
        (float("nan"), None, None),
        ("9" * 40, None, None),
    ],
)
def test_prices(written, price, currency):
    facts = normalize_values({"price": written}, watch())
    assert (facts.get("price"), facts.get("currency")) == (price, currency)


def test_a_sale_price_is_the_price():
    facts = normalize_values({"price": "$20", "sale_price": "$15"}, watch(currency="CAD"))
    assert facts == {"price": "15", "list_price": "20", "currency": "CAD"}


@pytest.mark.parametrize(
    ("raw", "availability"),
    [
        ({"availability": "Not in stock"}, "sold_out"),
        ({"availability": "일시 품절"}, "sold_out"),
        ({"availability": "http://schema.org/LimitedAvailability"}, "in_stock"),
        ({"availability": "https://schema.org/PreOrder"}, "preorder"),
        ({"availability": False}, "sold_out"),
        ({"availability": "InStock", "sold_out": True}, "sold_out"),
        ({"quantity": "0 left"}, "sold_out"),
        ({"availability": "ask us"}, None),
    ],
)
def test_availability(raw, availability):
    assert normalize_values(raw, watch()).get("availability") == availability


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("4,053 products", 4053),
        ("총 4,053개의 상품", 4053),
        ("Showing 1–24 of 4,053", 4053),
        ("4.053 Artikel", 4053),
        ("4 053 produits", 4053),
        ("48 items per page, 30 results", 30),
        ("Page 1 of 9. 3 items in your cart. Total: 12.50", None),
    ],
)
def test_advertised_totals(text, total):
    assert advertised(text) == total


def test_later_pages_are_guessed_from_a_number_or_an_offset():
    assert later_page_url(f"{URL}?cat=2&pageNo=2", 3, 20) == f"{URL}?cat=2&pageNo=5"
    assert later_page_url(f"{URL}/page/2/", 1, 20) == f"{URL}/page/3/"
    assert later_page_url(f"{URL}?offset=20", 2, 20) == f"{URL}?offset=60"
    assert later_page_url(f"{URL}?after=ab2", 1, 20) is None


LAMP = {"sku": "L1", "name": "Lamp & shade", "currency": "KWD"}
OFFER = {"price": "1.299", "priceCurrency": "KWD", "availability": "InStock"}
PRODUCT = {"@type": ["Product"], "sku": "L1", "name": "Lamp &amp; shade"}


@pytest.mark.parametrize(
    "html",
    [
        json_ld(PRODUCT | {"offers": [{"price": 1, "availability": "OutOfStock"}, OFFER]}),
        "<script type=application/ld+json>{oops</script>"
        + json_ld({"@graph": [PRODUCT | {"offers": {"@id": "#o"}}, OFFER | {"@id": "#o"}]}),
        """<div itemscope itemtype="https://schema.org/Product">
        <p itemprop=brand itemscope><b itemprop=name>Acme</b></p>
        <h1 itemprop=name>Lamp &amp; shade</h1><meta itemprop=sku content=L1>
        <p itemprop=offers itemscope><b itemprop=price content=1.299>KD 1,299</b>
        <meta itemprop=priceCurrency content=KWD>
        <link itemprop=availability href=https://schema.org/InStock></div>""",
        """<meta property=og:title content="Lamp &amp; shade">
        <meta property=product:price:amount content=1.299>
        <meta property=product:price:currency content=KWD>
        <meta property=product:retailer_item_id content=L1>
        <meta property=product:availability content="in stock">""",
    ],
    ids=["offers", "graph", "microdata", "opengraph"],
)
def test_published_data(html):
    expected = LAMP | {"price": "1.299", "availability": "in_stock"}
    assert read_item(page(html), watch()).facts == expected


def test_a_title_alone_is_no_product():
    assert read_item(page("<meta property=og:title content=Oops>"), watch()).facts == {}


def test_selectors_for_text_attributes_presence_and_embedded_json():
    html = """<h1> 놋쇠\n나침반 </h1><p class=p>12<b>,900</b>원</p><i class=eco data-no=7></i>
        <img class=out><script id=state>{"stock": {"left": 3}}</script>"""
    fields = {"name": "h1", "price": ".p", "sku": "i@data-no", "sold_out": "img.out"}
    fields |= {"quantity": "#state $.stock.left", "eco": ".eco?", "gift": ".gift?", "x": ".x"}
    assert read_item(page(html, "euc-kr"), watch(detail_fields=fields)).facts == {
        "name": "놋쇠 나침반",
        "price": "12900",
        "currency": "KRW",
        "sku": "7",
        "availability": "sold_out",
        "quantity": "3",
        "eco": "true",
        "gift": "false",
    }


def test_cards_are_told_from_menus_buttons_and_paging():
    menu = "".join(f'<li><a href="/c/{n}">Category {n} (99 items)</a>' for n in range(20))
    card = (
        '<div class="col"><a href="/brand/{0}">Acme</a><h3><a href="/p/{0}">Set, 50 items</a></h3>'
        '<span>€</span> <span>9</span><a href="/?add-to-cart={0}">Add to the basket now</a></div>'
    )
    rows = "".join(f"<div class=row>{card.format(n)}{card.format(n + 1)}</div>" for n in (0, 2))
    paging = '<a href="?page=2">2</a><a href="?page=3">3</a><a href="?page=11">다음</a>'
    html = f"<div><ul>{menu}</ul></div><p><b>11</b> products</p><div>{rows}</div><p>{paging}</p>"
    listing = read_listing(page(html), watch(), None)
    assert [entry.url for entry in listing.entries] == [
        f"http://shop.example/p/{n}" for n in range(4)
    ]
    assert (listing.total, listing.numbered[2]) == (11, f"{URL}?page=2")
    last = f"<div><ul>{menu}</ul></div><div><div class=row>{card.format(9)}</div></div>"
    [entry] = read_listing(page(last), watch(), listing.layout).entries
    assert entry.url == "http://shop.example/p/9"


def test_a_published_list_gives_the_entries_and_its_cards_their_changes():
    members = [{"@type": "ListItem", "position": n, "url": f"/p/{n}"} for n in (1, 2)]
    data = json_ld({"@type": "ItemList", "numberOfItems": 40, "itemListElement": members})
    before, after = (
        read_listing(
            page(f'{data}<li><a href="/p/1">A</a> £1<li><a href="/p/2">B</a> £{n}'), watch(), None
        )
        for n in (2, 3)
    )
    assert before.total == 40
    assert [a == b for a, b in zip(before.entries, after.entries, strict=True)] == [True, False]


def test_products_that_have_no_page_of_their_own():
    html = json_ld([PRODUCT | {"sku": sku, "offers": OFFER} for sku in "ab"])
    entries = read_listing(page(html), watch(), None).entries
    assert [(e.code, e.url, e.facts["price"]) for e in entries] == [
        ("a", None, "1.299"),
        ("b", None, "1.299"),
    ]


def test_another_items_card_is_told_by_a_link_at_any_depth_of_its_heading():
    card = '<li><h3><span><a href="/p/{0}">Lid</a></span></h3><b class=price>£{0}</b></li>'
    html = (
        f"<title>Pot</title><h1>Pot</h1><p class=price>£20</p><ul>{card.format(5)}{card.format(6)}"
    )
    assert read_item(page(html), watch()).facts["price"] == "20"
