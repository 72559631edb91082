import random

import pytest

from tests.crawler import WORDS
from tests.tasks.extract.files.pdfs import extract, lines, pdf

FIRST = ["The pilots met on Monday.", "They agreed that the buoy"]
SECOND = ["would be moved before the", "winter comes.", "The channel is to be"]
THIRD = ["dredged in the spring."]
BODY = [*FIRST, *SECOND, *THIRD]


def page(body, header="", footer="", size=9):
    """The margins are drawn last, as many programs draw them."""
    return lines(body) + lines([footer], y=70, size=size) + lines([header], y=735, size=size)


def text(*pages, **options):
    return [line for line in extract(pdf(*pages, **options)).text.splitlines() if line]


@pytest.mark.parametrize("size", [9, 12])
@pytest.mark.parametrize("number", ["{}", "- {} -", "1{}"])
def test_a_header_stays_once_and_page_numbers_go(number, size):
    bodies = enumerate((FIRST, SECOND, THIRD), 1)
    pages = (page(body, "Minutes", number.format(n), size) for n, body in bodies)
    assert text(*pages) == ["Minutes", *BODY]


def test_a_footer_stays_once_at_the_end():
    bodies = enumerate((FIRST, SECOND, THIRD), 1)
    pages = (page(body, footer=f"Draft. Seite {n} von 3") for n, body in bodies)
    assert text(*pages) == [*BODY, "Draft. Seite 3 von 3"]


def test_roman_numbers_on_turned_pages():
    bodies = zip((FIRST, SECOND, THIRD), ("iii", "iv", "v"), strict=True)
    pages = ("0 .75 -.75 0 600 0 cm " + page(body, footer=n) for body, n in bodies)
    assert text(*pages, turn="/Rotate 90") == BODY


def test_a_header_that_starts_on_the_second_page_is_put_between_sentences():
    found = text(page(FIRST), page(SECOND, "Minutes"), page(THIRD, "Minutes"))
    assert found == [*FIRST, *SECOND[:2], "Minutes", SECOND[2], *THIRD]


def test_left_and_right_pages_have_a_header_each():
    headers = ["Minutes", "Pilots"] * 3
    found = text(*(page([f"Item {n}."], header) for n, header in enumerate(headers)))
    assert found == ["Minutes", "Item 0.", "Pilots", *(f"Item {n}." for n in range(1, 6))]


def test_a_header_that_changes_is_kept_at_each_change():
    headers = ["Open", "Open", "Shut", "Open", "Open"]
    found = text(*(page([f"Item {n}."], header) for n, header in enumerate(headers)))
    assert [line for line in found if line in headers] == ["Open", "Shut", "Open"]


def test_a_header_and_a_footer_with_no_gap_are_known_beside_prose():
    bodies = [[" ".join(WORDS[n : n + 9]), " ".join(WORDS[n + 9 : n + 18])] for n in range(3)]
    pages = (
        lines(["Minutes", first], y=714) + lines([last, f"Side {n}"], y=90)
        for n, (first, last) in enumerate(bodies, 1)
    )
    assert text(*pages) == ["Minutes", *(line for body in bodies for line in body), "Side 3"]


def test_a_word_broken_across_pages_is_joined():
    pages = page(["into the har-"], footer="1"), page(["bour."], footer="2")
    assert text(*pages) == ["into the harbour."]


@pytest.mark.parametrize(
    ("top", "size"),
    [("Invoice 104{}", 9), ("Question {}", 12), ("Results", 18), ("Keep away from flame.", 12)],
)
def test_what_only_looks_like_a_header_stays(top, size):
    pages = [[top.format(n), f"Item {n}."] for n in (1, 2, 3)]
    found = text(*(lines(each[:1], y=735, size=size) + lines(each[1:]) for each in pages))
    assert found == [line for each in pages for line in each]


@pytest.mark.parametrize("body", [[], ["Answer it."]])
def test_a_numbered_first_line_at_the_very_top_stays(body):
    pages = (lines([f"Question {n}"], y=780) + lines(body, y=500) for n in (1, 2, 3))
    assert text(*pages) == [line for n in (1, 2, 3) for line in (f"Question {n}", *body)]


def test_two_years_in_a_row_are_not_page_numbers():
    found = text(page(["Ships."], footer="2019"), page(["Boats."], footer="2020"))
    assert found == ["Ships.", "2019", "Boats.", "2020"]


@pytest.mark.parametrize("seed", range(5))
def test_no_row_of_a_table_is_lost_however_alike_they_are(seed):
    choose = random.Random(seed).choice
    tables = [[f"{choose(WORDS[:2])} {choose((n, 0))}" for _ in range(52)] for n in range(1, 5)]
    pages = (lines(rows, y=770) + lines([n], y=25, size=9) for n, rows in enumerate(tables, 1))
    assert text(*pages) == [row for rows in tables for row in rows]
