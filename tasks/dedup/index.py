"""The index over the pages of one batch. near.sql is the search over the store.

Two pages are candidates if they share a band, and their simhashes are close.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain

import numpy as np

from nightcrawl.tasks.dedup.bands import CROWD
from nightcrawl.tasks.dedup.copies import Text
from nightcrawl.tasks.web.text.similarity import SKETCH_BYTES, similarity

MAX_DISTANCE = 12  # unrelated pages come this close once in four million pairs
_MAX_NEIGHBOURS = 8


@dataclass(frozen=True)
class Page(Text):
    url: str
    simhash: int
    sketch: bytes
    bands: list[int]
    canonical: str | None  # the key of another page
    endorsed: bool  # another page names it
    is_barred: bool
    first_seen: int
    threshold: float  # the similarity that its site asks of a copy
    may_be_copy: bool  # by its site's settings


class BandIndex:
    """Kept pages, added best first."""

    def __init__(self, capacity: int) -> None:
        self._thresholds = np.empty(capacity)
        self._simhashes = np.empty(capacity, dtype=np.uint64)
        self._sketches = np.empty((capacity, SKETCH_BYTES), dtype=np.uint8)
        self._buckets: defaultdict[int, list[int]] = defaultdict(list)
        self._pages: list[Page] = []

    def add(self, page: Page) -> None:
        place = len(self._pages)
        self._simhashes[place] = page.simhash
        self._sketches[place] = np.frombuffer(page.sketch, dtype=np.uint8)
        self._thresholds[place] = page.threshold
        for band in page.bands:
            if len(crowd := self._buckets[band]) < CROWD:
                crowd.append(place)
        self._pages.append(page)

    def neighbours(self, page: Page) -> list[tuple[Page, float]]:
        """The pages here that are most like it, best first, and how alike they are."""
        if not (places := set(chain(*filter(None, map(self._buckets.get, page.bands))))):
            return []
        hits, simhash = np.array(sorted(places)), np.uint64(page.simhash)
        near = hits[np.bitwise_count(self._simhashes[hits] ^ simhash) <= MAX_DISTANCE]
        alike = similarity(np.frombuffer(page.sketch, dtype=np.uint8), self._sketches[near])
        enough = np.flatnonzero(alike >= self._thresholds[near].clip(min=page.threshold))
        closest = enough[np.argsort(-alike[enough], kind="stable")[:_MAX_NEIGHBOURS]]
        return [(self._pages[near[n]], float(alike[n])) for n in sorted(closest)]
