"""An in-memory index that finds similar pages within a batch. near.sql searches the store.

Two pages are candidates if they share a band (see bands.py) and their simhashes are close.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain

import numpy as np

from nightcrawl.tasks.dedup.bands import MAX_BUCKET
from nightcrawl.tasks.dedup.copies import Text
from nightcrawl.tasks.web.text.similarity import SKETCH_BYTES, similarity

MAX_DISTANCE = 12  # bits between simhashes; one unrelated pair in four million is this close
_MAX_NEIGHBOURS = 8


@dataclass(frozen=True)
class Page(Text):
    url: str
    simhash: int
    sketch: bytes
    bands: list[int]
    canonical: str | None  # the key of the page that its canonical link names
    is_canonical_target: bool  # Another page's canonical link names it.
    is_refused: bool  # Its site now answers with a 4xx or a login page.
    first_seen: int
    threshold: float  # the least similarity for a copy, by its site's settings
    may_be_copy: bool  # false if its site has deduplicate = false


class BandIndex:
    """The pages that are kept as originals. Add them in order of preference."""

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
            if len(bucket := self._buckets[band]) < MAX_BUCKET:
                bucket.append(place)
        self._pages.append(page)

    def neighbours(self, page: Page) -> list[tuple[Page, float]]:
        """The indexed pages most similar to `page`, with their similarity, in order of addition."""
        if not (places := set(chain(*filter(None, map(self._buckets.get, page.bands))))):
            return []
        hits, simhash = np.array(sorted(places)), np.uint64(page.simhash)
        near = hits[np.bitwise_count(self._simhashes[hits] ^ simhash) <= MAX_DISTANCE]
        alike = similarity(np.frombuffer(page.sketch, dtype=np.uint8), self._sketches[near])
        enough = np.flatnonzero(alike >= self._thresholds[near].clip(min=page.threshold))
        closest = enough[np.argsort(-alike[enough], kind="stable")[:_MAX_NEIGHBOURS]]
        return [(self._pages[near[n]], float(alike[n])) for n in sorted(closest)]
