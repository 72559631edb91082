"""When an item that was not listed counts as discontinued."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from nightcrawl.tasks.watches.captures import Failure
from nightcrawl.tasks.watches.passes.item import Item, ItemState
from nightcrawl.tasks.watches.passes.ledger import Ledger
from nightcrawl.tasks.watches.passes.walk import Walk
from nightcrawl.tasks.watches.settings import Watch

_MASS_REMOVAL = 3  # fewer items than this can leave at once from the smallest of shops
_PASSES_TO_CONFIRM_IT = 10


class Absence:
    """A listing with a failed page, or fewer items than it advertises, says nothing of absence."""

    def __init__(self, watch: Watch, walk: Walk, ledger: Ledger) -> None:
        self._walk, self._ledger = walk, ledger
        known = [item for item in ledger.items.values() if item.state == ItemState.LISTED]
        whole = not (walk.failures or walk.capped)
        absent = [item for item in known if whole and walk.entries.keys().isdisjoint(item.codes)]
        recipe = watch.recipe
        self._uncovered = [item for item in absent if item.recipe != recipe or watch.item_url]
        self._absent = [item for item in absent if item.recipe == recipe and watch.listing]
        # With no total to vouch for it, a listing that loses half its items was likely cut short.
        many = len(self._absent) >= max(_MASS_REMOVAL, len(known) / 2)
        self.is_mass_removal = many and not walk.is_proven

    @property
    def doubtful(self) -> list[Item]:
        """The absent items whose own page could settle it, by answering 404 or 410."""
        return [
            item
            for item in self._absent
            # Asked after 1, 2, 4, 8... passes, so that a lasting doubt costs little.
            if item.read_at and (item.misses + 1).bit_count() == 1 and not self._is_settled(item)
        ]

    def conclude(self, listed: set[str], readings: Mapping[str, object], now: datetime) -> None:
        for item in self._uncovered:
            if item.item_id not in listed:
                self._ledger.put(replace(item, state=ItemState.DROPPED))
        for item in self._absent:
            if item.item_id in listed:  # under a new URL
                continue
            reading = readings.get(item.item_id)
            if self._is_settled(item) or (isinstance(reading, Failure) and reading.not_found):
                self._ledger.discontinue(item, now)
            else:
                self._ledger.put(replace(item, misses=item.misses + 1))

    def _is_settled(self, item: Item) -> bool:
        walk = self._walk
        if walk.is_short:
            return False
        if self.is_mass_removal:
            return item.misses + 1 >= _PASSES_TO_CONFIRM_IT
        # An item can slip between two pages while they are read, but hardly twice running.
        return walk.is_proven or len(walk.pages) == 1 or item.misses > 0
