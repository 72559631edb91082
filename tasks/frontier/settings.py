"""Which URLs are wanted, and how many."""

from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from nightcrawl.tasks.frontier.seeds.files import parse_seed
from nightcrawl.tasks.frontier.seeds.site import ScopeKind, Seed, Site, www_twin
from nightcrawl.tasks.settings import Duration, Regex, Render, StageSettings
from nightcrawl.tasks.web.urls.normalize import domain_of, host_of, origin_of, resolve

__all__ = ["FrontierSettings", "ScopeKind", "Seed", "Site"]


def _blocked_place(entry: str) -> str:
    """A URL stays a prefix. Anything else is a host name, which stands for its subdomains too."""
    if "/" in entry.rstrip("/"):
        return parse_seed(entry)
    if not (url := resolve(f"http://{entry.removeprefix('*.')}")):
        raise ValueError(f"{entry!r} is neither a host name nor a URL")
    return host_of(url)


class FrontierSettings(StageSettings):
    scope: ScopeKind = Field(
        default="host",
        description="How far from a seed to go: its folder (prefix), its host, its registrable "
        "domain, or any site.",
    )
    include: tuple[Regex, ...] = Field(
        default=(), description="Follow only URLs that match one of these regular expressions."
    )
    exclude: tuple[Regex, ...] = Field(
        default=(), description="Skip URLs that match one of these regular expressions."
    )
    blocklist: tuple[Annotated[str, AfterValidator(_blocked_place)], ...] = Field(
        default=(),
        description="Domains and URL prefixes that are never requested, whatever else is set.",
    )
    max_depth: int | None = Field(default=None, ge=0, description="The most links from a seed.")
    max_pages: int | None = Field(default=None, ge=1, description="Page requests in one run.")
    max_pages_per_host: int | None = Field(
        default=None, ge=1, description="Page requests to each host in one run."
    )
    max_time: Duration | None = Field(default=None, description="Stop after this long, such as 2h.")
    requisites: bool = Field(
        default=False, description="Also archive pages' images, scripts, styles, fonts and clips."
    )
    render: Render = Field(
        default="never",
        description="Run pages' scripts in a browser: never, always, or auto, where it adds text.",
    )
    archive_types: tuple[Annotated[str, Field(pattern=r"^[\w.+*-]+/[\w.+*-]+$")], ...] = Field(
        default=(),
        description="Binary media types to fetch when linked, such as image/* or application/zip.",
    )
    max_url_length: int = Field(default=2048, ge=64, description="The longest URL, in bytes.")
    trap_patience: int = Field(
        default=100,
        ge=0,
        description="Pages of one URL pattern that may yield nothing new before it counts as a "
        "trap. 0 turns trap detection off.",
    )
    discovery_share: float = Field(
        default=0.5,
        gt=0,
        lt=1,
        description="The share of max_pages kept for new URLs when revisits could use it all.",
    )
    schedule_gap: Duration = Field(
        default=timedelta(days=1),
        description="The usual time between runs. A small site is checked whole this often, and "
        "pages count as due up to half of it early.",
    )
    traffic: Path | None = Field(
        default=None,
        description="A CSV or Parquet file with columns url and visits, which raises the "
        "importance of pages that your own users read.",
    )
    site: tuple[Site, ...] = Field(default=(), description="The [[site]] tables.")

    def sites_at(self, host: str) -> list[Site]:
        """The sites whose delay and budget apply to a host."""
        sites = self.sites_by_place
        return sites.get(host) or sites.get("." + domain_of(host), [])

    def site_of(self, url: str) -> Site | None:
        """The site that names a URL as its seed, or else the first on its host."""
        sites = self.sites_at(host_of(url))
        return next((site for site in sites if url in site.seeds), sites[0] if sites else None)

    def owns(self, url: str) -> bool:
        """Whether the URL is on an `own_site`: at a seed's origin, or at its https upgrade."""
        origin = origin_of(url)
        return origin in self._own or origin.replace("https://", "http://", 1) in self._own

    @cached_property
    def _own(self) -> frozenset[str]:
        return frozenset(
            origin_of(url) for site in self.site if site.own_site for url in site.seeds
        )

    @cached_property
    def sites_by_place(self) -> dict[str, list[Site]]:
        """The sites at each host, and at each domain, which is written with a dot before it."""
        index: dict[str, list[Site]] = {}
        for site in self.site:
            hosts = {host_of(seed) for seed in site.seeds}
            names = hosts | {www_twin(host) for host in hosts}
            if (site.scope or self.scope) == "domain":
                names |= {"." + domain_of(host) for host in hosts}
            for name in names:
                index.setdefault(name, []).append(site)
        return index
