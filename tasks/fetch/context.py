"""What a run tells each of its leases."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from importlib.metadata import version
from urllib.parse import quote

from nightcrawl.storage.memory import MemoryPlan
from nightcrawl.storage.store import Store
from nightcrawl.tasks.clock import Clock
from nightcrawl.tasks.fetch.settings import FetchSettings
from nightcrawl.tasks.frontier.rules import Rules
from nightcrawl.tasks.frontier.seeds.scope import Scope
from nightcrawl.tasks.revisit.settings import RevisitSettings
from nightcrawl.tasks.web.urls import host_of, origin_of


@cache
def software() -> str:
    return f"nightcrawl/{version('nightcrawl')}"


@dataclass(frozen=True)
class FetchContext:
    store: Store
    settings: FetchSettings
    revisits: RevisitSettings
    rules: Rules
    clock: Clock
    refresh_before: datetime | None = None
    memory: MemoryPlan = field(default_factory=MemoryPlan)

    @property
    def user_agent(self) -> str:
        contact = quote(self.settings.contact or "", safe=" !#$%&'*+,/:;=?@[]")
        return f"{software()} (+{contact})" if contact else software()

    def delay_for(self, host: str) -> float:
        own = [site.delay for site in self.rules.settings.sites_at(host) if site.delay is not None]
        return max(own, default=self.settings.delay)

    def headers_for(self, url: str) -> dict[str, str]:
        """A site's headers go to the origins of its seeds, and to their https upgrades."""
        origin = origin_of(url)
        allowed = {origin, origin.replace("https://", "http://", 1)}
        return {
            name: value.get_secret_value()
            for site in self.rules.settings.sites_at(host_of(url))
            if site.headers and any(origin_of(seed) in allowed for seed in site.seeds)
            for name, value in site.headers.items()
        }

    def revisit_bounds(self, scope: Scope | None) -> tuple[timedelta, timedelta]:
        """A site's own bound wins over a general one that contradicts it."""
        site = scope.site if scope else None
        shortest, longest = self.revisits.min_revisit, self.revisits.max_revisit
        if site and site.max_revisit:
            shortest, longest = min(shortest, site.max_revisit), site.max_revisit
        if site and site.min_revisit:
            shortest, longest = site.min_revisit, max(longest, site.min_revisit)
        return shortest, longest
