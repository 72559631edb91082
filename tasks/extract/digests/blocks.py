"""A block as it is stored: a hash of its place, a hash of its wording, and a flag."""

from collections.abc import Sequence
from zlib import crc32

REWORDED = 1  # the page once said something else at this place


def block_id(place: str, wording: str) -> int:
    return crc32(place.encode()) >> 1 << 32 | crc32(wording.encode(errors="replace")) & ~REWORDED


def place_of(block: int) -> int:
    return block >> 32


def succeed(before: Sequence[int] | None, now: Sequence[int] | None) -> list[int] | None:
    """The blocks of a page's new capture, flagged by those of its last."""
    had = {place_of(block): block for block in before or ()}
    flagged = []
    for block in now or ():
        last = had.get(place_of(block), block)
        flagged.append(last if last & ~REWORDED == block else block | REWORDED)
    return None if now is None else flagged
