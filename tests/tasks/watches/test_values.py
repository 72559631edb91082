"""Values as shops write them."""

import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightcrawl.storage.store import Store
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.watches.parsing import words
from nightcrawl.tasks.watches.parsing.amounts import money
from nightcrawl.tasks.watches.parsing.document import Document, read_item
from nightcrawl.tasks.watches.parsing.stock import Availability, availability_in
from nightcrawl.tasks.watches.settings import Watch
from tests import shop_words
from tests.mockserver import Page
from tests.outside import shared_data
from tests.tasks.watches import products
from tests.tasks.watches.watcher import ORIGIN, Watcher

STOCK = {
    "sold_out": [
        *("Not currently in stock", "Nicht mehr auf Lager", "Non disponible", "Plus en stock"),
        *("This item isn't available", "No longer available", "In stock: no", "0 left"),
        *(
            "Out of stock. Notify me when available",
            "https://schema.org/OutOfStock",
            "out_of_stock",
        ),
        *("Niet op voorraad", "Нет в наличии", "재고가 없습니다", "구매 불가", "在庫がありません"),
        *("Slut i lager", "Tillfälligt slut", "Tomt på lager", "Ikke på lager", "Ei varastossa"),
        *("STOKTA YOK", "TÜKENDİ", "Stokta mevcut değil", "Není skladem", "Brak w magazynie"),
        *("Nincs raktáron", "Nu este în stoc", "Μη διαθέσιμο", "Немає в наявності", "Ni na zalogi"),
        *("غير متوفر", "ناموجود", "موجود نیست", "אזל מהמלאי", "स्टॉक में नहीं है", "Hết hàng"),
        *("Stok habis", "ไม่มีสินค้า", "没有货", "已售完", "Skladem: 0 ks", "Auf Lager: nein"),
        "https://schema.org/Reserved",
    ],
    "in_stock": [
        *("Good news: not sold out", "No longer sold out", "Almost sold out!", "Only 10 left"),
        *(
            "InStock",
            "LimitedAvailability",
            "In stock, no delivery charge",
            "품절 아님",
            "품절 임박",
        ),
        *("Finns i lager", "Nu op voorraad", "Plus que 3 en stock", "Skladem > 5 ks", "Stokta var"),
        *("Nur noch 2 Stück auf Lager", "Disponível no site", "Є в наявності", "متوفر", "Còn hàng"),
        *("มีสินค้า", "有货", "在庫あり", "Raktáron", "Άμεσα διαθέσιμο", "Sold by Acme. In stock"),
    ],
    "preorder": ["Pre-order now", "BackOrder", "Out of stock - available on backorder"],
    None: [
        *("Available soon", "Back in stock on 3 May", "Check availability", "Leftover fabric"),
        *("Sold out online, but available in store", "Ask us", ""),
        *("Snart i lager", "Dostępny wkrótce"),
        *("Noll i lager", "All rights reserved", "120 sold", "Gelince haber ver"),
    ],
}


@pytest.mark.parametrize(("wanted", "said"), [(k, one) for k, all in STOCK.items() for one in all])
def test_stock_wording(wanted, said):
    assert availability_in(said) == wanted


