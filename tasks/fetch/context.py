"""The settings and rules that a run passes to each of its leases."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache, cached_property
from http.cookiejar import Cookie
from importlib.metadata import version
from urllib.parse import quote

from nightcrawl.storage.ids import new_id
from nightcrawl.storage.memory import MemoryPlan
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.store import Store
from nightcrawl.tasks.clock import Clock
from nightcrawl.tasks.entry import Entry
from nightcrawl.tasks.fetch.settings import FetchSettings
from nightcrawl.tasks.frontier.rules import Rules
from nightcrawl.tasks.frontier.seeds.scope import Scope
from nightcrawl.tasks.frontier.settings import Site
from nightcrawl.tasks.lease import FOLDER
from nightcrawl.tasks.revisit.settings import RevisitSettings
from nightcrawl.tasks.settings import Render
from nightcrawl.tasks.web.actions.address import action_in
from nightcrawl.tasks.web.reasons import Refusal
from nightcrawl.tasks.web.session import actions
from nightcrawl.tasks.web.urls.normalize import domain_of, host_of, identity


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
    files_id: str = field(default_factory=new_id)
    key: bytes = field(default=b"", repr=False)  # encrypts session files; never stored
    cookies: Mapping[int, list[Cookie]] = field(default_factory=dict, repr=False)  # by site
    watched: Mapping[str, Render] | None = None  # for a watch's pages, by domain

    @property
    def run_files(self) -> Scratch:
        """Files that the leases of one run share: login sessions and cached responses."""
        return Scratch(self.store.files, FOLDER, self.files_id)

    @property
    def is_watching(self) -> bool:
        return self.watched is not None

    @property
    def renders(self) -> bool:
        if self.watched is None:
            return self.rules.scopes.renders
        general = self.rules.settings
        modes = {general.render, *(site.render for site in general.site), *self.watched.values()}
        return not modes <= {None, "never"}

    def render_for(self, entry: Entry) -> Render:
        if self.watched is None:
            scope = self.rules.scopes.get(entry.seed or "")
            return scope.render if scope else "never"
        site, own = self.rules.settings.site_of(entry.url), domain_of(host_of(entry.url))
        return self.watched.get(own) or (site and site.render) or self.rules.settings.render

    def private_site(self, url: str) -> Site | None:
        if not self._private:
            return None
        sites = self._private.get(host_of(url), ())
        return next((site for site in sites if site.trusts(url)), None)

    def action_refusal(self, url: str, mark: str | None, scope: Scope | None) -> Refusal | None:
        """Why the URL must not be requested with credentials. `mark` is its `frontier.action`."""
        if not self.private_site(url):
            return None
        owner = self.rules.scopes.owner(key := identity(url))
        if owner and (identity(owner[0]) == key or not action_in(url)):
            return None  # it is a seed, or a harmless URL that a seed redirects to
        return actions.refusal(url, mark, scope.include if scope else ())

    @cached_property
    def _private(self) -> dict[str, list[Site]]:
        sites: dict[str, list[Site]] = {}
        for site in self.rules.settings.site:
            for host in set(map(host_of, site.trusted_urls)) if site.is_private else ():
                sites.setdefault(host, []).append(site)
        return sites

    @property
    def user_agent(self) -> str:
        contact = quote(self.settings.contact or "", safe=" !#$%&'*+,/:;=?@[]")
        return f"{software()} (+{contact})" if contact else software()

    def delay_for(self, host: str) -> float:
        own = [site.delay for site in self.rules.settings.sites_at(host) if site.delay is not None]
        return max(own, default=self.settings.delay)

    def headers_for(self, url: str) -> dict[str, str]:
        return {
            name: value.get_secret_value()
            for site in self.rules.settings.sites_at(host_of(url))
            if site.headers and site.trusts(url)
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
