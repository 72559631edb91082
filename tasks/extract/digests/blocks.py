"""Pack a block that may be boilerplate into one integer, for the column `blocks`.

The integer holds a hash of the block's place in the markup, a hash of its text, and one flag.
"""

from collections.abc import Sequence
from zlib import crc32

REWORDED = 1  # the flag: an earlier capture of this page had other text at this place


def block_id(place: str, wording: str) -> int:
    return crc32(place.encode()) >> 1 << 32 | crc32(wording.encode(errors="replace")) & ~REWORDED


def place_of(block: int) -> int:
    return block >> 32


def flag_reworded(before: Sequence[int] | None, now: Sequence[int] | None) -> list[int] | None:
    """The blocks of a new capture, with REWORDED set where the page's text has ever differed."""
    had = {place_of(block): block for block in before or ()}
    flagged = []
    for block in now or ():
        last = had.get(place_of(block), block)
        flagged.append(last if last & ~REWORDED == block else block | REWORDED)
    return None if now is None else flagged
