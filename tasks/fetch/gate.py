"""Nothing is requested until the user's rules, robots.txt and the URL patterns let it by."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from nightcrawl.tasks.entry import Entry, Role
from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.discovery import LISTINGS, Discovery
from nightcrawl.tasks.fetch.errands.renderer import Renderer
from nightcrawl.tasks.fetch.errands.sessions import Sessions
from nightcrawl.tasks.fetch.host import Host, QueuedUrl, RedirectChain, RobotsRequest, SideRequest
from nightcrawl.tasks.fetch.recorder import Recorder
from nightcrawl.tasks.fetch.rendered_visit import RenderedVisit
from nightcrawl.tasks.fetch.robots_cache import RobotsCache
from nightcrawl.tasks.fetch.visit import Visit
from nightcrawl.tasks.fetch.visit_writer import VisitWriter
from nightcrawl.tasks.frontier.patterns.learner import CHECK_EVERY
from nightcrawl.tasks.web.actions.markup import Mark
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.robots.permission import Permission
from nightcrawl.tasks.web.session import actions
from nightcrawl.tasks.web.urls.normalize import identity, origin_of, resolve
from nightcrawl.tasks.web.urls.probes import is_probe


@dataclass
class Gate:
    _context: FetchContext
    _recorder: Recorder
    _discovery: Discovery
    _sessions: Sessions
    _renderer: Renderer
    _robots: RobotsCache
    _host_named: Callable[[str], Host | None]  # None for a host outside the lease's domains
    _sitemaps_noted: set[tuple[str, str]] = field(default_factory=set)  # origins, with seeds
    _requested: set[str] = field(default_factory=set)  # keys

    def next_request(
        self, host: Host, now: datetime, *, may_visit: bool
    ) -> RobotsRequest | SideRequest | Visit | None:
        """Record the URLs that are refused, up to the first that needs a request."""
        if not host.robots_requests and (step := self._next_side_request(host, now)):
            return step
        while not host.robots_requests and host.queue and may_visit and not host.occupied:
            queued = host.queue.take()
            if queued.entry.key in self._requested and not queued.chain:
                host.queue.refund(queued)
                continue
            entry, origin = self._judged(queued.entry, host, now), origin_of(queued.entry.url)
            if entry and not self._robots.is_known(origin, now):
                host.queue.put_back(queued)
                return self._robots.request_for(origin, now)
            if entry and self._permitted(
                entry, host, permission := self._robots.entries[origin], now
            ):
                return self._visit(host, queued, entry, permission)
            host.queue.refund(queued)
        return host.robots_requests.popleft() if host.robots_requests else None

    def _visit(
        self, host: Host, queued: QueuedUrl, entry: Entry, permission: Permission
    ) -> Visit | None:
        mode = self._context.render_for(entry) if entry.role is Role.PAGE else "never"
        needs_tab = mode == "always" or (mode == "auto" and host.scripts.expects_rendering)
        if not self._sessions.is_ready(entry.url, host) or (
            needs_tab and not self._renderer.admits(host)
        ):
            host.queue.put_back(queued)
            return None
        self._requested.add(entry.key)
        barred = permission.ai_refusal(entry.url) is not None
        shared = self._context, self._recorder, self._discovery, self._sessions
        writer, chain = VisitWriter(*shared, host, entry, barred), queued.chain or RedirectChain()
        if mode == "never":
            return Visit(writer, chain)
        return RenderedVisit(writer, chain, self._renderer, mode)

    def _next_side_request(self, host: Host, now: datetime) -> RobotsRequest | SideRequest | None:
        context, waiting, marks = self._context, host.side_requests, self._discovery.marks
        while waiting:
            url, origin = waiting[0].url, origin_of(waiting[0].url)
            refusal = context.rules.off_limits(identity(url)) or self._robots.private.get(origin)
            refusal = refusal or self._sessions.action_refusal(url, waiting[0].role, marks)
            if not (refusal or waiting[0].answer.cancelled() or self._robots.is_known(origin, now)):
                lacking = [name for name in host.pace.borrows or () if not self._host_named(name)]
                if not (
                    origin in self._robots.awaited and lacking and (borrow := waiting[0].borrow)
                ):
                    return self._robots.request_for(origin, now)
                refusal = borrow(lacking[-1])  # its robots.txt has moved there
            request = waiting.popleft()
            if not (refusal or request.answer.cancelled()):
                for_ai, own = context.settings.purpose == "ai", context.rules.settings.owns(url)
                refusal = self._robots.entries[origin].refusal(url, for_ai=for_ai, own=own)
            if refusal:
                request.refuse(refusal)
            elif request.answer.set_running_or_notify_cancel():
                return request
        return None

    def _judged(self, entry: Entry, host: Host, now: datetime) -> Entry | None:
        """The entry under today's rules, or None once it is recorded as turned down."""
        rules = self._context.rules
        dated = None if entry.capture_id else entry.hinted_at
        scope, refusal = rules.judge(
            entry.url, entry.key, entry.role, entry.depth, entry.seed, dated
        )
        if scope and scope.seed != entry.seed:
            entry = entry._replace(seed=scope.seed)
        if entry.role in LISTINGS and not self._context.settings.sitemaps:
            refusal = Refusal(Reason.EXCLUDED, "sitemaps is off")
        mark = self._discovery.marks.get(entry.key, entry.action)
        if not mark and entry.reason == Reason.LOGOUT:  # in a store from before there were marks
            mark = Mark.LOGOUT
        refusal = refusal or self._context.action_refusal(entry.url, mark, scope)
        if refusal := refusal or self._robots.private.get(origin_of(entry.url)):
            digest = rules.digest(host.pace.domain)
            self._recorder.visit(outcomes.turned_down(entry, refusal, digest, now))
            return None
        return entry

    def _permitted(self, entry: Entry, host: Host, permission: Permission, now: datetime) -> bool:
        self._note_sitemaps(entry, permission, now)
        rules = self._context.rules
        for_ai, own = self._context.settings.purpose == "ai", rules.settings.owns(entry.url)
        refusal = permission.refusal(entry.url.partition("#")[0], for_ai=for_ai, own=own)
        until = permission.expires_at
        if not refusal and (
            refusal := self._sessions.refusal(entry.url, host, now) or self._suspicion(entry, now)
        ):
            until = now  # for the next run, which may have other credentials
        if refusal is None:
            return not self._postpones(entry, host, now)
        if refusal.reason is Reason.AI_OPT_OUT:
            after = outcomes.turned_down(entry, refusal, rules.digest(host.pace.domain), now)
        else:
            after = outcomes.put_off(entry, refusal, now, until)
        self._recorder.visit(after)
        return False

    def _suspicion(self, entry: Entry, now: datetime) -> Refusal | None:
        if not self._context.private_site(entry.url) or entry.key in self._context.rules.starts:
            return None
        scope = self._context.rules.scopes.get(entry.seed or "")
        mark = self._discovery.marks.get(entry.key, entry.action)
        return actions.suspicion(entry.url, mark, scope.include if scope else (), now.date())

    def _postpones(self, entry: Entry, host: Host, now: datetime) -> bool:
        """Whether its pattern has yielded nothing new. If so, that is recorded."""
        context = self._context
        stale = entry.captured_at and entry.captured_at < now - context.revisits.max_revisit
        if stale or is_probe(entry.key) or not context.rules.may_postpone(entry):
            return False
        stale_before = now - CHECK_EVERY
        if context.refresh_before and entry.role is Role.PAGE:  # a feed has no text to refresh
            stale_before = max(stale_before, context.refresh_before)
        if not (refusal := host.patterns.refusal(entry, now, stale_before)):
            return False
        host.changed = True
        after = outcomes.put_off(entry, refusal, now, now + CHECK_EVERY)
        rules = context.rules.digest(host.pace.domain) if refusal.reason is Reason.JUNK else None
        # Should it be fetched again, it is judged by its body.
        self._recorder.visit(
            after._replace(rules=rules, digest=None, etag=None, last_modified=None)
        )
        return True

    def _note_sitemaps(self, entry: Entry, permission: Permission, now: datetime) -> None:
        scope, origin = self._context.rules.scopes.get(entry.seed or ""), permission.origin
        if not scope or scope.max_depth == 0 or entry.role is not Role.PAGE or permission.failures:
            return
        if (origin, scope.seed) not in self._sitemaps_noted:
            self._sitemaps_noted.add((origin, scope.seed))
            source = f"{origin}/robots.txt"
            urls = (
                resolve(name, source) for name in permission.robots.sitemaps or ["/sitemap.xml"]
            )
            links = [Link(url, role=Role.SITEMAP) for url in urls if url]
            named_by = Entry(source, source, depth=entry.depth, score=0, seed=scope.seed)
            self._discovery.add_links(named_by, links, None, now)
