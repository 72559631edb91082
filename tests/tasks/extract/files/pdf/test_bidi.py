import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightcrawl.tasks.extract.files.pdf.bidi import GAP, reading_order
from tests.tasks.extract.files.pdfs import extract, lines, pdf


def from_the_right(*runs):
    """The glyphs, from left to right, of a right-to-left line. A list is a left-to-right run."""
    return [glyph for run in runs[::-1] for glyph in (run[0] if type(run) is list else run[::-1])]


@pytest.mark.parametrize(
    "runs",
    [
        ("يوم ", ["15"], " من ", ["2026"], "، والرسوم ", ["12.50"], "."),
        ("نسبة ", ["95"], "% في ", ["2024"], "-", ["03"], "-", ["09"]),
        ("از ", ["۱۴۰۵/۰۳/۱۵"], " تا ", ["٠١٢"]),
        ("הנחה ", ["20%"], " ב-", ["2026"], " עד ", ["1-3"]),
        ("ראו ", ["Windows 11"], ", או ", ["Act (2020)"], " היום"),
        (["PDF"], " هو تنسيق ", ["5G"], " الملفات"),
        ("راجع ", ["International Organization for Standardization"], "."),
        ("دينار (للطفل) و«الأم» [", ["2"], "]."),
    ],
)
def test_a_right_to_left_line(runs):
    expected = "".join(map("".join, runs))
    assert reading_order(from_the_right(*runs), page_is_right_to_left=True) == expected


def test_brackets_that_are_named_by_their_shape_face_the_right_way():
    glyphs = from_the_right("בניין )ב( סגור")
    assert reading_order(glyphs, page_is_right_to_left=True) == "בניין (ב) סגור"


def test_a_phrase_in_a_left_to_right_line():
    glyphs = [*"He said ", *from_the_right("שלום ", ["12"], " עולם"), *" and left."]
    assert reading_order(glyphs, page_is_right_to_left=True) == "He said שלום 12 עולם and left."


def test_cells_are_read_from_the_right_with_or_without_letters():
    glyphs = from_the_right("חיפה", GAP, ["AB"], GAP, ["12"])
    assert reading_order(glyphs, page_is_right_to_left=True) == "חיפה AB 12"
    assert reading_order([*"3 4", GAP, *"12"], page_is_right_to_left=True) == "12 3 4"


@settings(derandomize=True, deadline=None)
@given(st.text("אבسلab12٣ .,%-\t"), st.booleans())
def test_no_character_is_lost_or_added(glyphs, direction):
    ordered = reading_order(glyphs, page_is_right_to_left=direction)
    assert sorted(ordered) == sorted(glyphs.replace(GAP, " "))


@pytest.mark.parametrize(
    "shapes",
    [("س", "لا", "م"), ("ﺳ", "ﻼ", "ﻡ"), ("سـ", "لا", "م")],
    ids=["letters", "forms", "kashida"],
)
def test_ligatures_and_presentation_forms(shapes):
    characters = dict(zip(b"abc", shapes, strict=True))
    assert extract(pdf(lines(["12 cba"]), characters=characters)).text == "سلام 12"


def test_letters_that_a_browser_names_one_by_one():
    named = (f"/Span<</ActualText <FEFF{ord(c):04X}> >> BDC (o) Tj EMC" for c in "نلعت")
    page = f"BT /ReversedChars BMC /F1 12 Tf 50 700 Td {' '.join(named)} EMC ET"
    assert extract(pdf(page, characters={ord("o"): "ﺖ"})).text == "تعلن"
