"""Whether a page says anything that its host's earlier pages did not.

A generated page differs from others only in words from its URL, in dates, and in a token or two.
Without those, a real page still has a phrase, a figure or a picture of its own.
"""

import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote_plus
from zlib import crc32

import numpy as np

from nightcrawl.tasks.web.text.dates import without_dates
from nightcrawl.tasks.web.urls.normalize import origin_of

_CAPACITY = 16_384  # hashes, of four bytes each
_MAX_TEXT = 100_000
_TABLE = 4  # so many new figures are surely data; fewer may be a timer and a counter
_PAGER_REACH = 10
_KEY_PHRASES, _SHORT = 12, 20  # phrases; bytes
_DAYS = frozenset(map(str, range(1, 29)))
_GRID = 56  # the most numbers in a month's grid, with those of its weeks

_WORD = r"[^\d\x00-@\[-`{-\xbf\u2000-\u206f\u3000-\u303f\uff01-\uff1f]+"  # no digit or mark
_PHRASE = re.compile(f"{_WORD}(?: {_WORD})*")
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
_NO_DATA = re.compile(r"(?:19|20)\d\d|.*\d{9}.*")  # years and timestamps
_TIMER = re.compile(r"\d[\d.,]{0,24} ?(?:m?s|se[ck]\w*|秒)\b")
_LONG_WORD = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9_+-]{7,}")
_RANDOM = re.compile(
    r"[a-z][A-Z]+[a-z]{1,2}[A-Z]|(?i:\d[a-z]+\d+[a-z]|[a-z]\d+[a-z]+\d"
    r"|[bcdfghj-np-tv-xz]{4}|[jqxz][^aeiou]|[^aeiou][jqx])"
)


class Novelty(Enum):
    NEW = auto()
    DETAIL = auto()  # it differs in a few figures or pictures
    REARRANGED = auto()  # another choice of known phrases, as in a filtered list
    SAME = auto()


class Content(NamedTuple):
    novelty: Novelty
    hashes: frozenset[int]  # of its phrases, figures and pictures
    key_phrases: tuple[int, ...]  # hashes of its longest new phrases; a copy has them all
    amounts: int  # a digest of its figures that are not whole numbers


class SeenContent:
    """Hashes of the content of a host's pages. The least recently seen are forgotten."""

    def __init__(self, state: bytes = b"") -> None:
        self._hashes = np.frombuffer(state, "<u4")

    def dump(self) -> bytes:
        return self._hashes.tobytes()

    def learn(
        self, url: str, title: str, text: str, pictures: list[str], *, in_series: bool
    ) -> Content:
        """With `in_series`, a new combination of known whole numbers counts as a new detail."""
        address = unquote_plus(url[len(origin_of(url)) :]).lower()
        url_words = set(" ".join(_PHRASE.findall(address)).split())
        text = _without_noise(text)
        # A title is new even if a list has shown it as a link.
        titles = [f"<title> {phrase}" for phrase in _PHRASE.findall(_without_noise(title))]
        phrases = {checksum(one): one for one in (*titles, *_PHRASE.findall(text))}
        # "Red shirts" is not new under ?colour=red, if "shirts" has been seen.
        bare = {code: _without_url_words(one, code, url_words) for code, one in phrases.items()}
        found = _FIGURE.findall(text)
        figures = {checksum(one): one for one in _data_among(found, address)}
        counted = {
            code: checksum(f"{int(one) - 1}") for code, one in figures.items() if one.isdecimal()
        }
        shown = set(map(checksum, pictures))
        wording = _digest(filter(None, bare.values()))
        amounts = _digest(figures.keys() - counted.keys())
        # Also with the figures near a number in the URL, since those may be part of the template.
        numbers = {_digest(figures), _digest(map(checksum, found))} if in_series else {amounts}

        hashes = {*phrases, *bare.values(), *figures, *shown, *numbers}
        asked = np.fromiter({*hashes, *counted.values(), wording}, "<u4")
        is_asked = np.isin(self._hashes, asked)
        known = {0, *self._hashes[is_asked].tolist()}
        own = [code for code in phrases if code not in known and bare[code] not in known]
        fresh = figures.keys() - known
        is_counter = len(fresh) == 1 and counted.get(min(fresh)) in known
        if own or len(fresh) >= _TABLE:
            novelty = Novelty.NEW
        elif fresh - counted.keys() or shown - known:
            novelty = Novelty.DETAIL
        elif wording not in known:
            novelty = Novelty.REARRANGED
        else:
            novelty = Novelty.SAME if numbers & known or is_counter else Novelty.DETAIL

        kept = hashes | known.intersection(counted.values())
        if novelty is not Novelty.REARRANGED:
            kept.add(wording)
        self._hashes = np.append(self._hashes[~is_asked], np.fromiter(kept, "<u4"))[-_CAPACITY:]
        return Content(
            novelty, frozenset(hashes), _key_phrases([phrases[code] for code in own]), amounts
        )


def _key_phrases(own: list[str]) -> tuple[int, ...]:
    """Hashes of the longest phrases, if long enough. A title or short phrase may be boilerplate."""
    long = [one for one in own if len(one.encode()) >= _SHORT and not one.startswith("<")]
    long = sorted(long, key=len)[-_KEY_PHRASES:]
    return tuple(map(checksum, long)) if len("".join(long).encode()) >= 3 * _SHORT else ()


def checksum(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def short_hash(text: str | None) -> str:
    """A short name for a URL or a value, to store in its place."""
    return f"{checksum(text or ''):x}"


def _digest(hashes: Iterable[int]) -> int:
    """A digest that does not depend on the order. It is 0 for no hashes."""
    return sum(code * code >> 8 for code in set(hashes)) % 2**32


def _without_noise(text: str) -> str:
    text = _LONG_WORD.sub(lambda word: _unless_random(word[0]), text[:_MAX_TEXT])
    return _TIMER.sub(" ", without_dates(text.lower()))


@lru_cache(maxsize=4096)
def _unless_random(word: str) -> str:
    return "." if _RANDOM.search(word) else word


def _without_url_words(phrase: str, code: int, url_words: set[str]) -> int:
    """The checksum of the phrase without the URL's words, or 0 if nothing is left."""
    words = phrase.split()
    if url_words.isdisjoint(words):
        return code
    return checksum(" ".join(word for word in words if word not in url_words))


def _data_among(found: list[str], address: str) -> set[str]:
    """The figures, without page numbers (near a number in the URL) and a calendar's days."""
    small = [one for one in found if len(one) <= 2]
    is_grid = len(small) <= _GRID and {one.lstrip("0") for one in small} >= _DAYS
    figures = set(found).difference(small if is_grid else ())
    for number in re.findall(r"\d{1,18}", address)[:8]:
        near = range(int(number) - _PAGER_REACH, int(number) + _PAGER_REACH + 1)
        figures -= {number, *map(str, near)}
    return {one for one in figures if not _NO_DATA.fullmatch(one)}
