"""Tell an edit from a stamp: a value, such as a clock or a nonce, that is new on every request.

A stamp is never sent twice. So a value that may be one waits for the next visit, and makes a
version only if it is still there. Each value is stored as one integer: a hash of its place in the
page, a hash of the value, and flags.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import TypeAlias
from zlib import crc32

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
_FLAGS = _KIND | _RESTLESS


def stamp(place: str, value: str, kind: Kind) -> int:
    return _hash(place) >> 1 << 32 | _hash(value) & ~_FLAGS | kind


def values(stamps: Stamps) -> frozenset[int]:
    """Without their flags, which are no part of a version."""
    return frozenset(one & ~_FLAGS for one in stamps or ())


def follow(last: Stamps, now: Stamps) -> list[int]:
    """A visit's stamps, with a flag on those that differ from the last visit's."""
    places, kept = _by_place(last), values(last)
    return [
        one | _RESTLESS if one >> 32 in places and one & ~_FLAGS not in kept else one & ~_RESTLESS
        for one in now or ()
    ]


def judge(version: Stamps, last: Stamps, now: Stamps, *, lasting: bool | None) -> Difference:
    """How a capture's stamps differ from its version's, given those of the visit before.

    `lasting` says whether the server has sent these values twice. If it is None, `last` tells.
    """
    stored, before, seen = _by_place(version), _by_place(last), _by_place(now)
    found = Difference.NONE
    for place in {one >> 32 for one in values(version) ^ values(now)}:
        kind = (seen.get(place) or stored[place]) & _KIND
        previous = before.get(place, 0)
        repeated = (previous ^ seen.get(place, 0)) & ~_FLAGS == 0 if lasting is None else lasting
        if repeated or not (kind == Kind.LIKELY or (kind != Kind.EDIT and previous & _RESTLESS)):
            found = max(found, Difference.CHANGE if kind < Kind.QUIET else Difference.UNREPORTED)
    return found


def _by_place(stamps: Stamps) -> dict[int, int]:
    return {one >> 32: one for one in stamps or ()}


def _hash(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))
