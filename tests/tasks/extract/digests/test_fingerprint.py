import unicodedata
from zlib import crc32

import numpy as np
import pytest

from nightcrawl.tasks.extract.digests.fingerprint import Fingerprint, fingerprint
from nightcrawl.tasks.web.text.similarity import shingles, similarity


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One, two — THREE four!", {"one two three", "two three four"}),
        ("Hello", {"hello"}),
        ("用apt安装。", {"用 apt 安", "apt 安 装"}),
        ("किताब मेज़ पर।", {"किताब मेज़ पर"}),
        ("broken \ud800 pair", {"broken pair"}),
    ],
)
def test_shingles(text, expected):
    assert shingles(text) == expected


def test_unicode_form_does_not_matter():
    text = "데비안 관리자 핸드북 café"
    assert fingerprint(unicodedata.normalize("NFD", text)) == fingerprint(text)


@pytest.mark.parametrize("text", ["", " \n", "* * *"])
def test_a_text_without_words_has_no_simhash(text):
    assert fingerprint(text) == Fingerprint(None, b"")


def test_repetition_does_not_overflow_the_simhash():
    assert fingerprint("la " * 5000).simhash == fingerprint("la la la").simhash


@pytest.mark.parametrize("length", [40, 1000, 20_000])
@pytest.mark.parametrize("shift", [0, 0.05, 0.3, 1])
def test_the_sketch_estimates_jaccard_similarity(length, shift):
    one, other = (
        " ".join(map(str, range(start, start + length))) for start in (0, int(length * shift))
    )
    exact = len(shingles(one) & shingles(other)) / len(shingles(one) | shingles(other))
    first, second = (np.frombuffer(fingerprint(text).sketch, np.uint8) for text in (one, other))
    assert similarity(first, second[None])[0] == pytest.approx(exact, abs=0.05)


def test_a_fingerprint_is_what_stores_already_hold():
    mark = fingerprint(
        "On 9 March 2024 at 10:30, buoy 7 moved 1,250.5 m east.\nViews: 12. Café x9 has 3 likes."
    )
    found = mark.simhash, crc32(mark.sketch)
    assert found == (6113976054517001088, 4195920864)
