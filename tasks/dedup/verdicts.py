"""Choose the originals: in order of preference, keep each page unless it copies a kept one.

The result depends only on the set of pages, not on their order. Each copy is checked directly
against its original, so a chain of small differences can never hide a page behind a dissimilar one.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from nightcrawl.tasks.dedup.bands import BANDS
from nightcrawl.tasks.dedup.copies import is_copy
from nightcrawl.tasks.dedup.index import MAX_DISTANCE, BandIndex, Page
from nightcrawl.tasks.dedup.settings import DedupSettings

# Prefer the URL of a thread's page to the URL of one post, which shows the same text.
_PAGER = re.compile(r"[?&](?:paged?|start|offset)=")


@dataclass(frozen=True)
class Verdicts:
    originals: dict[str, Page] = field(default_factory=dict)  # by the key of each copy
    neighbours: dict[str, tuple[float, str, str]] = field(default_factory=dict)

    def note(self, key: str, similarity: float, url: str, its_key: str) -> None:
        """Record a page's neighbour if it is the closest so far. In a tie, the lesser URL wins."""
        closest, first, _ = self.neighbours.get(key, (0, "", ""))
        if (-similarity, url) < (-closest, first):
            self.neighbours[key] = similarity, url, its_key


def find_copies(
    in_question: Collection[Page], kept_before: Collection[Page], settings: DedupSettings
) -> Verdicts:
    """Judge the pages `in_question`. Only kept pages are indexed, so the time is linear.

    The pages in `kept_before` are known not to be copies of each other, so they are compared only
    with the pages in question.
    """
    known_originals = {page.key for page in kept_before}
    pages = _sharing_a_band([*in_question, *kept_before])
    kept, newly_kept = BandIndex(len(pages)), BandIndex(len(in_question))
    verdicts = Verdicts()
    for page in _best_first(pages, settings):
        neighbours = (newly_kept if page.key in known_originals else kept).neighbours(page)
        originals = (other for other, _ in neighbours if _is_copy(page, other, settings))
        if original := next(originals, None):
            verdicts.originals[page.key] = original
            continue
        for other, similarity in neighbours:
            verdicts.note(page.key, similarity, other.url, other.key)
            verdicts.note(other.key, similarity, page.url, page.key)
        kept.add(page)
        if page.key not in known_originals:
            newly_kept.add(page)
    return verdicts


def _is_copy(page: Page, of: Page, settings: DedupSettings) -> bool:
    is_named = page.canonical == of.key or _preference(of, settings) < _preference(page, settings)
    return page.may_be_copy and is_copy(page, of, is_named=is_named)


def _plainness(key: str) -> tuple[bool, bool, int, str]:
    return "?" in key, not _PAGER.search(key), len(key), key


def _preference(page: Page, settings: DedupSettings) -> int:
    matches = (n for n, pattern in enumerate(settings.prefer) if re.search(pattern, page.url))
    return next(matches, len(settings.prefer))


def _sharing_a_band(pages: list[Page]) -> list[Page]:
    """Select the pages that share a band with another. Most do not, and need no index."""
    bands = np.array([page.bands for page in pages], dtype=np.uint32).reshape(-1, BANDS)
    _, place, count = np.unique(bands, return_inverse=True, return_counts=True)
    shared = np.flatnonzero((count[place] > 1).reshape(bands.shape).any(axis=1))
    return [pages[number] for number in shared]


def _best_first(pages: list[Page], settings: DedupSettings) -> list[Page]:
    simhashes = {page.key: page.simhash for page in pages}
    plainest: dict[tuple[str, int], str] = {}  # the plainest key, by path and simhash
    for page in sorted(pages, key=lambda page: _plainness(page.key)):
        plainest.setdefault((page.key.partition("?")[0], page.simhash), page.key)

    def rank(page: Page) -> tuple[object, ...]:
        parents = (simhashes[key] for key in page.parents if key in simhashes)
        return (
            _preference(page, settings),
            page.is_refused,
            page.canonical is not None,
            not page.is_canonical_target,
            # A URL that extends that of a similar page is a revision or a print view.
            any((parent ^ page.simhash).bit_count() <= MAX_DISTANCE for parent in parents),
            -page.length,
            plainest[page.key.partition("?")[0], page.simhash] != page.key,
            page.first_seen,
            page.url,
            page.key,
        )

    return sorted(pages, key=rank)
