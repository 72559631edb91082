"""Distinguish an edit from a stamp: a value, such as a nonce, that is new on every request.

A server never sends the same stamp twice. So a possible stamp creates a version only if the next
visit finds the same value. Each value is stored as one integer: a hash of its place in the page, a
hash of the value, and flags.

The times that a page displays, such as "3 days ago", follow in the same list as negative integers.
If such a time changes, that is an edit unless the time since the version's capture explains it.
"""

from collections.abc import Sequence
from datetime import datetime
from enum import IntEnum
from typing import TypeAlias
from zlib import crc32

from nightcrawl.tasks.web.text.times.ageing import CapturedTime, has_aged
from nightcrawl.tasks.web.text.times.find import Time
from nightcrawl.tasks.web.text.times.words import Unit

Stamps: TypeAlias = Sequence[int] | None


class Kind(IntEnum):
    EDIT = 0  # a new value is a change at once
    DOUBTFUL = 1  # as EDIT, but if the last visit found a new value too, it must be seen twice
    QUIET = 2  # as DOUBTFUL, but its version is not reported as a change
    LIKELY = 3  # looks like a stamp: makes a version only if seen twice, and is never reported


class Difference(IntEnum):
    NONE = 0
    UNREPORTED = 1  # a new version, with no row in the view `changes`
    CHANGE = 2


_KIND = 0b011
_JUST_CHANGED = 0b100  # the value differed from that of the visit before
_OF_TIME = 0b1000  # the value belongs to a displayed time, and may change as that time ages
_FLAGS = _KIND | _JUST_CHANGED | _OF_TIME
# A time's 63 bits are a hash of its words (28), its amount (20), its clock (11) and its unit (4).
_WORDS, _AMOUNT, _CLOCK = 35, 15, 4  # the bit at which each field starts
_MAX_AMOUNT = 2**19 - 1
_NO_CLOCK = 2**11 - 1


def stamp(place: str, value: str, kind: Kind, *, of_time: bool = False) -> int:
    return _hash(place) >> 1 << 32 | _hash(value) & ~_FLAGS | kind | _OF_TIME * of_time


def of_times(times: Sequence[tuple[str, Time]], captured: datetime) -> list[int]:
    """Pack the capture time, then each displayed time with its words, as negative integers."""
    packed = [
        _hash(f"{number} {words}") >> 4 << _WORDS
        | max(-_MAX_AMOUNT, min(time.amount, _MAX_AMOUNT)) + _MAX_AMOUNT << _AMOUNT
        | (_NO_CLOCK if time.clock is None else time.clock) << _CLOCK
        | time.unit
        for number, (words, time) in enumerate(times)
    ]
    # Dates alone need no time of capture, so their stamps stay the same from visit to visit.
    is_relative = any(time.unit <= Unit.YEAR for _, time in times)
    seconds = max(int(captured.timestamp()), 0) * is_relative
    return [~one for one in (seconds, *packed)] if packed else []


def has_times(stamps: Stamps) -> bool:
    return any(one < 0 for one in stamps or ())


def values(stamps: Stamps) -> frozenset[int]:
    """The stamps without flags and capture time, which do not distinguish two versions."""
    return _values(stamps) | {~words for words, _ in _times(stamps)}


def follow(last: Stamps, now: Stamps) -> list[int]:
    """Return this visit's stamps, with a flag on each one that differs from the last visit's."""
    places, kept = _by_place(last), _values(last)

    def flagged(one: int) -> int:
        moved = one >> 32 in places and one & ~_FLAGS not in kept
        return one | _JUST_CHANGED if moved else one & ~_JUST_CHANGED

    return [one if one < 0 else flagged(one) for one in now or ()]


def judge(version: Stamps, last: Stamps, now: Stamps, *, lasting: bool | None) -> Difference:
    """Compare this visit's stamps (`now`) with those of the page's current `version`.

    `lasting` says whether the server has sent these values twice. If it is None, that is decided
    for each value from `last`, the stamps of the previous visit.
    """
    old, new = _times(version), _times(now)
    reworded = [(was, to) for (a, was), (b, to) in zip(old, new, strict=False) if a != b]
    if len(old) != len(new) or not all(has_aged(was, to) for was, to in reworded):
        return Difference.CHANGE
    stored, before, seen = _by_place(version), _by_place(last), _by_place(now)
    found = Difference.NONE
    for place in {one >> 32 for one in _values(version) ^ _values(now)}:
        if reworded and (seen.get(place, 0) | stored.get(place, 0)) & _OF_TIME:
            continue
        kind = (seen.get(place) or stored[place]) & _KIND
        previous = before.get(place, 0)
        repeated = (previous ^ seen.get(place, 0)) & ~_FLAGS == 0 if lasting is None else lasting
        must_wait = kind == Kind.LIKELY or (kind != Kind.EDIT and previous & _JUST_CHANGED)
        if repeated or not must_wait:
            found = max(found, Difference.CHANGE if kind < Kind.QUIET else Difference.UNREPORTED)
    return found


def _by_place(stamps: Stamps) -> dict[int, int]:
    return {one >> 32: one for one in stamps or () if one >= 0}


def _values(stamps: Stamps) -> frozenset[int]:
    return frozenset(one & ~_FLAGS for one in stamps or () if one >= 0)


def _times(stamps: Stamps) -> list[tuple[int, CapturedTime]]:
    """Unpack each displayed time: the hash of its words, and its value."""
    captured, *packed = [~one for one in stamps or () if one < 0] or [0]
    times = []
    for one in packed:
        amount, clock = (one >> _AMOUNT) % 2**20 - _MAX_AMOUNT, (one >> _CLOCK) % 2**11
        told = CapturedTime(
            amount, Unit(one % 2**_CLOCK), None if clock == _NO_CLOCK else clock, captured
        )
        times.append((one >> _WORDS, told))
    return times


def _hash(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))
