"""Which URLs are wanted, and how many."""

from datetime import date, timedelta
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from nightcrawl.tasks.frontier.seeds.files import parse_seed
from nightcrawl.tasks.settings import Duration, Regex, Seconds, Selector, StageSettings
from nightcrawl.tasks.web.urls import domain_of, host_of, resolve

ScopeKind = Literal["prefix", "host", "domain", "any"]
Seed = Annotated[str, AfterValidator(parse_seed)]


def _blocked_place(entry: str) -> str:
    """A URL stays a prefix. Anything else is a host name, which stands for its subdomains too."""
    if "/" in entry.rstrip("/"):
        return parse_seed(entry)
    if not (url := resolve(f"http://{entry.removeprefix('*.')}")):
        raise ValueError(f"{entry!r} is neither a host name nor a URL")
    return host_of(url)


def www_twin(authority: str) -> str:
    return authority.removeprefix("www.") if authority.startswith("www.") else f"www.{authority}"


class Site(StageSettings):
    """One site's own policy. What it leaves out follows the general settings."""

    seeds: tuple[Seed, ...] = Field(min_length=1, description="Where its crawl starts.")
    tags: tuple[str, ...] = Field(default=(), description="Labels shown in `pages.tags`.")
    scope: ScopeKind | None = Field(default=None, description="How far from its seeds to go.")
    include: tuple[Regex, ...] | None = Field(default=None, description="URLs must match one.")
    exclude: tuple[Regex, ...] = Field(default=(), description="Added to the general `exclude`.")
    max_depth: int | None = Field(default=None, ge=0, description="The most links from a seed.")
    requisites: bool | None = Field(default=None, description="Archive images and styles too.")
    delay: Seconds | None = Field(default=None, description="Seconds between its requests.")
    max_pages: int | None = Field(default=None, ge=1, description="Its page requests a run.")
    min_revisit: Duration | None = Field(default=None, description="Shortest time between visits.")
    max_revisit: Duration | None = Field(default=None, description="Longest time between visits.")
    since: date | None = Field(
        default=None, description="Skip new URLs that a sitemap or feed dates before this day."
    )
    selector: Selector | None = Field(default=None, description="CSS for its main content.")
    weight: float = Field(default=1, gt=0, description="Its importance beside other sites.")
    headers: dict[str, SecretStr] = Field(
        default={}, description="Sent to its seeds' own hosts only, and never recorded."
    )

    @field_validator("headers")
    @classmethod
    def _can_be_sent(cls, headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
        for name, secret in headers.items():
            value = secret.get_secret_value()
            if not (name.isascii() and name.replace("-", "_").isidentifier()):
                raise ValueError(f"{name!r} is not a header name")
            if not (value.isascii() and value.isprintable()) or value != value.strip():
                raise ValueError(f"write the value of {name} in ASCII, on one line, unpadded")
        return headers

    @model_validator(mode="after")
    def _check_revisit_bounds(self) -> Self:
        if self.min_revisit and self.max_revisit and self.min_revisit > self.max_revisit:
            raise ValueError("min_revisit is longer than max_revisit; swap them")
        return self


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
        default=False, description="Also archive pages' images, scripts, stylesheets and fonts."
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
        description="The usual time between runs. Pages count as due up to half of it early.",
    )
    traffic: Path | None = Field(
        default=None,
        description="A CSV or Parquet file with columns url and visits, which raises the "
        "importance of pages that your own users read.",
    )
    site: tuple[Site, ...] = Field(default=(), description="The [[site]] tables.")

    def sites_at(self, host: str) -> list[Site]:
        """The sites whose delay and budget apply to a host."""
        return self._sites.get(host) or self._sites.get("." + domain_of(host), [])

    @cached_property
    def _sites(self) -> dict[str, list[Site]]:
        index: dict[str, list[Site]] = {}
        for site in self.site:
            hosts = {host_of(seed) for seed in site.seeds}
            names = hosts | {www_twin(host) for host in hosts}
            if (site.scope or self.scope) == "domain":
                names |= {"." + domain_of(host) for host in hosts}
            for name in names:
                index.setdefault(name, []).append(site)
        return index
