import json
from datetime import date, timedelta

import pytest
from babel.dates import format_timedelta
from hypothesis import given, settings
from hypothesis import strategies as st

from nightcrawl.tasks.web.text.times.find import EPOCH, find_times
from nightcrawl.tasks.web.text.times.words import SECONDS, TABLE, Unit
from tests.time_words.build import build

TODAY = date(2026, 3, 4)  # a Wednesday


def found(text):
    return [(text[one.start : one.end], *one[2:]) for one in find_times(text, TODAY)]


@pytest.mark.parametrize(
    ("before", "words", "after", "amount", "unit"),
    [
        ("Opened ", "about 1 hour ago", " by Ann", -1, Unit.HOUR),
        ("(", "Less than a minute ago", ")", -1, Unit.MINUTE),
        ("Logged in ", "3 days ago", "", -3, Unit.DAY),
        ("", "2\xa0weeks, 3\xa0days ago", "", -17, Unit.DAY),
        ("Ann · ", "3h ago", "", -3, Unit.HOUR),
        ("", "5m ago", "", -5, Unit.MINUTE),
        ("Due ", "in 3 days", ".", 3, Unit.DAY),
        ("", "just now", "", 0, Unit.MINUTE),
        ("Marie さんが", "約1時間前", "に追加", -1, Unit.HOUR),
        ("", "1年以上前", "に更新", -1, Unit.YEAR),
        ("Von Marie ", "vor etwa 1 Monat", " hinzugefügt", -1, Unit.MONTH),
        ("Ajouté ", "il y a moins d’une minute", "", -1, Unit.MINUTE),
        ("İpek, ", "BİR GÜN ÖNCE", "", -1, Unit.DAY),
        ("Анна, ", "час назад", "", -1, Unit.HOUR),
        ("", "قبل يومين", "", -2, Unit.DAY),
        ("", "۳ روز پیش", "", -3, Unit.DAY),
        ("", "siku 3 zilizopita", "", -3, Unit.DAY),
        ("", "vorgestern", "", -2, Unit.DAY),
    ],
)
def test_a_relative_time_is_found_whole(before, words, after, amount, unit):
    assert found(before + words + after) == [(words, amount, unit, None)]


@pytest.mark.parametrize(
    "text",
    [
        "Valid for 14 days",
        "It has been up for 40 days",
        "Elle tourne depuis 40 jours",
        "Die Garantie gilt 24 Monate",
        "稼働してから 40 日になります",
        "2025年前半",
        "vor dem ersten Tag",
        "Order now: 12 oz, version 1.2.3, at 10.1.12.2026, on 31/31/2026",
    ],
)
def test_what_is_no_time(text):
    assert found(text) == []


@pytest.mark.parametrize(
    ("words", "unit", "clock"),
    [
        ("2026-03-02", Unit.DATE, None),
        ("03/02/26 14:03", Unit.DATE, 843),
        ("02.03.2026, 14:03 Uhr", Unit.DATE, 843),
        ("2026年3月2日 14:03", Unit.DATE, 843),
        ("Mon Mar 2, 2026 2:03 pm", Unit.DATE, 843),
        ("2 de marzo de 2026", Unit.DATE, None),
        ("2nd of March", Unit.DAY_OF_YEAR, None),
        ("2 марта в 14:03", Unit.DAY_OF_YEAR, 843),
        ("Monday at 2:03 PM", Unit.WEEKDAY, 843),
    ],
)
def test_a_date_is_found_only_when_asked_for(words, unit, clock):
    assert found(f"Marie, {words}.") == [(words, (date(2026, 3, 2) - EPOCH).days, unit, clock)]
    assert find_times(words) == []


@pytest.mark.parametrize("locale", ["ar", "fi", "he", "hi", "ko", "pl", "th", "vi", "zh_Hant"])
def test_what_cldr_prints_is_read_back(locale):
    for unit in Unit.MINUTE, Unit.HOUR, Unit.DAY, Unit.MONTH:
        for amount in -11, -2, -1, 5:
            delta = timedelta(seconds=amount * SECONDS[unit])
            words = format_timedelta(
                delta, unit.name.lower(), threshold=1,
                add_direction=True, locale=locale,
            )  # fmt: skip
            if not (unit == Unit.DAY and amount == -11):  # which Babel gives in weeks
                assert [one[1:3] for one in found(words)] == [(amount, unit)], words


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [*("in", "3", "days", "ago", "today", "14:03", "May", "1/2/26", "Monday"), *" ,:İ²日前"]
        )
    )
)
def test_times_are_in_order_and_never_overlap(pieces):
    for text in "".join(pieces), " ".join(pieces):
        edges = [edge for one in find_times(text, TODAY) for edge in one[:2]]
        assert edges == sorted(edges) and all(edge <= len(text) for edge in edges)


@pytest.mark.slow
def test_the_table_of_words_is_as_its_sources_give_it():
    assert json.loads(TABLE.read_bytes()) == build()


def test_a_long_text_gives_dates_only_to_the_searches_that_ask_for_them():
    text = "Some words. " * 100 + "Posted 3 May 2026, edited 2 hours ago"
    searches = [find_times(text, today) for today in (TODAY, None, TODAY)]
    both = ["3 May 2026", "2 hours ago"]
    said = [[text[one.start : one.end] for one in times] for times in searches]
    assert said == [both, ["2 hours ago"], both]
