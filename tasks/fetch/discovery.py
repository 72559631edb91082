"""The URLs that a lease finds. Each is filtered once, and some are followed at once."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

import pyarrow as pa

from nightcrawl.storage.tables.crawl import FOUND
from nightcrawl.tasks.entry import DAMPING, Entry, Found, Role, key_hash, to_rows
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.host import Host
from nightcrawl.tasks.fetch.link_rows import LinkRows
from nightcrawl.tasks.fetch.off_site import NOFOLLOW, OffSiteLinks, Source
from nightcrawl.tasks.web.actions.markup import Mark, stronger
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.reasons import ACTIONS, Reason
from nightcrawl.tasks.web.urls.names import split
from nightcrawl.tasks.web.urls.normalize import domain_of, host_of, identity, origin_of

SITEMAP_ROLES = frozenset({Role.SITEMAP, Role.FEED})
_ROLES = {role.value: role for role in Role}  # a lookup here is faster than `Role(value)`
_DIFF_PARAMETER = re.compile(r"[?&;=](?:diff|oldid|rev|revision|version)\b")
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
        self._off_site, self._link_rows = OffSiteLinks(context.rules), LinkRows()
        self.followed = 0
        self.woken: set[Host] = set()  # hosts that have been given work

    def add_links(
        self, source: Entry, links: Sequence[Link], fetch_id: str | None, now: datetime
    ) -> None:
        """Filter and follow links. With a `fetch_id`, also store them as that capture's links."""
        if source.role is Role.FEED:
            links = [self._to_edited_page(link, source) for link in links]
        keys = [identity(link.url) for link in links]
        if fetch_id:
            self._link_rows.add(fetch_id, source.key, keys, links)
        # Requisites and the entries of a sitemap keep the depth of their source.
        onward = source.depth + (source.role is Role.PAGE)
        unwanted_roles = () if self._context.settings.sitemaps else SITEMAP_ROLES
        wanted: list[Found] = []
        for key, link in self._off_site.sift(Source(source, onward, now), keys, links, self._found):
            if key == source.key or link.role in unwanted_roles:
                continue
            depth = source.depth if link.role == "requisite" else onward
            found = self.note(source, link, key, depth, now)
            if found.reason is None and not link.nofollow:
                wanted.append(found)
                self._follow(found)
        # OPIC: a page passes its score on to those it links to, once, when it is first fetched.
        if wanted and not source.capture_id:
            self.credit(wanted, DAMPING * source.score / len(wanted))

    def add_sitemaps(self, page: Entry, links: Sequence[Link], now: datetime) -> None:
        """Add the main sitemaps of a page's site. They count as named by its robots.txt."""
        scope = self._rules.scopes.get(page.seed or "") if links else None
        if scope and scope.max_depth != 0:
            source = f"{origin_of(page.url)}/robots.txt"
            named_by = Entry(source, source, depth=page.depth, score=0, seed=scope.seed)
            self.add_links(named_by, links, None, now)

    def add_subresources(self, source: Entry, urls: Iterable[str], fetch_id: str) -> None:
        """Store the URLs that a rendered page loaded as its links, so that exports include them."""
        links = [Link(url, role=Role.REQUISITE) for url in dict.fromkeys(urls)]
        self._link_rows.add(fetch_id, source.key, [identity(link.url) for link in links], links)

    def note(self, source: Entry, link: Link, key: str, depth: int, now: datetime) -> Found:
        before = self._found.get(key)
        if before is None and (off_site := self._off_site.take(key)):
            page, earlier = off_site
            before = self.note(page.entry, earlier, key, page.depth, page.fetched_at)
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
        found, self._found = to_rows(FOUND, list(self._found.values())), {}
        return pa.concat_tables([found, self._off_site.hand_over()]), self._link_rows.hand_over()

    def _to_edited_page(self, link: Link, feed: Entry) -> Link:
        """A wiki's feed links to the diff of each edit. Point it at the page, if that is known."""
        key = identity(link.url)
        script, pairs = key.partition("?")[0], split(key)[1]
        if not link.modified or len(pairs) < 2 or not _DIFF_PARAMETER.search(key):
            return link
        folder = (feed.discovered_from or key).partition("?")[0].rpartition("/")[0]
        pages = (
            page
            for name, value in pairs
            if value
            for page in (f"{folder}/{value}", f"{script}/{value}", f"{script}?{name}={value}")
        )
        known = (page for page in pages if self.knows(identity(page)))
        return link._replace(url=next(known, link.url))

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
            refusal = NOFOLLOW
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
