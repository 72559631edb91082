import random
from datetime import UTC, datetime
from pathlib import Path

import pytest

from nightcrawl.tasks.extract.content import Capture, Quality
from nightcrawl.tasks.extract.handlers import read

SENTENCE = "The harbour pilots have agreed to move the buoy before the winter."
PROSE = [SENTENCE, "They will meet again in spring, when the channel has been dredged."] * 4
PICTURE = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 /F /AHx ID 80> EI Q "


def lines(texts):
    return f"BT /F1 12 Tf 14 TL 50 700 Td {' '.join(f'({text}) Tj T*' for text in texts)} ET"


def stream(data):
    return f"<< /Length {len(data)} >>\nstream\n{data}\nendstream"


def pdf(*pages, characters=None):
    """`characters` is what the font says that each of its codes stands for."""
    pairs = "".join(f"<{a:02x}> <{b:04x}>\n" for a, b in (characters or {}).items())
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {len(pages)} /MediaBox [0 0 600 800] "
        f"/Kids [{' '.join(f'{6 + 2 * n} 0 R' for n in range(len(pages)))}] >>",
        f"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica {pairs and '/ToUnicode 5 0 R'} >>",
        "<< /Title (Minutes) /Author (Ann) /CreationDate (D:20240309120000+02'00') "
        "/ModDate (D:20240420) >>",
        stream(f"begincmap {len(characters or {})} beginbfchar\n{pairs}endbfchar endcmap"),
    ]
    for page in pages:
        objects += [
            f"<< /Type /Page /Parent 2 0 R /Contents {len(objects) + 2} 0 R "
            "/Resources << /Font << /F1 3 0 R >> >> >>",
            stream(page),
        ]
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer << /Root 1 0 R /Info 4 0 R >>\n%%EOF".encode()


def extract(body):
    return read(Capture("http://a.test/", "application/pdf", None, body))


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
    wrong = dict(zip(range(33, 127), random.Random(1).sample(alphabet, 94), strict=True))
    content = extract(pdf(lines(PROSE), characters=wrong))
    assert (content.quality, content.text) == (Quality.UNREADABLE, "")
    assert "garbage" in content.metadata["problem"]
