"""Pick a host's next request. It must pass the user's rules, robots.txt and the URL patterns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from nightcrawl.tasks.entry import Entry, Role
from nightcrawl.tasks.fetch import outcomes, usual_sitemaps
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.discovery import SITEMAP_ROLES, Discovery
from nightcrawl.tasks.fetch.host import Host, QueuedUrl, RedirectChain, RobotsRequest, Subrequest
from nightcrawl.tasks.fetch.login.sessions import Sessions
from nightcrawl.tasks.fetch.recorder import Recorder
from nightcrawl.tasks.fetch.render.renderer import Renderer
from nightcrawl.tasks.fetch.rendered_visit import RenderedVisit
from nightcrawl.tasks.fetch.robots_cache import RobotsCache
from nightcrawl.tasks.fetch.visit import Visit
from nightcrawl.tasks.fetch.visit_writer import VisitWriter
from nightcrawl.tasks.frontier.patterns.learner import CHECK_EVERY
from nightcrawl.tasks.web.actions.markup import Mark
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.robots.cache_entry import RobotsCacheEntry
from nightcrawl.tasks.web.session import actions
from nightcrawl.tasks.web.urls.normalize import identity, origin_of
from nightcrawl.tasks.web.urls.probes import is_probe


@dataclass
class RequestFilter:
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
    ) -> RobotsRequest | Subrequest | Visit | None:
        """Take URLs from the host's queue until one needs a request. Refused URLs are recorded."""
        if not host.robots_requests and (step := self._next_subrequest(host, now)):
            return step
        while not host.robots_requests and host.queue and may_visit and not host.occupied:
            queued = host.queue.take()
            if queued.entry.key in self._requested and not queued.chain:
                host.queue.refund(queued)
                continue
            entry, origin = self._apply_rules(queued.entry, host, now), origin_of(queued.entry.url)
            if entry and not self._robots.is_known(origin, now):
                host.queue.put_back(queued)
                return self._robots.request_for(origin, now)
            if entry and self._is_allowed(entry, host, now):
                return self._visit(host, queued, entry)
            host.queue.refund(queued)
        return host.robots_requests.popleft() if host.robots_requests else None

    def _visit(self, host: Host, queued: QueuedUrl, entry: Entry) -> Visit | None:
        mode = self._context.render_for(entry) if entry.role is Role.PAGE else "never"
        needs_tab = mode == "always" or (mode == "auto" and host.scripts.expects_rendering)
        if not self._sessions.is_ready(entry.url, host) or (
            needs_tab and not self._renderer.admits(host)
        ):
            host.queue.put_back(queued)
            return None
        self._requested.add(entry.key)
        barred = self._robots.entries[origin_of(entry.url)].ai_refusal(entry.url) is not None
        shared = self._context, self._recorder, self._discovery, self._sessions
        writer, chain = VisitWriter(*shared, host, entry, barred), queued.chain or RedirectChain()
        if mode == "never":
            return Visit(writer, chain)
        return RenderedVisit(writer, chain, self._renderer, mode)

    def _next_subrequest(self, host: Host, now: datetime) -> RobotsRequest | Subrequest | None:
        rules, robots, marks = self._context.rules, self._robots, self._discovery.marks
        while host.subrequests:
            request = host.subrequests[0]
            origin = origin_of(request.url)
            refusal = rules.off_limits(identity(request.url)) or robots.private.get(origin)
            refusal = refusal or self._sessions.action_refusal(request.url, request.role, marks)
            if not (refusal or request.response.cancelled() or robots.is_known(origin, now)):
                lacking = [name for name in host.state.borrows or () if not self._host_named(name)]
                if not (origin in robots.awaited and lacking and request.borrow):
                    return robots.request_for(origin, now)
                refusal = request.borrow(lacking[-1])  # its robots.txt has moved there
            host.subrequests.popleft()
            if not (refusal or request.response.cancelled()):
                refusal = robots.refusal(request.url)
            if refusal:
                request.refuse(refusal)
            elif request.response.set_running_or_notify_cancel():
                return request
        return None

    def _apply_rules(self, entry: Entry, host: Host, now: datetime) -> Entry | None:
        """Apply the user's current rules. If they reject the URL, record that and return None."""
        rules = self._context.rules
        dated = None if entry.capture_id else entry.hinted_at
        scope, refusal = rules.judge(
            entry.url, entry.key, entry.role, entry.depth, entry.seed, dated
        )
        if scope and scope.seed != entry.seed:
            entry = entry._replace(seed=scope.seed)
        if entry.role in SITEMAP_ROLES and not self._context.settings.sitemaps:
            refusal = Refusal(Reason.EXCLUDED, "sitemaps is off")
        mark = self._discovery.marks.get(entry.key, entry.action)
        if not mark and entry.reason == Reason.LOGOUT:  # old stores have no marks
            mark = Mark.LOGOUT
        refusal = refusal or self._context.action_refusal(entry.url, mark, scope)
        if refusal := refusal or self._robots.private.get(origin_of(entry.url)):
            digest = rules.digest(host.state.domain)
            self._recorder.visit(outcomes.rejected(entry, refusal, digest, now))
            return None
        return entry

    def _is_allowed(self, entry: Entry, host: Host, now: datetime) -> bool:
        rules, cached = self._context.rules, self._robots.entries[origin_of(entry.url)]
        self._note_sitemaps(entry, cached, now)
        refusal, until = self._robots.refusal(entry.url), cached.expires_at
        if not refusal:
            refusal = self._sessions.refusal(entry.url, host, now) or self._suspicion(entry, now)
            until = now  # for the next run, which may have other credentials
        if refusal is None:
            return not self._postpones(entry, host, now)
        if refusal.reason is Reason.AI_OPT_OUT:
            after = outcomes.rejected(entry, refusal, rules.digest(host.state.domain), now)
        else:
            after = outcomes.postponed(entry, refusal, now, until)
        self._recorder.visit(after)
        return False

    def _suspicion(self, entry: Entry, now: datetime) -> Refusal | None:
        """Refuse a URL after which a login session once ended."""
        if not self._context.private_site(entry.url) or entry.key in self._context.rules.start_keys:
            return None
        scope = self._context.rules.scopes.get(entry.seed or "")
        mark = self._discovery.marks.get(entry.key, entry.action)
        return actions.suspicion(entry.url, mark, scope.include if scope else (), now.date())

    def _postpones(self, entry: Entry, host: Host, now: datetime) -> bool:
        """Postpone the URL if its pattern has yielded nothing new. Returns whether it did."""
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
        after = outcomes.postponed(entry, refusal, now, now + CHECK_EVERY)
        rules = context.rules.digest(host.state.domain) if refusal.reason is Reason.JUNK else None
        # Drop the validators, so that the next fetch gets a body to judge.
        self._recorder.visit(
            after._replace(rules=rules, digest=None, etag=None, last_modified=None)
        )
        return True

    def _note_sitemaps(self, entry: Entry, cached: RobotsCacheEntry, now: datetime) -> None:
        if entry.role is not Role.PAGE or cached.failures:
            return
        links = usual_sitemaps.of_folder(entry, self._context.rules)
        if (noted := (cached.origin, entry.seed or "")) not in self._sitemaps_noted:
            self._sitemaps_noted.add(noted)
            links += usual_sitemaps.of_origin(cached.origin, cached.robots.sitemaps)
        self._discovery.add_sitemaps(entry, links, now)
