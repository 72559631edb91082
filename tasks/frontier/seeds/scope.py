"""The part of the web that one seed stands for."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time
from functools import cached_property

from nightcrawl.tasks.frontier.seeds.site import ScopeKind, Site, www_twin
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls import domain_of, host_of, identity, origin_of


@dataclass(frozen=True)
class Scope:
    seed: str
    kind: ScopeKind = "host"
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    max_depth: int | None = None
    requisites: bool = False
    site: Site | None = None
    moved_to: tuple[str, ...] = ()  # the keys that the seed redirects to

    @cached_property
    def starts(self) -> tuple[str, ...]:
        return identity(self.seed), *self.moved_to

    @cached_property
    def prefixes(self) -> dict[str, tuple[str, ...]]:
        """By domain, how the keys within this scope begin."""
        found: dict[str, tuple[str, ...]] = {}
        for start in self.starts:
            domain = domain_of(host_of(start))
            found[domain] = found.get(domain, ()) + _prefixes(start, self.kind)
        return found

    @property
    def weight(self) -> float:
        return self.site.weight if self.site else 1.0

    @property
    def since(self) -> datetime | None:
        day = self.site and self.site.since
        return datetime.combine(day, time(), UTC) if day else None

    def describe(self) -> str:
        """Everything that its verdicts depend on."""
        options = self.kind, self.include, self.exclude, self.max_depth, self.requisites
        return repr((self.starts, options, self.since))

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


def _prefixes(start: str, kind: ScopeKind) -> tuple[str, ...]:
    if kind in ("domain", "any"):
        return ("",)
    origin = origin_of(start)
    authority = origin.partition("://")[2]
    path = start[len(origin) :].partition("?")[0] if kind == "prefix" else "/"
    folder, _, name = path.rpartition("/")
    # /docs/index.html stands for its folder, while /docs is itself one.
    paths = [f"{folder}/"] if not name or "." in name else [f"{path}/", f"{path}?"]
    return tuple(
        f"{scheme}://{place}{path}"
        for scheme in ("https", "http")
        for place in (authority, www_twin(authority))
        for path in paths
    )
