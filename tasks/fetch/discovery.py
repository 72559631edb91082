"""The URLs that a lease finds. Each is filtered once, and some are followed at once."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

import pyarrow as pa

from nightcrawl.storage.tables.crawl import FOUND, LINKS
from nightcrawl.tasks.entry import DAMPING, Entry, Found, Role, key_hash, to_rows
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.host import Host
from nightcrawl.tasks.web.actions.markup import Mark, stronger
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.reasons import ACTIONS, Reason, Refusal
from nightcrawl.tasks.web.urls.names import split
from nightcrawl.tasks.web.urls.normalize import domain_of, host_of, identity

SITEMAP_ROLES = frozenset({Role.SITEMAP, Role.FEED})
_ROLES = {role.value: role for role in Role}  # a lookup here is faster than `Role(value)`
_PACK_EVERY = 10_000  # links; Arrow holds them in a third of the memory
_NOFOLLOW = Refusal(Reason.NOFOLLOW, "every link to it, or the page that holds it, says nofollow")
_DIFF_PARAMETER = re.compile(r"[?&;=](?:diff|oldid|rev|revision|version)\b")
_OUTSIDE = Reason.OUT_OF_SCOPE
_WANTED = (None, Reason.OTHER_SHARD)  # by this crawler, or by the one it is handed to
# Reasons that depend on the link's markup or date, so another link to the URL may be accepted.
_DEPEND_ON_MARKUP = frozenset({Reason.NOFOLLOW, Reason.TOO_OLD, Reason.BUTTON})
# Reasons that depend on the link's role, or on the page that has the link.
_DEPEND_ON_SOURCE = frozenset({Reason.MAX_DEPTH, Reason.OUT_OF_SCOPE, Reason.BINARY})


class Discovery:
    def __init__(self, context: FetchContext, hosts: Mapping[str, Host], known: pa.Table) -> None:
        self._context, self._rules, self.hosts = context, context.rules, hosts
        self._known = known["hash"].to_numpy().data  # numpy is slow at searching for one value
        self._redirects = known["redirects"].to_numpy()
        self._redirected: dict[str, bool] = {}  # by key, for URLs fetched in this lease
        self._claimed: set[str] = set()
        self._found: dict[str, Found] = {}
        self.marks: dict[str, str] = {}  # by key, the marks that a plain link cannot remove
        self._links: list[tuple[object, ...]] = []
        self._packed: list[pa.Table] = []
        self.followed = 0
        self.woken: set[Host] = set()  # hosts that have been given work

    def add_links(
        self, source: Entry, links: Iterable[Link], fetch_id: str | None, now: datetime
    ) -> None:
        """Filter and follow links. With a `fetch_id`, also store them as that capture's links."""
        wanted: list[Found] = []
        # Requisites and the entries of a sitemap keep the depth of their source.
        onward = source.depth + (source.role is Role.PAGE)
        own_key, may_reach, in_feed = source.key, self._rules.may_reach, source.role is Role.FEED
        parent = self._rules.scopes.get(source.seed or "")
        for link in links:
            url, anchor, nofollow, role, modified, _ = link
            key = identity(url)
            if modified and in_feed and (page := self._edited_page(key, source)):
                link, key = link._replace(url=page), identity(page)
                url = page
            if fetch_id:
                self._links.append((fetch_id, own_key, key, url, role, anchor, nofollow))
            if key == own_key or (role in SITEMAP_ROLES and not self._context.settings.sitemaps):
                continue
            met = None if modified else self._found.get(key)
            if met and met.reason is _OUTSIDE and not may_reach(met.domain, role, parent):
                continue
            found = self.note(
                source, link, key, source.depth if role == "requisite" else onward, now
            )
            if found.reason is None and not nofollow:
                wanted.append(found)
                self._follow(found)
        if len(self._links) >= _PACK_EVERY:
            self._pack()
        # OPIC: a page passes its score on to those it links to, once, when it is first fetched.
        if wanted and not source.capture_id:
            self.credit(wanted, DAMPING * source.score / len(wanted))

    def add_subresources(self, source: Entry, urls: Iterable[str], fetch_id: str) -> None:
        """Store the URLs that a rendered page loaded as its links, so that exports include them."""
        for url in dict.fromkeys(urls):
            self._links.append(
                (fetch_id, source.key, identity(url), url, Role.REQUISITE, "", False)
            )

    def note(self, source: Entry, link: Link, key: str, depth: int, now: datetime) -> Found:
        before = self._found.get(key)
        if before and before.action != link.action:
            link = link._replace(action=stronger(before.action, link.action))
            before.action = link.action
        if link.action and link.action != Mark.BUTTON:
            self.marks.setdefault(key, link.action)
        if before is None or (not link.nofollow and self._may_improve(before, source, link, depth)):
            found = self._judge(source, link, key, depth, now)
            if before is None:
                self._found[key] = before = found
            elif found.reason in _WANTED or before.reason in (Reason.NOFOLLOW, Reason.BUTTON):
                found.gain, found.hinted_at = before.gain, before.hinted_at
                found.min_days = before.min_days
                self._found[key] = before = found
        if link.modified:
            shortest, _ = self._context.revisit_bounds(self._rules.scopes.get(before.seed or ""))
            before.hinted_at = max(link.modified, before.hinted_at or link.modified)
            before.min_days = shortest / timedelta(days=1)
        return before

    def mark(self, entry: Entry, action: str, now: datetime) -> None:
        """Store an action mark for a URL, such as that the session ended after its request."""
        link = Link(entry.url, role=entry.role, action=action)
        self.note(entry, link, entry.key, entry.depth, now)
        self.marks[entry.key] = action

    def credit(self, targets: Iterable[Found], gain: float) -> None:
        for found in targets:
            found.gain += gain
            if host := self.hosts.get(found.host):
                host.queue.credit(found.key, gain)

    def claim(self, found: Found) -> bool:
        """Whether the URL is new and this lease may fetch it. True at most once for a URL."""
        host = self.hosts.get(found.host)
        if not (host and host.follows) or found.key in self._claimed:
            return False
        self._claimed.add(found.key)
        return self._place(found.key) is None

    def knows(self, key: str) -> bool:
        """Whether the URL is in the frontier, or will be after this lease's commit."""
        if found := self._found.get(key):
            return found.reason is None
        return key in self._redirected or self._place(key) is not None

    def answered(self, key: str, *, redirect: bool) -> None:
        self._redirected[key] = redirect

    def is_redirect(self, key: str) -> bool:
        """Whether the URL redirected when it was last requested."""
        if key in self._redirected:
            return self._redirected[key]
        return (place := self._place(key)) is not None and bool(self._redirects[place])

    def hand_over(self) -> tuple[pa.Table, pa.Table]:
        """The URLs found and the links seen since the last call."""
        self._pack()
        found, edges = list(self._found.values()), self._packed
        self._found, self._packed = {}, []
        return to_rows(FOUND, found), pa.concat_tables(edges)

    def _edited_page(self, key: str, feed: Entry) -> str | None:
        """A wiki's feed links to the diff of each edit. Returns the known page that was edited."""
        script, pairs = key.partition("?")[0], split(key)[1]
        if len(pairs) < 2 or not _DIFF_PARAMETER.search(key):
            return None
        folder = (feed.discovered_from or key).partition("?")[0].rpartition("/")[0]
        pages = (
            page
            for name, value in pairs
            if value
            for page in (f"{folder}/{value}", f"{script}/{value}", f"{script}?{name}={value}")
        )
        return next((page for page in pages if self.knows(identity(page))), None)

    def _pack(self) -> None:
        columns = [list(column) for column in zip(*self._links, strict=True)]
        self._packed.append(pa.table(columns, schema=LINKS.schema) if columns else LINKS.rows([]))
        self._links = []

    def _place(self, key: str) -> int | None:
        place = bisect_left(self._known, number := key_hash(key))
        return place if place < len(self._known) and self._known[place] == number else None

    def _may_improve(self, before: Found, source: Entry, link: Link, depth: int) -> bool:
        if before.reason in _WANTED:
            return depth < before.depth
        return before.reason in _DEPEND_ON_MARKUP or (
            before.reason in _DEPEND_ON_SOURCE
            and (depth < before.depth or link.role != before.role or source.seed != before.seed)
        )

    def _judge(self, source: Entry, link: Link, key: str, depth: int, now: datetime) -> Found:
        host, role = host_of(key), _ROLES[link.role]
        scope, refusal = self._rules.judge(link.url, key, role, depth, source.seed, link.modified)
        seed = scope.seed if scope else None
        found = Found(key, link.url, host, domain_of(host), role, seed, depth, now, source.url)
        found.action = link.action
        refusal = refusal or self._context.action_refusal(link.url, link.action, scope)
        if link.nofollow and not (refusal and refusal.reason in ACTIONS):
            refusal = _NOFOLLOW
        if refusal:
            found.reason, found.detail = refusal.reason, refusal.detail
            found.rules = self._rules.digest(found.domain)
        return found

    def _follow(self, found: Found) -> None:
        if self.claim(found):
            host = self.hosts[found.host]
            host.queue.add(found.as_entry())
            self.woken.add(host)
            self.followed += found.role is Role.PAGE
