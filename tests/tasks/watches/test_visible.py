"""Price and stock on pages and cards that have no structured data."""

import pytest

from nightcrawl.tasks.watches.parsing.document import Document, read_item
from nightcrawl.tasks.watches.parsing.listing import read_listing
from nightcrawl.tasks.watches.settings import Watch

URL = "http://shop.example/p/1"


def read(body):
    html = f"<meta charset=utf-8><title>Kettle | Shop</title><main><h1>Kettle</h1>{body}</main>"
    return read_item(Document(URL, html.encode(), None), Watch(name="w", item_url=URL)).facts


@pytest.mark.parametrize(
    ("body", "price"),
    [
        ("<div class=x1><b class=x2>24,90 €</b> <i class=x3>(12,45 €/kg)</i></div>", "24.90"),
        ("<p>4.7 (212)</p><div class='text-2xl font-bold'>$24</div><p>Shipping: $5</p>", "24"),
        ("<p>A kettle for gas and induction hobs. It whistles.</p><div>฿1,290</div>", "1290"),
        ("<div><span>1.290</span><span>บาท</span></div>", "1290"),
        ("<div>١٩٩ ر.س</div>", "199"),
        ("<div><s>$30</s> <span>$24</span> <span>Save $6</span></div>", "24"),
        ("<div><span>$</span><span>24</span><sup>99</sup></div>", "24.99"),
        ("<div><div class=price>$24</div><div>Delivery in two days</div></div>", "24"),
        ("<div><b class=price>$24</b> <i>12 months warranty</i></div>", "24"),
        ("<dl><dt>运费</dt><dd>10元</dd><dt>售价</dt><dd>268元</dd></dl>", "268"),
        ("<p class=price>$41.58/mo.</p><p class=price>$499</p>", "499"),
        ("<p>ab <b class=price>19,90 €</b> im Monat</p><p class=price>459 €</p>", "459"),
        ("<p>12x de <b class=price>R$ 99,90</b></p><p class=price>R$ 1.099,00</p>", "1099"),
        ("<p class=price>R$ 1.099,00 em até 12x de R$ 99,90 sem juros</p>", "1099"),
        ("<p><b class=price>416,58 TL</b> x 3 taksit</p><p class=price>1.249,90 TL</p>", "1249.90"),
        ("<p>月々 <b class=price>2,500円</b></p><p class=price>59,800円</p>", "59800"),
        ("<p>от <b class=price>990 ₽</b>/мес</p><p class=price>11 490 ₽</p>", "11490"),
        ("<p>Trả góp từ <b>520.000₫</b></p><p>5.990.000₫</p>", "5990000"),
        ("<p>or 4 payments of <b>$25.00</b></p><p>$100.00</p>", "100"),
        # In a language that has no table, the count shows which is the instalment.
        ("<p>Awamu 10 za <b class=price>Ksh 500</b></p><p class=price>Ksh 5,000</p>", "5000"),
        ("<p>Kidogo <b class=price>Ksh 500</b></p><p class=price>Ksh 5,000</p>", None),
        ("<div><span class=x1>$30</span> <span class=x2>$24</span></div>", None),
        ("<p class=price>$41.58 per month</p>", None),
        ("<p class=price><b>2,900원</b> <i class=price-note>957개 구매</i></p>", "2900"),
        ("<p>Free delivery over $50</p>", None),
        ("<p>With AMD 7700 and TOP 10 reviews</p>", None),
    ],
)
def test_the_price_on_a_page(body, price):
    assert read(body).get("price") == price


@pytest.mark.parametrize(
    ("body", "stock"),
    [
        ("<button>Add to basket</button>", "in_stock"),
        ("<button>Sepete Ekle</button>", "in_stock"),
        ("<a class=btn href='/cart/add?id=1'>В корзину</a>", "in_stock"),
        ("<p class=x1>Finns i lager</p>", "in_stock"),
        ("<p class=x1>Agotado</p><button disabled>Comprar</button>", "sold_out"),
        ("<button class=add-to-cart disabled>Udsolgt</button>", "sold_out"),
        ("<p class=stock>Out of stock</p><p class=stock>Notify me when available</p>", "sold_out"),
        ("<p class=stock>Vorbestellbar</p><button>In den Warenkorb</button>", "preorder"),
        ("<button>Pre-order</button>", "preorder"),
        ("<p class=stock style='display:none'>Sold out</p><button>Buy now</button>", "in_stock"),
        ("<label>XL <i>Sold out</i></label><button>Add to bag</button>", "in_stock"),
        ("<p class=stock>Sold out</p><button>Add to cart</button>", None),
        ("<p class=stock>Available soon</p><button>Add to cart</button>", None),
        ("<p class=stock>Coming soon</p><button>Add to cart</button>", None),
        ("<p class=stock>Noll i lager</p><button>Köp</button>", None),
        ("<button disabled>Add to cart</button>", None),
        ("<fieldset disabled><button>Add to cart</button></fieldset>", None),
        ("<p>Available in four colours</p>", None),
        ("<a class=btn href=/dealers>Where to buy</a>", None),
        ("<button>Where to buy</button>", None),
        ("<div class=related><a href=/p/2>Lid</a><button>Add to cart</button></div>", None),
        ("", None),
    ],
)
def test_the_stock_on_a_page(body, stock):
    assert read(f"<p class=price>£20</p>{body}").get("availability") == stock


def test_a_page_without_a_price_is_an_item_only_if_it_marks_its_stock():
    marked = read("<p id=availability>Currently unavailable.</p>")
    assert marked == {"name": "Kettle", "availability": "sold_out"}
    assert read("<p>No longer available</p>") == {}


def test_cards_give_their_values_when_pages_are_not_read():
    shown = [
        "<del>30 €</del> <b>24 €</b><button>Ajouter au panier</button>",
        "<b>9 €</b><p>Épuisé</p>",
        "<p>dès 15 €/mois</p><p>300 €</p>",
        "<b>10 €</b> <b>12 €</b>",
    ]
    html = "<meta charset=utf-8><ul>" + "".join(
        f"<li><a href=/p/{n}><img alt=''><i>Neuf</i><span>Bouilloire {n}</span></a>{one}</li>"
        for n, one in enumerate(shown)
    )
    watch = Watch(name="w", listing=URL + "0", details=False)
    entries = read_listing(Document(URL + "0", html.encode(), None), watch, None).entries
    assert [tuple(map(one.facts.get, ("name", "price", "availability"))) for one in entries] == [
        ("Bouilloire 0", "24", "in_stock"),
        ("Bouilloire 1", "9", "sold_out"),
        ("Bouilloire 2", "300", None),
        ("Bouilloire 3", None, None),
    ]
