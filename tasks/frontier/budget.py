"""How many page and feed requests a run has left: in all, for each host, and for each site."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from nightcrawl.tasks.frontier.settings import FrontierSettings


class Room(NamedTuple):
    excess: int = 0  # due URLs that the budgets will not pay for
    left: float = math.inf  # the most requests that the budgets allow on these hosts


class Budget:
    """A lease's allowance is charged when the lease is made, and the unused part is refunded."""

    def __init__(self, settings: FrontierSettings, spent: Mapping[str, int]) -> None:
        self._settings = settings
        self._total = 0
        self._by_host: Counter[str] = Counter()
        self._by_site: Counter[int] = Counter()  # by id(), since hashing a site reads every seed
        for host, requests in spent.items():
            self.charge(host, requests)

    @property
    def left(self) -> int | None:
        limit = self._settings.max_pages
        return None if limit is None else max(0, limit - self._total)

    def is_untouched(self, host: str | None = None) -> bool:
        """Whether nothing has been charged yet: to the host, or at all."""
        return not (self._by_host[host] if host else self._total)

    def left_for(self, host: str) -> int | None:
        """The requests that the host may still get, or None if nothing limits it."""
        limits = [] if self.left is None else [self.left]
        if self._settings.max_pages_per_host:
            limits.append(self._settings.max_pages_per_host - self._by_host[host])
        limits += [
            site.max_pages - self._by_site[id(site)]
            for site in self._settings.sites_at(host)
            if site.max_pages
        ]
        return max(0, min(limits)) if limits else None

    def room(self, due: Mapping[str, int]) -> Room:
        """Spend this budget on each host's `due` URLs, then on links, to see how far it goes."""
        excess, left = 0, 0.0
        for host, urls in due.items():
            allowed = self.left_for(host)
            paid = urls if allowed is None else min(urls, allowed)
            self.charge(host, paid)
            excess, left = excess + urls - paid, left + paid
        for host in due:
            if (allowed := self.left_for(host)) is None:
                return Room(excess)
            self.charge(host, allowed)
            left += allowed
        return Room(excess, left)

    def charge(self, host: str, requests: int) -> None:
        self._total += requests
        self._by_host[host] += requests
        for site in self._settings.sites_at(host):
            self._by_site[id(site)] += requests
