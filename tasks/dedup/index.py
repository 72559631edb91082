"""The block index over the pages of one batch. near.sql is the same search over the store.

A simhash is cut into four 16-bit blocks. Two pages are candidates if some block differs by at
most one bit, which is so for every pair within 7 bits and for most within 10.
"""

from collections import defaultdict
from itertools import chain

import numpy as np

from nightcrawl.tasks.dedup.fingerprint import SKETCH_BYTES, similarity

MAX_DISTANCE = 12  # unrelated pages come this close once in four million pairs
_FLIPS = (0, *(1 << bit for bit in range(16)))


class BlockIndex:
    """Numbers pages in the order they are added, and finds the first that a text is a copy of."""

    def __init__(self, capacity: int, threshold: float) -> None:
        self._threshold = threshold
        self._simhashes = np.empty(capacity, dtype=np.uint64)
        self._sketches = np.empty((capacity, SKETCH_BYTES), dtype=np.uint8)
        self._buckets: defaultdict[int, list[int]] = defaultdict(list)
        self._size = 0

    def add(self, simhash: int, sketch: bytes) -> None:
        self._simhashes[self._size] = simhash
        self._sketches[self._size] = np.frombuffer(sketch, dtype=np.uint8)
        for block in _blocks(simhash):
            self._buckets[block].append(self._size)
        self._size += 1

    def first_match(self, simhash: int, sketch: bytes) -> int | None:
        if not self._size:
            return None
        probes = [block ^ flip for block in _blocks(simhash) for flip in _FLIPS]
        hits = np.fromiter(chain(*filter(None, map(self._buckets.get, probes))), dtype=np.intp)
        near = hits[np.bitwise_count(self._simhashes[hits] ^ np.uint64(simhash)) <= MAX_DISTANCE]
        if not near.size:
            return None
        near = np.flatnonzero(np.bincount(near))  # once each, in order
        alike = similarity(np.frombuffer(sketch, dtype=np.uint8), self._sketches[near])
        confirmed = near[alike >= self._threshold]
        return int(confirmed[0]) if confirmed.size else None


def _blocks(simhash: int) -> list[int]:
    """Each block's bits, tagged with its position."""
    return [position << 16 | simhash >> 16 * position & 0xFFFF for position in range(4)]
