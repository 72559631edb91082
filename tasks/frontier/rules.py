"""The user's verdict on a URL: blocklist, scope, filters, depth, type and shard, in that order.

A URL that is turned down is stored with a digest of the rules for its domain. Any run whose
digest differs judges it afresh, which is how changed filters reach URLs that are already known.
"""

import copy
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime
from fnmatch import fnmatchcase
from typing import Protocol

from nightcrawl.tasks.frontier.entry import Role
from nightcrawl.tasks.frontier.seeds.scope import Scope
from nightcrawl.tasks.frontier.settings import FrontierSettings
from nightcrawl.tasks.frontier.traps.patterns import trap_pattern
from nightcrawl.tasks.handlers import handles, plugin_types
from nightcrawl.tasks.http.dns import fixed_address
from nightcrawl.tasks.web.media import guess_binary_type
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls import domain_of, host_of, identity, port_of

Verdict = tuple[Scope | None, Refusal | None]

_PAGE_PARTS = frozenset({"text/css", "text/javascript"})


class Partition(Protocol):
    """The domains that are this crawler's, such as a `Shard`. Its repr is part of the digest."""

    def refusal(self, domain: str) -> Refusal | None: ...


class Rules:
    """`pages` are wanted for themselves: their redirects are followed, and their links are not.

    `context` is whatever else decides a skip, such as whether private addresses are allowed.
    """

    def __init__(
        self,
        settings: FrontierSettings,
        scopes: Iterable[Scope],
        *,
        pages: Sequence[str] = (),
        context: str = "",
        shard: Partition | None = None,
        today: date,
    ) -> None:
        self.settings = settings
        self.scopes = {scope.seed: scope for scope in scopes}
        self._shard, self._today = shard, today
        self._blocked_hosts = {place for place in settings.blocklist if "/" not in place}
        self._blocked_prefixes = tuple(
            identity(place).partition("://")[2] for place in settings.blocklist if "/" in place
        )
        # The keys that were asked for by name, which no filter applies to.
        self.starts: dict[str, Scope | None] = {identity(url): None for url in pages}
        self._by_domain: dict[str, dict[str, Scope]] = {}
        self._digests: dict[str, str] = {}
        for scope in self.scopes.values():
            self._index(scope)
        self.private_allowed = frozenset(
            (host, port_of(url))
            for url in (*self.scopes, *pages)
            if (host := host_of(url)) == "localhost"
            or (fixed_address(host) and not host.rstrip(".").endswith(".localhost"))
        )
        general = (
            settings.blocklist, settings.archive_types, plugin_types(), settings.max_url_length,
            settings.trap_patience, context, sorted(self.private_allowed), sorted(pages), shard,
            sorted(s.describe() for s in self.scopes.values() if s.kind == "any" or s.requisites),
        )  # fmt: skip
        self.general_digest = _digest(repr(general))

    @property
    def domains(self) -> dict[str, list[str]]:
        """For each domain that a scope names, how the keys within a scope begin."""
        return {
            domain: [prefix for scope in scopes.values() for prefix in scope.prefixes[domain]]
            for domain, scopes in self._by_domain.items()
        }

    def digest(self, domain: str) -> str:
        if domain not in self._by_domain:
            return self.general_digest
        if domain not in self._digests:
            own = sorted(scope.describe() for scope in self._by_domain[domain].values())
            self._digests[domain] = _digest(repr((self.general_digest, own)))
        return self._digests[domain]

    def follow_start(self, key: str, target_key: str) -> bool:
        """If `key` was asked for by name, so is where it redirects. True if that is news."""
        if key not in self.starts:
            return False
        scope = self.starts[key]
        if scope is None:
            news = target_key not in self.starts
            self.starts.setdefault(target_key, None)
            return news
        if target_key in scope.starts:
            return False
        self._index(replace(scope, moved_to=(*scope.moved_to, target_key)))
        return True

    def adopting(self, scopes: Iterable[Scope]) -> "Rules":
        """A copy with other shards' scopes. Of one it has, only the seed's redirects are news."""
        rules = self._copy()
        for scope in scopes:
            if scope.seed not in rules.scopes:
                rules._index(scope)
            for target_key in scope.moved_to:
                rules.follow_start(scope.starts[0], target_key)
        return rules

    def crossed_over(self) -> "Rules":
        """A copy that takes every domain for its own."""
        rules = self._copy()
        rules._shard = None
        return rules

    def off_limits(self, key: str) -> Refusal | None:
        """Why not even a redirect of robots.txt may lead there."""
        return self.blocked(key) or self._foreign(key)

    def blocked(self, key: str) -> Refusal | None:
        host = host_of(key).removesuffix(".")
        while self._blocked_hosts and host:
            if host in self._blocked_hosts:
                return Refusal(Reason.BLOCKLIST, f"{host} is on the blocklist")
            host = host.partition(".")[2]
        for prefix in self._blocked_prefixes:
            if key.partition("://")[2].startswith(prefix):
                return Refusal(Reason.BLOCKLIST, f"{prefix} is on the blocklist")
        return None

    def judge(
        self, url: str, key: str, role: Role, depth: int, seed: str | None, dated: datetime | None
    ) -> Verdict:
        """The scope that a URL falls under, and why it is not wanted, if it is not.

        `seed` is that of the page it was found on. `dated` is a never-fetched URL's sitemap date.
        """
        scope, refusal = self._judge(url, key, role, depth, seed, dated)
        return scope, refusal or self._foreign(key)

    def _judge(
        self, url: str, key: str, role: Role, depth: int, seed: str | None, dated: datetime | None
    ) -> Verdict:
        parent = self.scopes.get(seed) if seed else None
        if blocked := self.blocked(key):
            return parent, blocked
        if len(url) > self.settings.max_url_length:
            detail = f"it has {len(url):,} bytes; max_url_length is {self.settings.max_url_length}"
            return parent, Refusal(Reason.URL_TOO_LONG, detail)
        if key in self.starts:
            return self.starts[key], None
        domain = domain_of(host_of(key))
        if parent and self._supports(parent, role, domain):
            return parent, parent.exclusion(url)
        candidates = [
            scope
            for scope in self._by_domain.get(domain, {}).values()
            if key.startswith(scope.prefixes[domain])
        ]
        if parent and (parent.kind == "any" or parent in candidates):
            candidates.insert(0, parent)
        if not candidates:
            whose = f"the {parent.kind} scope of {parent.seed}" if parent else "every seed's scope"
            return parent, Refusal(Reason.OUT_OF_SCOPE, f"it is outside {whose}")
        if role is Role.REQUISITE:
            if wanting := next((scope for scope in candidates if scope.requisites), None):
                return wanting, wanting.exclusion(url)
            return candidates[0], Refusal(Reason.BINARY, "it is a requisite, and requisites is off")
        for scope in candidates:
            refusal = scope.refusal(url, depth, dated) if role is Role.PAGE else None
            if refusal is None:
                return scope, self._unfit(url) if role is Role.PAGE else scope.exclusion(url)
        return candidates[0], candidates[0].refusal(url, depth, dated)

    def may_reach(self, key: str, domain: str, role: str, seed: str | None) -> bool:
        """False only if `judge` would turn it down at any depth, and much quicker than asking."""
        if role != "page" or domain in self._by_domain or key in self.starts:
            return True
        parent = self.scopes.get(seed or "")
        return parent is not None and parent.kind == "any"

    def wants_type(self, media_type: str) -> bool:
        """Whether a linked file of this type is archived: it is text, readable, or asked for."""
        return (
            handles(media_type)
            or (media_type.startswith("text/") and media_type not in _PAGE_PARTS)
            or (media_type.startswith("application/") and media_type.endswith(("json", "xml")))
            or any(fnmatchcase(media_type, pattern) for pattern in self.settings.archive_types)
        )

    def _supports(self, scope: Scope, role: Role, domain: str) -> bool:
        """Sitemaps and requisites may live anywhere, and a feed anywhere on the seed's domain."""
        if role is Role.REQUISITE:
            return scope.requisites
        return role is Role.SITEMAP or (role is Role.FEED and domain in scope.prefixes)

    def _unfit(self, url: str) -> Refusal | None:
        if (media_type := guess_binary_type(url)) and not self.wants_type(media_type):
            detail = f"it looks like {media_type}; add that to archive_types to fetch it"
            return Refusal(Reason.BINARY, detail)
        if self.settings.trap_patience and (pattern := trap_pattern(url, today=self._today)):
            return Refusal(Reason.TRAP, pattern)
        return None

    def _foreign(self, key: str) -> Refusal | None:
        return self._shard.refusal(domain_of(host_of(key))) if self._shard else None

    def _copy(self) -> "Rules":
        """A task may be reading the original."""
        return copy.deepcopy(self, {id(self.settings): self.settings})

    def _index(self, scope: Scope) -> None:
        self.scopes[scope.seed] = scope
        self.starts.update(dict.fromkeys(scope.starts, scope))
        for domain in scope.prefixes:
            self._by_domain.setdefault(domain, {})[scope.seed] = scope
            self._digests.pop(domain, None)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
