"""How many page requests a run has left: in all, for each host, and for each site."""

from collections import Counter
from collections.abc import Mapping

from nightcrawl.tasks.frontier.settings import FrontierSettings


class Budget:
    """A lease's allowance is charged when it is granted, and what it did not use is refunded."""

    def __init__(self, settings: FrontierSettings, spent: Mapping[str, int]) -> None:
        self._settings = settings
        self._total = 0
        self._by_host: Counter[str] = Counter()
        self._by_site: Counter[tuple[str, ...]] = Counter()
        for host, requests in spent.items():
            self.charge(host, requests)

    @property
    def left(self) -> int | None:
        limit = self._settings.max_pages
        return None if limit is None else max(0, limit - self._total)

    def left_for(self, host: str) -> int | None:
        """What the host may still have, or None if nothing limits it."""
        limits = [] if self.left is None else [self.left]
        if self._settings.max_pages_per_host:
            limits.append(self._settings.max_pages_per_host - self._by_host[host])
        limits += [
            site.max_pages - self._by_site[site.seeds]
            for site in self._settings.sites_at(host)
            if site.max_pages
        ]
        return max(0, min(limits)) if limits else None

    def charge(self, host: str, requests: int) -> None:
        self._total += requests
        self._by_host[host] += requests
        for site in self._settings.sites_at(host):
            self._by_site[site.seeds] += requests
