"""Whether a page says anything that the pages before it did not.

A generated page differs from the last in what it echoes of its URL, in dates, and in a token or
two. With those set aside, a real page still has a new line of words, or many new figures.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import islice
from urllib.parse import unquote_plus
from zlib import crc32

from nightcrawl.tasks.web.dates import without_dates

MEMORY = 4096
_MAX_TEXT = 200_000
_MIN_FIGURES = 4  # a timer, a token and a counter are not yet a table
_PAGER_REACH = 10

_TOKEN = re.compile(r"[a-z0-9](?:[a-z0-9_+/-]|(?<=\d)[.,](?=\d))*|[^\W\x00-\x7f]+")
_DIGIT = re.compile(r"\d")
_UNSPEAKABLE = re.compile(r"[bcdfghj-np-tv-xz]{4}|[jqxz]|[a-z]{20}")


class Evidence(Enum):
    """What counts as new. The more freely URLs combine, the less a rearrangement means."""

    SERIAL = auto()  # a new line, or figures that differ from the last page's
    LINES = auto()  # a new line, or figures in lines not seen before
    WORDS = auto()  # a new word


@dataclass(slots=True)
class Memory:
    """Hashes of what a family of pages has said, the most recent last."""

    seen: dict[int, None] = field(default_factory=dict)
    last_figures: set[int] = field(default_factory=set)

    def learn(self, text: str, url: str, evidence: Evidence) -> bool:
        """Take in a page, and say whether any of it was new."""
        address = unquote_plus(url.partition("://")[2].partition("/")[2]).lower()
        echoes = {*re.findall(r"[^\W_]+", address), *_TOKEN.findall(address)}
        numbers = [int(number) for number in re.findall(r"\d{1,18}", address)[:8]]
        echoes.update(str(n + d) for n in numbers for d in range(-_PAGER_REACH, _PAGER_REACH + 1))

        said: list[int] = []
        figures: dict[int, str] = {}
        fresh: list[str] = []
        new_words = False
        for words, values in _records(text):
            own = words if echoes.isdisjoint(words) else [w for w in words if w not in echoes]
            if evidence is Evidence.WORDS:
                hashes = [_hash([word]) for word in own]
                new_words |= any(value not in self.seen for value in hashes)
            else:
                # "Red shirt" is no news under ?colour=red, whichever form was seen before.
                hashes = [_hash(words)] if own is words else [_hash(words), _hash(own)]
                new_words = new_words or (bool(own) and self.seen.keys().isdisjoint(hashes))
            said += hashes
            if values and evidence is Evidence.SERIAL:
                for place, value in enumerate(values):
                    figures[_hash([*own[:4], str(place), value])] = value
            elif values and evidence is Evidence.LINES:
                said.append(_hash(words + values))
                if said[-1] not in self.seen:
                    fresh += values

        if evidence is Evidence.SERIAL:
            said.append(_hash(sorted(figures.values())))
            if said[-1] not in self.seen:
                fresh = [value for key, value in figures.items() if key not in self.last_figures]
            self.last_figures = set(islice(figures, MEMORY // 8))
        self._remember(said)
        return new_words or _is_table(fresh, echoes)

    def _remember(self, hashes: list[int]) -> None:
        for value in hashes:
            self.seen.pop(value, None)
            self.seen[value] = None
        for value in list(islice(self.seen, max(0, len(self.seen) - MEMORY))):
            del self.seen[value]


def _hash(tokens: Iterable[str]) -> int:
    return crc32(" ".join(tokens).encode(errors="replace"))


def _records(text: str) -> list[tuple[list[str], list[str]]]:
    """Each line's words and figures. A line of figures alone belongs to the line above."""
    records: list[tuple[list[str], list[str]]] = []
    for line in without_dates(text[:_MAX_TEXT].lower()).splitlines():
        words: list[str] = []
        values: list[str] = []
        for token in _TOKEN.findall(line):
            if not token.isalpha() and _DIGIT.search(token):
                values.append(token)
            elif len(token) < 8 or not _UNSPEAKABLE.search(token):
                words.append(token)
        if words or not records:
            records.append((words, values))
        else:
            records[-1][1].extend(values)
    return records


def _is_table(values: list[str], echoes: set[str]) -> bool:
    """Whether the figures are data: enough of them, and not the days of a month."""
    if len(set(values) - echoes) < _MIN_FIGURES:
        return False
    expected = 0
    for index, value in enumerate(values):
        before = values[max(0, index - 2) : index]
        is_day = len(value) <= 2 and value.isdecimal() and int(value) <= 31
        counts_on = is_day and (f"{int(value) - 1}" in before or f"{int(value) - 1:02}" in before)
        expected += counts_on or value in before
    return expected < 0.7 * len(values)
