"""A [[site]] table: some seeds, and the policy that applies to them."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from nightcrawl.tasks.frontier.seeds.files import parse_seed
from nightcrawl.tasks.settings import Duration, Regex, Render, Seconds, Selector, StageSettings
from nightcrawl.tasks.web.selector import Locator
from nightcrawl.tasks.web.session.settings import Login, Secret
from nightcrawl.tasks.web.urls.normalize import origin_of

_PLAIN_HEADER = re.compile(r"accept.*|user-agent|from|referer|dnt|cache-control", re.I)

ScopeKind = Literal["prefix", "host", "domain", "any"]
Seed = Annotated[str, AfterValidator(parse_seed)]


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
    render: Render | None = Field(default=None, description="Run its pages' scripts.")
    safe_posts: tuple[Regex, ...] = Field(
        default=(), description="The whole paths of POSTs that its pages' scripts only read by."
    )
    delay: Seconds | None = Field(default=None, description="Seconds between its requests.")
    max_pages: int | None = Field(default=None, ge=1, description="Its page requests a run.")
    min_revisit: Duration | None = Field(default=None, description="Shortest time between visits.")
    max_revisit: Duration | None = Field(default=None, description="Longest time between visits.")
    since: date | None = Field(
        default=None, description="Skip new URLs that a sitemap or feed dates before this day."
    )
    selector: Selector | None = Field(default=None, description="CSS for its main content.")
    remove: Selector | None = Field(default=None, description="CSS for what is not its content.")
    fields: dict[str, Locator] = Field(default={}, description="Values for `pages.fields`.")
    follow_only: tuple[Regex, ...] = Field(
        default=(), description="URLs that are fetched for their links, and are no documents."
    )
    own_site: bool = Field(
        default=False,
        description="You run it: its robots.txt rules, noindex and nofollow are set aside.",
    )
    deduplicate: bool | None = Field(default=None, description="Leave out its copies and views.")
    duplicate_similarity: float | None = Field(
        default=None, ge=0.8, le=1, description="How alike its pages must be to count as copies."
    )
    weight: float = Field(default=1, gt=0, description="Its importance beside other sites.")
    headers: dict[str, Secret] = Field(
        default={}, description="Sent to its seeds' own hosts only, and never recorded."
    )
    login: Login | None = Field(default=None, description="A form to log in with.")
    cookies: Path | None = Field(default=None, description="A Netscape cookie file.")

    @property
    def is_private(self) -> bool:
        secret = (not _PLAIN_HEADER.fullmatch(name) for name in self.headers)
        return bool(self.login or self.cookies) or any(secret)

    @property
    def trusted_urls(self) -> tuple[str, ...]:
        return (*self.seeds, self.login.url) if self.login else self.seeds

    def trusts(self, url: str) -> bool:
        """Credentials go to the origins of its seeds and its login, and to their https upgrades."""
        allowed = {origin := origin_of(url), origin.replace("https://", "http://", 1)}
        return any(origin_of(own) in allowed for own in self.trusted_urls)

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
        if self.login and self.cookies:
            raise ValueError("login and cookies are two ways in; remove one")
        return self
