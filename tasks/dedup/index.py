"""The index over the pages of one batch. near.sql is the search over the store.

Two pages are candidates if they share a band, and their simhashes are close.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain

import numpy as np

from nightcrawl.tasks.dedup.bands import CROWD
from nightcrawl.tasks.dedup.figures import FIGURES_BYTES, disagree
from nightcrawl.tasks.web.similarity import SKETCH_BYTES, similarity

MAX_DISTANCE = 12  # unrelated pages come this close once in four million pairs


@dataclass(frozen=True, slots=True)
class Page:
    key: str
    url: str
    simhash: int
    sketch: bytes
    bands: list[int]
    figures: bytes
    canonical: str | None  # the key of another page
    endorsed: bool  # another page names it
    first_seen: int
    threshold: float  # the similarity that its site asks of a copy


class BandIndex:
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
        for band in page.bands:
            if len(crowd := self._buckets[band]) < CROWD:
                crowd.append(place)
        self._pages.append(page)

    def original_of(self, page: Page) -> Page | None:
        """The first page here that it is a copy of."""
        if not (places := set(chain(*filter(None, map(self._buckets.get, page.bands))))):
            return None
        hits, simhash = np.array(sorted(places)), np.uint64(page.simhash)
        near = hits[np.bitwise_count(self._simhashes[hits] ^ simhash) <= MAX_DISTANCE]
        differ = disagree(np.frombuffer(page.figures, dtype="<u2"), self._figures[near])
        near = near[~differ | (near == self._places.get(page.canonical, -1))]
        alike = similarity(np.frombuffer(page.sketch, dtype=np.uint8), self._sketches[near])
        confirmed = near[alike >= self._thresholds[near].clip(min=page.threshold)]
        return self._pages[int(confirmed[0])] if confirmed.size else None
