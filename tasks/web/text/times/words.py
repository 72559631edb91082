"""The words in which languages tell the time, and how a text is split to look them up.

`words.json` is CLDR's data with some informal words. `python -m tests.time_words.build` writes it.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

TABLE = Path(__file__).with_suffix(".json")
_SIGNS = r"!-/:-@\[-`{-~«»·،؛।\u2010-\u2027\u3001-\u3004\u3008-\u3011（），：\0"
# Ranges are matched faster than \s and \d.
_SPACE = r"\t-\r \x85\xa0\u2000-\u200b\u200e\u200f\u2028-\u202f\u205f\u3000"
_DIGITS = "0-9٠-٩۰-۹०-९০-৯๐-๙၀-၉０-９"


class Unit(IntEnum):
    SECOND = 0
    MINUTE = 1
    HOUR = 2
    DAY = 3
    WEEK = 4
    MONTH = 5
    YEAR = 6
    # Ways to name a day by the calendar, from the least complete.
    WEEKDAY = 7
    DAY_OF_YEAR = 8
    DATE = 9


SECONDS = (1, 60, 3600, 86400, 604800, 2629800, 31557600)  # in each unit up to a year


class Match(NamedTuple):
    edge: int  # the phrase's other end, as an index of tokens
    values: Sequence[int]
    languages: int  # a bit for each language in which the phrase has these values


class Phrases:
    """Phrases of one role. Each is its tokens with spaces between, and has one or more meanings."""

    def __init__(self, meanings: Mapping[str, Sequence[str]]) -> None:
        self.meanings = meanings
        self.first: dict[str, int] = {}  # the longest phrase that starts with each token
        self.last: dict[str, int] = {}
        for phrase in meanings:
            tokens = phrase.split(" ")
            for longest, token in (self.first, tokens[0]), (self.last, tokens[-1]):
                longest[token] = max(len(tokens), longest.get(token, 0))

    def starting(self, tokens: Sequence[str], start: int, languages: int = -1) -> Iterator[Match]:
        """The longest first."""
        if start < len(tokens):
            for end in range(min(start + self.first.get(tokens[start], 0), len(tokens)), start, -1):
                yield from self.matches(" ".join(tokens[start:end]), end, languages)

    def ending(self, tokens: Sequence[str], end: int, languages: int = -1) -> Iterator[Match]:
        if end > 0:
            for start in range(max(end - self.last.get(tokens[end - 1], 0), 0), end):
                yield from self.matches(" ".join(tokens[start:end]), start, languages)

    def matches(self, phrase: str, edge: int, languages: int) -> Iterator[Match]:
        for meaning in self.meanings.get(phrase, ()):
            values, own = _read(meaning)
            if own & languages:
                yield Match(edge, values, own & languages)


class Words:
    def __init__(self) -> None:
        table = json.loads(TABLE.read_bytes())
        self.token = token_pattern(table["unspaced"])
        self.units = Phrases(table["units"])  # "days": a unit
        self.leading_units = Phrases(table["leading_units"])  # the same, ahead of the number
        self.spans = Phrases(table["spans"])  # "يومين": a count and a unit
        self.numbers = Phrases(table["numbers"])  # "a", "a few": a count
        self.hedges = Phrases(table["hedges"])  # "about", "less than"
        self.joiners = Phrases(table["joiners"])  # "and", "at"
        self.prefixes = Phrases(table["prefixes"])  # "il y a"
        self.suffixes = Phrases(table["suffixes"])  # "ago"
        self.frames = Phrases(table["frames"])  # "prefix…suffix": -1 for the past, 1 for the future
        self.idioms = Phrases(table["idioms"])  # "yesterday": a signed count and a unit
        self.months = Phrases(table["months"])  # 1 to 12
        self.weekdays = Phrases(table["weekdays"])  # 0 for Monday


words = cache(Words)


def token_pattern(unspaced: str) -> re.Pattern[str]:
    """A token is a number, a word, a sign, or one of the characters `unspaced`.

    These belong to scripts that put no space around a word.
    """
    return re.compile(rf"([^{_SPACE}{_DIGITS}{_SIGNS}{unspaced}]+|[{_DIGITS}]+|[^{_SPACE}])")


def folded(text: str) -> str:
    """In lower case, and of the same length."""
    return text.replace("İ", "i").replace("’", "'").lower()


@cache
def _read(meaning: str) -> tuple[tuple[int, ...], int]:
    """A meaning is its values, and then its languages in hexadecimal."""
    *values, languages = meaning.split()
    return tuple(map(int, values)), int(languages, 16)
