"""The rule: going from best to worst, a page is kept unless it is a copy of a page already kept.

The outcome depends only on the set of pages. Every copy resembles its own kept page, so a chain
of small differences can never hide a page behind one that is unlike it.
"""

import re
from collections.abc import Collection, Iterable

import numpy as np

from nightcrawl.tasks.dedup.bands import BANDS
from nightcrawl.tasks.dedup.index import BandIndex, Page
from nightcrawl.tasks.dedup.settings import DedupSettings


def find_copies(
    in_question: Collection[Page], kept_before: Collection[Page], settings: DedupSettings
) -> dict[str, Page]:
    """Map the key of each copy to the page kept in its place.

    Pages in `kept_before` are known not to be copies of each other. They are compared only with
    pages in question, and only kept pages are indexed, so a cluster of any size costs linear time.
    """
    settled = {page.key for page in kept_before}
    pages = _sharing_a_band([*in_question, *kept_before])
    kept, newly_kept = BandIndex(len(pages)), BandIndex(len(in_question))
    copies = {}
    for page in _best_first(pages, settings):
        if original := (newly_kept if page.key in settled else kept).original_of(page):
            copies[page.key] = original
            continue
        kept.add(page)
        if page.key not in settled:
            newly_kept.add(page)
    return copies


def _sharing_a_band(pages: list[Page]) -> list[Page]:
    """Most pages share none, and need no place in an index."""
    bands = np.array([page.bands for page in pages], dtype=np.uint32).reshape(-1, BANDS)
    _, place, count = np.unique(bands, return_inverse=True, return_counts=True)
    shared = np.flatnonzero((count[place] > 1).reshape(bands.shape).any(axis=1))
    return [pages[number] for number in shared]


def _best_first(pages: Iterable[Page], settings: DedupSettings) -> list[Page]:
    patterns = [re.compile(pattern) for pattern in settings.prefer]

    def rank(page: Page) -> tuple[object, ...]:
        matches = (place for place, pattern in enumerate(patterns) if pattern.search(page.url))
        preference = next(matches, len(patterns))
        defers = page.canonical is not None
        return preference, defers, not page.endorsed, page.first_seen, page.url, page.key

    return sorted(pages, key=rank)
