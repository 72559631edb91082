import random
from datetime import UTC, datetime
from pathlib import Path

import pytest

from nightcrawl.tasks.extract.content import Quality
from tests.tasks.extract.files.pdfs import extract, lines, pdf

SENTENCE = "The harbour pilots have agreed to move the buoy before the winter."
PROSE = [SENTENCE, "They will meet again in spring, when the channel has been dredged."] * 4
PICTURE = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 /F /AHx ID 80> EI Q "


def test_text_and_properties():
    content = extract(pdf(lines(PROSE), lines(["[a](b)"])))
    assert content.text == "\n".join(PROSE) + "\n\n[a](b)"
    assert content.markdown.endswith("\\[a\\](b)")
    assert (content.title, content.author, content.quality) == ("Minutes", "Ann", Quality.OK)
    assert content.metadata == {"pages": 2, "author": "Ann"}
    assert content.published_at == datetime(2024, 3, 9, 10, tzinfo=UTC)
    assert content.modified_at == datetime(2024, 4, 20, tzinfo=UTC)


def test_an_exponent_stays_one():
    page = "BT /F1 12 Tf 50 700 Td (Of 231, 2) Tj /F1 8 Tf 5 Ts (31) Tj ET"
    assert extract(pdf(page)).text == "Of 231, 2^31"


def test_a_word_broken_at_a_line_end_is_joined_unless_it_is_a_compound():
    page = lines(["a well-known har-", "bour, well-", "known to Anglo-", "Saxons"])
    assert extract(pdf(page)).text == "a well-known harbour, well-known to Anglo-Saxons"


def test_a_character_beyond_the_basic_plane_does_not_shift_the_others():
    page = "BT /F1 12 Tf 50 700 Td (X of 2) Tj /F1 8 Tf 5 Ts (31) Tj ET"
    assert extract(pdf(page, characters={ord("X"): "𠮷"})).text == "𠮷 of 2^31"


def test_only_a_password_to_open_it_makes_it_unreadable():
    folder = Path(__file__).parent
    assert extract((folder / "restricted.pdf").read_bytes()).text == SENTENCE
    locked = extract((folder / "locked.pdf").read_bytes())
    assert locked.metadata == {"problem": "the PDF needs a password"}
    assert extract(b"%PDF-1.4 cut").quality == Quality.UNREADABLE


@pytest.mark.parametrize(
    ("pages", "quality"),
    [
        ([PICTURE], Quality.EMPTY),
        (
            [PICTURE + lines([f"Library scan, page {n}"]) for n in range(20)],
            Quality.EMPTY,
        ),
        ([lines(PROSE), PICTURE, PICTURE], Quality.THIN),
    ],
)
def test_a_scan_says_so(pages, quality):
    content = extract(pdf(*pages))
    assert content.quality == quality
    assert "scan" in content.metadata["problem"]


def test_a_scan_with_a_text_layer_and_a_table_of_numbers_are_read():
    assert extract(pdf(PICTURE + lines(PROSE))).quality == Quality.OK
    table = [f"AX-{n}7 {n * 37}.50 {n}% 2024-03-{n}" for n in range(10, 30)]
    assert extract(pdf(lines(table))).quality == Quality.OK


@pytest.mark.parametrize("alphabet", [range(0xE000, 0xE05E), range(33, 127), range(0xA1, 0xFF)])
def test_garbage_is_unreadable(alphabet):
    wrong = dict(zip(range(33, 127), map(chr, random.Random(1).sample(alphabet, 94)), strict=True))
    content = extract(pdf(lines(PROSE), characters=wrong))
    assert (content.quality, content.text) == (Quality.UNREADABLE, "")
    assert "garbage" in content.metadata["problem"]
