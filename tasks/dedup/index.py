"""The block index over the pages of one batch. near.sql is the same search over the store.

A simhash is cut into four 16-bit blocks. Two pages are candidates if some block differs by at
most one bit, which is so for every pair within 7 bits and for most within 10.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain

import numpy as np

from nightcrawl.tasks.dedup.figures import FIGURES_BYTES, disagree
from nightcrawl.tasks.dedup.fingerprint import SKETCH_BYTES, similarity

MAX_DISTANCE = 12  # unrelated pages come this close once in four million pairs
_FLIPS = (0, *(1 << bit for bit in range(16)))


@dataclass(frozen=True, slots=True)
class Page:
    key: str
    url: str
    simhash: int
    sketch: bytes
    figures: bytes
    canonical: str | None  # the key of another page
    endorsed: bool  # another page names it
    first_seen: int
    threshold: float  # the similarity that its site asks of a copy


class BlockIndex:
    """Kept pages, added best first."""

    def __init__(self, capacity: int) -> None:
        self._thresholds = np.empty(capacity)
        self._figures = np.empty((capacity, FIGURES_BYTES // 2), dtype=np.uint16)
        self._simhashes = np.empty(capacity, dtype=np.uint64)
        self._sketches = np.empty((capacity, SKETCH_BYTES), dtype=np.uint8)
        self._buckets: defaultdict[int, list[int]] = defaultdict(list)
        self._pages: list[Page] = []
        self._places: dict[str | None, int] = {}

    def add(self, page: Page) -> None:
        place = len(self._pages)
        self._simhashes[place] = page.simhash
        self._sketches[place] = np.frombuffer(page.sketch, dtype=np.uint8)
        self._figures[place] = np.frombuffer(page.figures, dtype="<u2")
        self._thresholds[place] = page.threshold
        self._places[page.key] = place
        for block in _blocks(page.simhash):
            self._buckets[block].append(place)
        self._pages.append(page)

    def original_of(self, page: Page) -> Page | None:
        """The first page here that it is a copy of."""
        if not self._pages:
            return None
        simhash = page.simhash
        probes = [block ^ flip for block in _blocks(simhash) for flip in _FLIPS]
        hits = np.fromiter(chain(*filter(None, map(self._buckets.get, probes))), dtype=np.intp)
        near = hits[np.bitwise_count(self._simhashes[hits] ^ np.uint64(simhash)) <= MAX_DISTANCE]
        if not near.size:
            return None
        near = np.flatnonzero(np.bincount(near))  # once each, in order
        differ = disagree(np.frombuffer(page.figures, dtype="<u2"), self._figures[near])
        near = near[~differ | (near == self._places.get(page.canonical, -1))]
        alike = similarity(np.frombuffer(page.sketch, dtype=np.uint8), self._sketches[near])
        confirmed = near[alike >= self._thresholds[near].clip(min=page.threshold)]
        return self._pages[int(confirmed[0])] if confirmed.size else None


def _blocks(simhash: int) -> list[int]:
    """Each block's bits, tagged with its position."""
    return [position << 16 | simhash >> 16 * position & 0xFFFF for position in range(4)]
