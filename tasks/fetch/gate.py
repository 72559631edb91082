"""Nothing is requested until the user's rules, robots.txt and the URL patterns let it by."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

import pyarrow as pa

from nightcrawl.storage.tables.crawl import ROBOTS
from nightcrawl.tasks.entry import Entry, Role, to_rows
from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.discovery import LISTINGS, Discovery
from nightcrawl.tasks.fetch.errands.renderer import Renderer
from nightcrawl.tasks.fetch.errands.session import ROLE as LOGIN
from nightcrawl.tasks.fetch.errands.sessions import Sessions
from nightcrawl.tasks.fetch.host import Host, QueuedUrl, RobotsRequest, SideRequest
from nightcrawl.tasks.fetch.outcomes import Outcome
from nightcrawl.tasks.fetch.recorder import UNSENT, Answer, Recorder
from nightcrawl.tasks.fetch.rendered_visit import RenderedVisit
from nightcrawl.tasks.fetch.visit import Visit
from nightcrawl.tasks.frontier.patterns.learner import CHECK_EVERY
from nightcrawl.tasks.web.actions.address import action_in
from nightcrawl.tasks.web.actions.markup import Mark
from nightcrawl.tasks.web.http.client import Client
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.robots import tdmrep
from nightcrawl.tasks.web.robots.permission import MAX_HOPS, Permission, RobotsState
from nightcrawl.tasks.web.session import actions
from nightcrawl.tasks.web.urls.normalize import host_of, identity, origin_of, resolve
from nightcrawl.tasks.web.urls.probes import is_probe

_DOUBT_AFTER = 5  # failures in a row, after which robots.txt is asked whether the site is there


class Gate:
    """`host_named` gives a host of the lease's domains, or None for any other."""

    def __init__(
        self,
        context: FetchContext,
        stored: pa.Table,
        recorder: Recorder,
        discovery: Discovery,
        sessions: Sessions,
        renderer: Renderer,
        host_named: Callable[[str], Host | None],
    ) -> None:
        self._context, self._recorder, self._discovery = context, recorder, discovery
        self._sessions, self._renderer, self._host_named = sessions, renderer, host_named
        self._permissions = {row["origin"]: Permission(**row) for row in stored.to_pylist()}
        self._renewed: dict[str, Permission] = {}
        self._awaited: set[str] = set()
        self._private: dict[str, Refusal] = {}
        self._mapped: set[tuple[str, str]] = set()
        self._asked: set[str] = set()

    def next_request(
        self, host: Host, now: datetime, *, may_visit: bool
    ) -> RobotsRequest | SideRequest | Visit | None:
        """Record the URLs that are refused, up to the first that needs a request."""
        if not host.robots_requests and (step := self._next_side_request(host, now)):
            return step
        while not host.robots_requests and host.queue and may_visit and not host.occupied:
            queued = host.queue.take()
            if queued.entry.key in self._asked and not queued.chain:
                host.queue.refund(queued)
                continue
            entry, origin = self._judged(queued.entry, host, now), origin_of(queued.entry.url)
            if entry and not self._knows(origin, now):
                host.queue.put_back(queued)
                return self._ask_permission(origin, now)
            if entry and self._permitted(entry, host, permission := self._permissions[origin], now):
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
        self._asked.add(entry.key)
        barred = permission.ai_refusal(entry.url) is not None
        given = self._context, self._recorder, self._discovery, self._sessions, host
        if mode == "never":
            return Visit(*given, QueuedUrl(entry, queued.chain), barred)
        return RenderedVisit(self._renderer, mode, *given, QueuedUrl(entry, queued.chain), barred)

    def _next_side_request(self, host: Host, now: datetime) -> RobotsRequest | SideRequest | None:
        context, waiting = self._context, host.side_requests
        while waiting:
            url, origin = waiting[0].url, origin_of(waiting[0].url)
            refusal = context.rules.off_limits(identity(url)) or self._private.get(origin)
            refusal = refusal or self._side_action(url, waiting[0].role)
            if not (refusal or waiting[0].answer.cancelled() or self._knows(origin, now)):
                lacking = [name for name in host.pace.borrows or () if not self._host_named(name)]
                if not (origin in self._awaited and lacking and (borrow := waiting[0].borrow)):
                    return self._ask_permission(origin, now)
                refusal = borrow(lacking[-1])  # its robots.txt has moved there
            request = waiting.popleft()
            if not (refusal or request.answer.cancelled()):
                for_ai, own = context.settings.purpose == "ai", context.rules.settings.owns(url)
                refusal = self._permissions[origin].refusal(url, for_ai=for_ai, own=own)
            if refusal:
                request.refuse(refusal)
            elif request.answer.set_running_or_notify_cancel():
                return request
        return None

    def _side_action(self, url: str, role: str = "robots") -> Refusal | None:
        """A page's data may carry a token against forgery, and a login may pass /approve."""
        if not (session := self._sessions.of(url)) or session.is_form(url):
            return None
        sign, mark = action_in(url), self._discovery.marks.get(identity(url))
        if not (mark or (sign and (sign.is_logout or role != LOGIN))):
            return None
        scope = self._context.rules.scopes.get(session.site.seeds[0])
        return self._context.action_refusal(url, mark, scope)

    def _knows(self, origin: str, now: datetime) -> bool:
        """Whether its robots.txt and its tdmrep.json are at hand, as far as they are needed."""
        permission = self._permissions.get(origin)
        return bool(permission and self._holds(origin, now) and not self._lacks_tdm(permission))

    def _holds(self, origin: str, now: datetime) -> bool:
        permission = self._permissions.get(origin)
        return bool(permission and permission.holds(now, self._context.refresh_before))

    def _ask_permission(self, origin: str, now: datetime) -> RobotsRequest | None:
        if origin in self._awaited:
            return None
        self._awaited.add(origin)
        for_tdm = self._holds(origin, now)
        return RobotsRequest(
            origin, origin + (tdmrep.PATH if for_tdm else "/robots.txt"), 0, for_tdm
        )

    def request(self, request: RobotsRequest, client: Client) -> Exchange:
        size = self._context.settings.max_robots_size
        exchange = self._sessions.send(client, request.url, max_size=size, keep_prefix=True)
        return self._sessions.redact(exchange) if self._sessions.of(request.url) else exchange

    def conclude(self, request: RobotsRequest, answer: Answer) -> None:
        exchange, owner = answer.exchange, self._host_named(host_of(request.origin))
        assert owner is not None
        fault = outcomes.fault_of(exchange)
        target = exchange.location
        if target and self._side_action(target):
            target = None
        if not (fault and fault.reason in UNSENT and not exchange.request):
            outcome = Outcome.REDIRECT if target else Outcome.FAILED if fault else Outcome.OK
            self._recorder.fetch(answer, "robots", outcome, fault=fault, location=target)
        if fault and fault.reason is Reason.INTERRUPTED:
            return
        if request.for_tdm:
            self._conclude_tdm(request, exchange, owner, target)
            return
        if target and (blocked := self._context.rules.off_limits(identity(target))):
            exchange = Exchange(target, failure=blocked)
        elif target and request.hops < MAX_HOPS and self._pass_on(request, target, owner):
            return
        if fault and fault.reason is Reason.PRIVATE_ADDRESS and not request.hops:
            self._private[request.origin] = fault
        else:
            self._renew(request.origin, exchange, answer.ended)
            if not owner.occupied:  # what its pages borrow is learned afresh each day
                owner.pace.borrows = None
            if self._permissions[request.origin].state is RobotsState.UNREACHABLE and request.hops:
                owner.pace.hold(answer.ended + timedelta(seconds=2))
            # The usual redirect, to https or to www, ends at the robots.txt that is needed next.
            # A failure is not passed on: it may be ours, such as the address guard's refusal.
            last = origin_of(request.url)
            ends_there = request.url == f"{last}/robots.txt" and not (target or exchange.failure)
            if ends_there and last != request.origin:
                self._renew(last, exchange, answer.ended)
        self._awaited.discard(request.origin)
        self._discovery.woken.add(owner)
        owner.changed = True

    def doubt(self, host: Host, url: str, now: datetime) -> None:
        """After a few failures in a row, find out whether it is those pages or the whole site."""
        origin = origin_of(url)
        if host.pace.failures == _DOUBT_AFTER and (permission := self._permissions.get(origin)):
            self._permissions[origin] = self._renewed[origin] = replace(permission, expires_at=now)

    def hand_over(self) -> pa.Table:
        renewed, self._renewed = list(self._renewed.values()), {}
        return to_rows(ROBOTS, renewed)

    def _lacks_tdm(self, permission: Permission) -> bool:
        return (
            self._context.settings.purpose == "ai"
            and permission.reservations is None
            and not permission.refusal(permission.origin + tdmrep.PATH, for_ai=False)
        )

    def _conclude_tdm(
        self, request: RobotsRequest, answer: Exchange, owner: Host, to: str | None
    ) -> None:
        host = self._host_named(host_of(to)) if to and request.hops < MAX_HOPS else None
        if to and host and not self._context.rules.off_limits(identity(to)):
            host.robots_requests.append(replace(request, url=to, hops=request.hops + 1))
            self._discovery.woken.add(host)
            return
        permission = self._permissions[request.origin]
        body = answer.body if answer.status == 200 and not answer.failure else b""
        self._permissions[request.origin] = self._renewed[request.origin] = replace(
            permission, reservations=body if tdmrep.Reservations(body).rules else b""
        )
        self._awaited.discard(request.origin)
        self._discovery.woken.add(owner)

    def _pass_on(self, request: RobotsRequest, target: str, owner: Host) -> bool:
        if host := self._host_named(host_of(target)):
            host.robots_requests.append(RobotsRequest(request.origin, target, request.hops + 1))
            self._discovery.woken.add(host)
            return True
        # That host belongs to another lease. Ask for a lease that holds both, and start over.
        borrows = owner.pace.borrows or []
        owner.pace.borrows = [*borrows, host_of(target)]
        owner.changed = True
        return len(borrows) < MAX_HOPS

    def _renew(self, origin: str, exchange: Exchange, now: datetime) -> None:
        permission = Permission.from_answer(origin, exchange, now, self._permissions.get(origin))
        self._permissions[origin] = self._renewed[origin] = permission
        if host := self._host_named(permission.host):
            delays = (
                other.robots.crawl_delay() or 0
                for other in self._permissions.values()
                if other.host == host.name and other.expires_at > now
            )
            if not permission.failures:
                host.pace.crawl_delay = max(delays) or None
            host.pace.settle(host.delay)
            host.changed = True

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
        if refusal := refusal or self._private.get(origin_of(entry.url)):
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
        if (origin, scope.seed) not in self._mapped:
            self._mapped.add((origin, scope.seed))
            source = f"{origin}/robots.txt"
            urls = (
                resolve(name, source) for name in permission.robots.sitemaps or ["/sitemap.xml"]
            )
            links = [Link(url, role=Role.SITEMAP) for url in urls if url]
            named_by = Entry(source, source, depth=entry.depth, score=0, seed=scope.seed)
            self._discovery.add_links(named_by, links, None, now)
