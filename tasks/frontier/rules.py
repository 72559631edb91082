"""Whether a URL is wanted: by blocklist, length, scope, patterns, depth, date, type and shard.

A rejected URL is stored with a digest of the rules for its domain. A run whose digest differs
checks the URL again, which is how changed filters reach URLs that are already known.
"""

import copy
import hashlib
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, Protocol

from nightcrawl.storage.scratch import Scratch
from nightcrawl.tasks.entry import Entry, Role
from nightcrawl.tasks.frontier.patterns.endless import trap_pattern
from nightcrawl.tasks.frontier.seeds.scope import Scope
from nightcrawl.tasks.frontier.seeds.scopes import Scopes
from nightcrawl.tasks.frontier.seeds.start_urls import StartUrl
from nightcrawl.tasks.frontier.settings import FrontierSettings
from nightcrawl.tasks.web.content_type import VAGUE_TYPES
from nightcrawl.tasks.web.handlers import handled_types, handles
from nightcrawl.tasks.web.http.dns import fixed_address
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls.extensions import guess_binary_type
from nightcrawl.tasks.web.urls.normalize import domain_of, host_of, identity, origin_of

Decision = tuple[Scope | None, Refusal | None]

SHORT_CLIP = 5 * 2**20  # bytes of audio or video that are a requisite without `archive_types`
_OUTSIDE_ALL = Refusal(Reason.OUT_OF_SCOPE, "it is outside every seed's scope")
_PAGE_PARTS = frozenset({"text/css", "text/javascript"})
# Paths that tell a file from a page about one, such as /wiki/Chart.js or /wiki/File:Lock.jpg.
_FILE_PATH = re.compile(
    r"/_?(?:assets?|static|dist|build|vendor|node_modules|js|css|scripts?|styles?|themes?|images?"
    r"|img|media|uploads?|files|raw)/|[.-](?:min|bundle|chunk|[\da-f]{8,})\.\w+$",
    re.IGNORECASE,
)
_PAGE_PATH = re.compile(r"/blob/|/(?:wiki|tags?|topics?)/[^/]+$|/[^/\d]+(?::|%3A)[^/]+$", re.I)


class Partition(Protocol):
    """The domains that are this crawler's, such as a `Shard`. Its repr is part of the digest."""

    def refusal(self, domain: str) -> Refusal | None: ...


@dataclass(frozen=True, slots=True)
class _StartKeys:
    scopes: Scopes

    def __contains__(self, key: Any) -> bool:
        return self.scopes.owner(key) is not None


@dataclass(frozen=True, slots=True)
class _GivenAddresses:
    scopes: Scopes

    def __contains__(self, place: Any) -> bool:
        host, port = place
        literal = fixed_address(host) and not host.rstrip(".").endswith(".localhost")
        origins = [
            f"{scheme}://{host}" + ("" if port == usual else f":{port}")
            for scheme, usual in (("http", 80), ("https", 443))
        ]
        return bool(literal) and self.scopes.was_given(domain_of(host), origins)


