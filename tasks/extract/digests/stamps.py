"""Tell an edit from a stamp: a value, such as a clock or a nonce, that is new on every request.

A stamp is never sent twice. So a value that may be one waits for the next visit, and makes a
version only if it is still there. Each value is stored as one integer: a hash of its place in the
page, a hash of the value, and flags.

The times that a page tells, such as "3 days ago", follow in the same list as negative integers. New
words for one are an edit unless the time that has passed since the version's capture explains them.
"""

from collections.abc import Sequence
from datetime import datetime
from enum import IntEnum
from typing import TypeAlias
from zlib import crc32

from nightcrawl.tasks.web.text.times.ageing import Told, has_aged
from nightcrawl.tasks.web.text.times.find import Time
from nightcrawl.tasks.web.text.times.words import Unit

Stamps: TypeAlias = Sequence[int] | None


class Kind(IntEnum):
    EDIT = 0  # a new value is a change
    DOUBTFUL = 1  # the same, but it waits if the place had a new value at the last visit too
    QUIET = 2  # as DOUBTFUL, but its version is not reported as a change
    LIKELY = 3  # it looks like a stamp, so it always waits, and is not reported


class Difference(IntEnum):
    NONE = 0
    UNREPORTED = 1  # a new version, with no row in the view `changes`
    CHANGE = 2


_KIND = 0b011
_RESTLESS = 0b100  # it differed from the value at the visit before
_OF_TIME = 0b1000  # it goes with a time that the page tells, and may change when that one ages
_FLAGS = _KIND | _RESTLESS | _OF_TIME
# A time's 63 bits are a hash of its words (28), its amount (20), its clock (11) and its unit (4).
_WORDS, _AMOUNT, _CLOCK = 35, 15, 4  # where each starts
_MAX_AMOUNT = 2**19 - 1
_NO_CLOCK = 2**11 - 1


def stamp(place: str, value: str, kind: Kind, *, of_time: bool = False) -> int:
    return _hash(place) >> 1 << 32 | _hash(value) & ~_FLAGS | kind | _OF_TIME * of_time


def of_times(times: Sequence[tuple[str, Time]], captured: datetime) -> list[int]:
    """When the page was captured, and then each of its times, which are given with their words."""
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
    """Without their flags and the time of capture, which are no part of a version."""
    return _values(stamps) | {~words for words, _ in _times(stamps)}


def follow(last: Stamps, now: Stamps) -> list[int]:
    """A visit's stamps, with a flag on those that differ from the last visit's."""
    places, kept = _by_place(last), _values(last)

    def flagged(one: int) -> int:
        moved = one >> 32 in places and one & ~_FLAGS not in kept
        return one | _RESTLESS if moved else one & ~_RESTLESS

    return [one if one < 0 else flagged(one) for one in now or ()]


def judge(version: Stamps, last: Stamps, now: Stamps, *, lasting: bool | None) -> Difference:
    """How a capture's stamps differ from its version's, given those of the visit before.

    `lasting` says whether the server has sent these values twice. If it is None, `last` tells.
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
        if repeated or not (kind == Kind.LIKELY or (kind != Kind.EDIT and previous & _RESTLESS)):
            found = max(found, Difference.CHANGE if kind < Kind.QUIET else Difference.UNREPORTED)
    return found


def _by_place(stamps: Stamps) -> dict[int, int]:
    return {one >> 32: one for one in stamps or () if one >= 0}


def _values(stamps: Stamps) -> frozenset[int]:
    return frozenset(one & ~_FLAGS for one in stamps or () if one >= 0)


def _times(stamps: Stamps) -> list[tuple[int, Told]]:
    """The hash of each one's words, and what they mean."""
    captured, *packed = [~one for one in stamps or () if one < 0] or [0]
    times = []
    for one in packed:
        amount, clock = (one >> _AMOUNT) % 2**20 - _MAX_AMOUNT, (one >> _CLOCK) % 2**11
        told = Told(amount, Unit(one % 2**_CLOCK), None if clock == _NO_CLOCK else clock, captured)
        times.append((one >> _WORDS, told))
    return times


def _hash(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))
