import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightcrawl.explore.words import abridged, compare, marked

TEXTS = st.text("ab 中文\n.£1", max_size=40)


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("It costs 34.50 today.", "It costs 27.90 today.", "It costs [-34.50-]{+27.90+} today."),
        ("one two three", "one three four", "one [-two-] three {+four+}"),
        ("a\nb\nc", "a\nnew line\nb\nc", "a\n{+new line+}\nb\nc"),
        ("今天北京天气很好。", "今天上海天气很好。", "今天[-北京-]{+上海+}天气很好。"),
        ("오늘 바다에 갔다", "오늘 항구에 갔다", "오늘 [-바다에-]{+항구에+} 갔다"),
        ("यह किताब है", "यह कुतुब है", "यह [-किताब-]{+कुतुब+} है"),
        ("Rain in Leeds", "Snow in Perth", "[-Rain in Leeds-]{+Snow in Perth+}"),
        ("safe", "safe \x1b", "safe {+\\x1b+}"),
    ],
)
def test_changes_are_marked_by_word(old, new, shown):
    assert marked(compare(old, new)) == shown


@given(TEXTS, TEXTS)
@settings(derandomize=True, deadline=None, max_examples=200)
def test_the_pieces_spell_both_texts(old, new):
    pieces = compare(old, new)
    for text, left_out in ((old, "added"), (new, "removed")):
        spelled = "".join(piece.text for piece in pieces if piece.kind != left_out)
        assert "".join(spelled.split()) == "".join(text.split())


def test_a_long_page_on_one_line_shows_only_its_changes():
    words = [f"w{number}" for number in random.Random(0).choices(range(500), k=60_000)]
    edited = ["first", *words[:30_000], "middle", *words[30_000:-1], "last"]

    passages = abridged(compare(" ".join(words), " ".join(edited)), 30)

    added = [[p.text.strip() for p in passage if p.kind == "added"] for passage in passages]
    assert added == [["first"], ["middle"], ["last"]]
    assert all(len(marked(passage)) < 90 for passage in passages)
