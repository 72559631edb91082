"""The figures of a text, which can set it apart from one that is otherwise the same.

Two texts disagree if they put different figures between the same words. A figure that only one of
them has is no disagreement, and neither is a date, a time of day or a visitor count.
"""

import re
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from nightcrawl.tasks.web.dates import without_dates

_BINS = 32
FIGURES_BYTES = 4 * _BINS
NO_FIGURES = bytes(FIGURES_BYTES)
_REACH = 12  # characters on each side
# A pattern that opens with what it must find, and only then looks behind, is searched faster.
_NUMBER = re.compile(r"(\d(?<![\da-z_]\d)\d*(?:[.,]\d+)*)(?![a-z]*\d)")
_LETTERS = re.compile(r"[^\W\d_]+")
# The words around a passing figure, for which \0 stands.
_PASSING_AFTER = re.compile(
    r"(?:views?|visit(?:or)?s?|hits|comments?|likes|shares|©|copyright|generated in|조회수?"
    r"|viewed|accessed|read|visitor number|session|request|id)\W*\0"
)
_PASSING_BEFORE = re.compile(
    r"\0\W*(?:views|visit(?:or)?s|hits|comments?|likes|shares|\w+ ago|(?:users? )?online)\b"
)
# Those that go with the name of a month. `without_dates` takes only the name.
_MONTH = (
    r"(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)(?:[a-z]*(?:uary|ch|il|ust|ber)|[eyt])?\b"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_WRITTEN_DATE = re.compile(rf"\b(?:{_DAY} {_MONTH}|{_MONTH}\.? {_DAY}|{_MONTH}),? \d{{4}}\b")
_YEAR = re.compile(r" \d{4}")
_DIGIT = re.compile(r"\d")


def figures_of(text: str) -> bytes:
    """For each of some bins, a digest of the wordings that fall in it and one of their figures."""
    wordings, values = [0] * _BINS, [0] * _BINS
    for line in filter(_DIGIT.search, text.lower().splitlines()):
        rest = without_dates(_WRITTEN_DATE.sub(" ", line) if _YEAR.search(line) else line)
        parts = _NUMBER.split(rest)
        for before, number, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            around = f"{before[-2 * _REACH :]}\0{after[: 2 * _REACH]}"
            if (
                len(number) > _REACH
                or _PASSING_AFTER.search(around)
                or _PASSING_BEFORE.search(around)
            ):
                continue
            words = _LETTERS.findall(before[-_REACH:])[-1:] + _LETTERS.findall(after[:_REACH])[:1]
            wording = crc32(" ".join(words).encode(), 1)
            wordings[wording % _BINS] += wording >> 16 | 1
            values[wording % _BINS] += crc32(number.encode(), wording) * 0x9E3779B1 >> 24
    return (np.array([wordings, values], dtype=np.uint64) & 0xFFFF).astype("<u2").tobytes()


def disagree(figures: NDArray[np.uint16], others: NDArray[np.uint16]) -> NDArray[np.bool_]:
    """For each row of `others`."""
    same = others == figures
    return np.asarray((same[:, :_BINS] & ~same[:, _BINS:]).any(axis=1))