@pytest.mark.parametrize(
    ("markup", "price"),
    [
        ("$19<sup>99</sup>", "19.99"),
        ("$1,219<sup>.99</sup>", "1219.99"),
        ("1.219<sup>99</sup> €", "1219.99"),
        ("19<sup>€</sup><sup>99</sup>", "19.99"),
        ("<span class=whole>19</span><span class=price-fraction>05</span> zł", "19.05"),
        ("$19⁹⁹", "19.99"),
        ("19€99", "19.99"),
        ("$19<sup>1</sup>", "19"),
        ("<span>2 left</span> <b>$19.99</b>", "19.99"),
        ("Pack of 6 12,50 €", "12.50"),
        ("2 for £5", "5"),
        ("1 299,00 €", "1299"),
        ("3만 5,000원", "35000"),
        ("1억 2천만원", "120000000"),
        ("1.5万円", "15000"),
        ("<del>£59.00</del> <ins>£44.00</ins>", "44"),
        ('<span style="text-decoration: line-through">£59</span>£44', "44"),
        ("Was £59, now £44 (save 25%)", "44"),
        ("Save $5 today: $20", "20"),
        ("£44 25% off", "44"),
        ("25% off £44", "44"),
        ("$41.58/mo. or $499", "499"),
        ("12x de R$ 99,90 ou R$ 1.099,00", "1099"),
        ("100 € HT 120 € TTC", "120"),
        ("bez DPH 4 537 Kč, s DPH 5 490 Kč", "5490"),
        ("ab 19,90 € mtl. oder 459 €", "459"),
        ("<i>$15.49</i><i aria-hidden=true>$15<sup>49</sup></i>", "15.49"),
        ("Call us", None),
    ],
)
def test_a_selected_price(markup, price):
    watch = Watch(name="w", item_url=ORIGIN, detail_fields={"price": "p"})
    page = Document(ORIGIN, f"<meta charset=utf-8><p>{markup}</p>".encode(), None)
    assert read_item(page, watch).facts.get("price") == price


@settings(derandomize=True, deadline=None)
@given(st.text("0129.,€$ 만천억¹²⁹%'-", max_size=14), st.sampled_from([None, ".", ","]))
def test_any_text_gives_an_amount_or_none(text, separator):
    amount, _ = money(text, separator)
    assert amount is None or 0 <= amount < 10**13


@pytest.mark.slow
@pytest.mark.parametrize(("name", "count"), [("reported", 30), ("reported-0.2", 9)])
def test_the_reported_cases(tmp_path, name, count):
    folder, wrong = shared_data(name), {}
    cases = [c for c in json.loads((folder / "cases.json").read_bytes()) if c["area"] == "watch"]
    with Writer.open(Store(tmp_path)) as writer:
        for case in cases:

            def site(path, serve=case["serve"]):
                text = (folder / serve[path]).read_text() if path in serve else ""
                return Page(text.replace("{origin}", ORIGIN), status=200 if text else 404)

            given = json.loads(json.dumps(case["watch"]).replace("{origin}", ORIGIN))
            watcher = Watcher(writer, case["id"], site, **{"listing": ()} | given)
            watcher()
            expected = case["expect"]["products"]
            rows = watcher.view("products", ", ".join(expected[0]))
            is_found = all(any(agrees(row, one) for row in rows) for one in expected)
            if len(rows) != len(expected) or not is_found:
                wrong[case["id"]] = rows
    assert (len(cases), wrong) == (count, {})


def agrees(row, expected):
    choices = (one if isinstance(one, list) else [one] for one in expected.values())
    values = (float(one) if isinstance(one, Decimal) else one for one in row)
    return all(value in among for value, among in zip(values, choices, strict=True))


@pytest.mark.slow
def test_prices_and_stock_of_real_pages():
    pairs = [(one, products.read(one)) for one in products.load(shared_data("products"))]
    sound = [pair for pair in pairs if not pair[0].is_among(*products.MISLABELLED)]
    assert products.score("price", pairs)[2] >= 0.90
    assert products.score("price", sound)[0] >= 0.95
    assert products.score("availability", pairs)[2] >= 0.85


@pytest.mark.slow
def test_the_table_of_currencies_is_the_one_that_cldr_gives():
    assert words.cldr() == shop_words.build()


def test_each_language_has_only_known_kinds_of_phrases():
    kinds = {*Availability, "gone", "negation", "later", "nearly", "neutral", "buy", "price"}
    kinds |= {"aside", "credit", "period", "used"}
    for phrases in words.informal()["languages"].values():
        assert {"in_stock", "sold_out", "negation", "buy"} <= phrases.keys() <= kinds


@pytest.mark.parametrize("wanted", Availability)
def test_no_phrase_on_stock_means_another_thing_in_another_language(wanted):
    languages = words.informal()["languages"].values()
    phrases = [one for own in languages if wanted in own for one in words.listed(own[wanted])]
    assert [one for one in phrases if availability_in(one) != wanted] == []
