"""Decide when an item that is missing from the listing counts as discontinued."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from nightcrawl.tasks.watches.captures import Failure
from nightcrawl.tasks.watches.passes.item import Item, ItemState
from nightcrawl.tasks.watches.passes.listing_crawl import ListingCrawl
from nightcrawl.tasks.watches.passes.tracker import Tracker
from nightcrawl.tasks.watches.settings import Watch

_MASS_REMOVAL = 3  # Even the smallest shop may remove fewer items than this at once.
_PASSES_TO_CONFIRM_IT = 10


class Absence:
    """Finds the missing items. A listing with a failed page or too few items proves nothing."""

    def __init__(self, watch: Watch, crawl: ListingCrawl, tracker: Tracker) -> None:
        self._crawl, self._tracker = crawl, tracker
        known = [item for item in tracker.items.values() if item.state == ItemState.LISTED]
        whole = not (crawl.failures or crawl.capped)
        absent = [item for item in known if whole and crawl.entries.keys().isdisjoint(item.codes)]
        recipe = watch.digest
        self._uncovered = [item for item in absent if item.recipe != recipe or watch.item_url]
        self._absent = [item for item in absent if item.recipe == recipe and watch.listing]
        # If half the items vanish and no advertised total confirms it, the listing was cut short.
        many = len(self._absent) >= max(_MASS_REMOVAL, len(known) / 2)
        self.is_mass_removal = many and not crawl.is_complete

    @property
    def to_probe(self) -> list[Item]:
        """The missing items whose pages should be fetched, since a 404 or 410 would decide."""
        return [
            item
            for item in self._absent
            # Fetch after 1, 2, 4, 8... passes, so that a long absence costs few requests.
            if item.read_at
            and (item.misses + 1).bit_count() == 1
            and not self._is_surely_gone(item)
        ]

    def conclude(self, listed: set[str], pages: Mapping[str, object], now: datetime) -> None:
        for item in self._uncovered:
            if item.item_id not in listed:
                self._tracker.put(replace(item, state=ItemState.DROPPED))
        for item in self._absent:
            if item.item_id in listed:  # under a new URL
                continue
            page = pages.get(item.item_id)
            if self._is_surely_gone(item) or (isinstance(page, Failure) and page.not_found):
                self._tracker.discontinue(item, now)
            else:
                self._tracker.put(replace(item, misses=item.misses + 1))

    def _is_surely_gone(self, item: Item) -> bool:
        crawl = self._crawl
        if crawl.is_short:
            return False
        if self.is_mass_removal:
            return item.misses + 1 >= _PASSES_TO_CONFIRM_IT
        # An item can move between two pages while they are fetched, but rarely twice in a row.
        return crawl.is_complete or len(crawl.pages) == 1 or item.misses > 0
