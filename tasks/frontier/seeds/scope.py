"""A scope: the URLs that a crawl may reach from one seed."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, time
from functools import lru_cache
from typing import NamedTuple

from nightcrawl.tasks.frontier.seeds.site import ScopeKind, Site
from nightcrawl.tasks.settings import Render
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls.normalize import domain_of, host_of, identity


class Scope(NamedTuple):
    """A tuple is quick to make, and a run may make millions."""

    seed: str
    kind: ScopeKind = "host"
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    max_depth: int | None = None
    requisites: bool = False
    render: Render = "never"
    site: Site | None = None
    moved_to: tuple[str, ...] = ()  # the keys that the seed redirects to

    @property
    def starts(self) -> tuple[str, ...]:
        return identity(self.seed), *self.moved_to

    @property
    def prefixes(self) -> dict[str, tuple[str, ...]]:
        """By domain, how the keys within this scope begin, after any scheme and www."""
        return _prefixes(self.seed, self.moved_to, self.kind)

    @property
    def weight(self) -> float:
        return self.site.weight if self.site else 1.0

    @property
    def since(self) -> datetime | None:
        day = self.site and self.site.since
        return datetime.combine(day, time(), UTC) if day else None

    @property
    def options_text(self) -> str:
        """Every option that decides whether a URL is wanted, as text for a digest."""
        options = self.kind, self.include, self.exclude, self.max_depth, self.requisites
        return repr((options, self.since))

    def covers(self, key: str, domain: str) -> bool:
        return _bare(key).startswith(self.prefixes.get(domain, ()))

    def exclusion(self, url: str) -> Refusal | None:
        for pattern in self.exclude:
            if re.search(pattern, url):
                return Refusal(Reason.EXCLUDED, f"it matches the exclude pattern {pattern}")
        return None

    def refusal(self, url: str, depth: int, dated: datetime | None) -> Refusal | None:
        """Why a page within the scope is not wanted, or None."""
        if excluded := self.exclusion(url):
            return excluded
        if self.include and not any(re.search(pattern, url) for pattern in self.include):
            patterns = ", ".join(self.include)
            return Refusal(Reason.NOT_INCLUDED, f"it matches no include pattern: {patterns}")
        if self.max_depth is not None and depth > self.max_depth:
            return Refusal(
                Reason.MAX_DEPTH, f"it is at depth {depth}, and max_depth is {self.max_depth}"
            )
        if dated and (since := self.since) and dated < since:
            return Refusal(
                Reason.TOO_OLD, f"it is dated {dated:%Y-%m-%d}, and since is {since:%Y-%m-%d}"
            )
        return None


def area_of(start: str, domain: str, kind: ScopeKind) -> str:
    """What a scope covers around one start URL, such as `a.com`, `a.com/docs/` or `a.com/docs`."""
    if kind in ("domain", "any"):
        return domain
    if kind == "host":
        return _bare(start).partition("/")[0] + "/"
    path = _bare(start).partition("?")[0]
    folder, _, name = path.rpartition("/")
    # /docs/index.html stands for its folder, while /docs is itself one.
    return f"{folder}/" if "." in name else path


def areas_around(key: str, domain: str) -> Iterator[str]:
    """Every area that holds a key. due.sql works out the same."""
    yield domain
    path, query, _ = _bare(key).partition("?")
    for slash in re.finditer("/", path):
        yield path[: slash.start()]
        yield path[: slash.end()]
    if query:
        yield path


def _bare(key: str) -> str:
    return key.partition("://")[2].removeprefix("www.")


@lru_cache(maxsize=4096)
def _prefixes(seed: str, moved_to: tuple[str, ...], kind: ScopeKind) -> dict[str, tuple[str, ...]]:
    found: dict[str, tuple[str, ...]] = {}
    for start in (identity(seed), *moved_to):
        domain = domain_of(host_of(start))
        area = area_of(start, domain, kind)
        own = [""] if area == domain else [area] if area[-1] == "/" else [f"{area}/", f"{area}?"]
        found[domain] = (*found.get(domain, ()), *own)
    return found