class Rules:
    """`pages` are single URLs to fetch: their redirects are followed, and their links are not.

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
        self.scopes = Scopes(scopes, pages)
        self._shard, self._today = shard, today
        self._blocked_hosts = {place for place in settings.blocklist if "/" not in place}
        self._blocked_prefixes = tuple(
            identity(place).partition("://")[2] for place in settings.blocklist if "/" in place
        )
        general = (
            settings.blocklist, settings.archive_types, handled_types(), settings.max_url_length,
            settings.trap_patience, context, shard, self.scopes.cross_domain_digest(),
            *(site.seeds for site in settings.site if site.is_private),
        )  # fmt: skip
        self.general_digest = int.from_bytes(hashlib.sha256(repr(general).encode()).digest()[:8])

    @property
    def start_keys(self) -> Container[str]:
        """The seeds and their redirect targets. Scope, patterns, depth and type do not apply."""
        return _StartKeys(self.scopes)

    @property
    def private_allowed(self) -> Container[tuple[str, int]]:
        """Hosts and ports that this run's own seeds name by address, or as localhost."""
        return _GivenAddresses(self.scopes)

    def digest(self, domain: str | None) -> str:
        """None stands for any domain that has no seed."""
        own = self.scopes.domain_digest(domain) if domain else None
        return f"{self.general_digest ^ (own or 0):016x}"

    def follow_start(self, key: str, target_key: str) -> bool:
        """If `key` is a start URL, make its redirect target one too. True if the target is new."""
        owner = self.scopes.owner(key)
        if owner is None or self.scopes.has_start(owner[0], target_key):
            return False
        self.scopes = self.scopes.with_moves([(owner[0], target_key, owner[1])])
        return True

    def following(self, moves: Iterable[StartUrl]) -> "Rules":
        return self._with(self.scopes.with_moves(moves))

    def adopting(self, scopes: Iterable[Scope]) -> "Rules":
        """A copy with other shards' scopes. To a scope that it has, only redirects are added."""
        theirs = list(scopes)
        new = {scope.seed: scope for scope in reversed(theirs) if scope.seed not in self.scopes}
        wider = self.scopes.with_scopes(reversed(new.values()))
        moves = {
            (scope.seed, key, wider.policy_of(scope.seed)): None
            for scope in theirs
            for key in scope.moved_to
            if not wider.has_start(scope.seed, key)
        }
        return self._with(wider.with_moves(moves))

    def crossed_over(self) -> "Rules":
        """A copy that accepts the domains of every shard."""
        rules = self._with(self.scopes)
        rules._shard = None
        return rules

    def shared(self, new_file: Iterator[Scratch]) -> "Rules":
        """A copy that is quick to send to a worker, for as long as the files it takes are kept."""
        return self._with(self.scopes.shared(new_file))

    def off_limits(self, key: str) -> Refusal | None:
        """Why a URL must never be requested, not even as the redirect target of a robots.txt."""
        return self.blocked(key) or self._shard_refusal(domain_of(host_of(key)))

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
    ) -> Decision:
        """The scope that a URL falls under, and why it is not wanted, if it is not.

        `seed` is that of the page it was found on. `dated` is a never-fetched URL's sitemap date.
        """
        domain, parent = domain_of(host_of(key)), self.scopes.get(seed) if seed else None
        scope, refusal = self._judge(url, key, domain, role, depth, parent, dated)
        return scope, refusal or self._shard_refusal(domain)

    def _judge(
        self,
        url: str,
        key: str,
        domain: str,
        role: Role,
        depth: int,
        parent: Scope | None,
        dated: datetime | None,
    ) -> Decision:
        if self.settings.blocklist and (blocked := self.blocked(key)):
            return parent, blocked
        if len(url) > self.settings.max_url_length:
            detail = f"it has {len(url):,} bytes; max_url_length is {self.settings.max_url_length}"
            return parent, Refusal(Reason.URL_TOO_LONG, detail)
        if not self.may_reach(domain, role, parent):
            return parent, outside(parent)
        if owner := self.scopes.owner(key):
            return self.scopes.get(owner[0]), None
        is_page = role is Role.PAGE
        if parent and not is_page and self._supports(parent, role, domain):
            return parent, parent.exclusion(url)
        candidates = (
            [parent] if parent and (parent.kind == "any" or parent.covers(key, domain)) else []
        )
        # Most links stay within their own scope, and then no other need be looked up.
        if candidates and is_page and not candidates[0].refusal(url, depth, dated):
            return parent, self._type_or_trap(url)
        candidates += self.scopes.around(key, domain)
        if not candidates:
            return parent, outside(parent)
        if role is Role.REQUISITE:
            if wanting := next((scope for scope in candidates if scope.requisites), None):
                return wanting, wanting.exclusion(url)
            return candidates[0], Refusal(Reason.BINARY, "it is a requisite, and requisites is off")
        for scope in candidates:
            refusal = scope.refusal(url, depth, dated) if is_page else None
            if refusal is None:
                return scope, self._type_or_trap(url) if is_page else scope.exclusion(url)
        return candidates[0], candidates[0].refusal(url, depth, dated)

    def may_reach(self, domain: str, role: str, parent: Scope | None) -> bool:
        """A quick check, which is False only if `judge` would reject the URL at any depth."""
        if role != "page" or self.scopes.domain_digest(domain) is not None:
            return True
        return parent is not None and parent.kind == "any"

    def may_postpone(self, entry: Entry) -> bool:
        """Whether a learned URL pattern may postpone it. URLs that the user named never are."""
        scope = self.scopes.get(entry.seed or "")
        if scope is None or scope.include or not self.settings.trap_patience:
            return False
        if entry.role is Role.FEED:
            return not self.is_site_feed(entry)
        named = scope.site and any(re.search(one, entry.url) for one in scope.site.follow_only)
        return entry.role is Role.PAGE and entry.key not in self.start_keys and not named

    def is_site_feed(self, feed: Entry) -> bool:
        """Whether the feed is linked from a seed, and so is not that of a single post or tag."""
        announcer = identity(feed.discovered_from or feed.url)
        return announcer in self.start_keys or (feed.hops > 0 and feed.depth <= 1)

    def wants_type(self, media_type: str) -> bool:
        """Whether a linked file of this type is archived: it is text, readable, or asked for."""
        return (
            handles(media_type)
            or (media_type.startswith("text/") and media_type not in _PAGE_PARTS)
            or (media_type.startswith("application/") and media_type.endswith(("json", "xml")))
            or self._is_asked_for(media_type)
        )

    def type_limit(self, entry: Entry, media_type: str) -> int | None:
        """The most bytes that are wanted of a response. None leaves that to the size limits."""
        if entry.role is Role.REQUISITE:
            named = guess_binary_type(entry.url) if media_type in VAGUE_TYPES else None
            types = [media_type, named or media_type]
            is_clip = types[1].startswith(("audio/", "video/"))
            return SHORT_CLIP if is_clip and not any(map(self._is_asked_for, types)) else None
        if entry.role is not Role.PAGE or not media_type or self.wants_type(media_type):
            return None
        return None if entry.key in self.start_keys else 0

    def _is_asked_for(self, media_type: str) -> bool:
        return any(fnmatchcase(media_type, pattern) for pattern in self.settings.archive_types)

    def _supports(self, scope: Scope, role: Role, domain: str) -> bool:
        """Sitemaps and requisites may live anywhere, and a feed anywhere on the seed's domain."""
        if role is Role.REQUISITE:
            return scope.requisites
        return role is Role.SITEMAP or (role is Role.FEED and domain in scope.prefixes)

    def _type_or_trap(self, url: str) -> Refusal | None:
        media_type = guess_binary_type(url)
        if media_type and not (self.wants_type(media_type) or may_be_page(url, media_type)):
            detail = f"it looks like {media_type}; add that to archive_types to fetch it"
            return Refusal(Reason.BINARY, detail)
        if self.settings.trap_patience and (pattern := trap_pattern(url, today=self._today)):
            return Refusal(Reason.TRAP, pattern)
        return None

    def _shard_refusal(self, domain: str) -> Refusal | None:
        return self._shard.refusal(domain) if self._shard else None

    def _with(self, scopes: Scopes) -> "Rules":
        """Return a copy, since a task may be reading the original."""
        rules = copy.copy(self)
        rules.scopes = scopes
        return rules


def outside(parent: Scope | None) -> Refusal:
    """The refusal of a URL in no scope. `parent` is the scope of the page that links to it."""
    return _outside_of(parent.kind, parent.seed) if parent else _OUTSIDE_ALL


@lru_cache(maxsize=1024)  # a page's links share it
def _outside_of(kind: str, seed: str) -> Refusal:
    return Refusal(Reason.OUT_OF_SCOPE, f"it is outside the {kind} scope of {seed}")


def may_be_page(url: str, media_type: str) -> bool:
    """Whether a URL that looks like a file may be a page. If it is a file, its body is not read."""
    path = url[len(origin_of(url)) :].partition("?")[0]
    return not _FILE_PATH.search(path) and (
        media_type in _PAGE_PARTS or bool(_PAGE_PATH.search(path))
    )
