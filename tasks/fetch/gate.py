"""Nothing is requested until the user's rules, robots.txt and the trap counters have let it by."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

import pyarrow as pa

from nightcrawl.storage.tables.crawl import ROBOTS
from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.discovery import LISTINGS, Discovery
from nightcrawl.tasks.fetch.host import Host, QueuedUrl, RobotsRequest
from nightcrawl.tasks.fetch.outcomes import Outcome
from nightcrawl.tasks.fetch.recorder import Answer, Recorder
from nightcrawl.tasks.fetch.sampling import is_sampled
from nightcrawl.tasks.fetch.visit import Visit
from nightcrawl.tasks.frontier.entry import Entry, Role, to_rows
from nightcrawl.tasks.frontier.junk.families import CHECK_EVERY
from nightcrawl.tasks.http.client import Client
from nightcrawl.tasks.http.exchange import Exchange
from nightcrawl.tasks.parse.links import Link
from nightcrawl.tasks.robots import tdmrep
from nightcrawl.tasks.robots.permission import MAX_HOPS, Permission, RobotsState
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls import host_of, identity, origin_of, resolve

_UNSENT = frozenset({Reason.PRIVATE_ADDRESS, Reason.INTERRUPTED})
_TRAP_REVIEW = timedelta(days=7)
_DOUBT_AFTER = 5  # failures in a row, after which robots.txt is asked whether the site is there


class Gate:
    """`host_named` gives a host of the lease's domains, or None for any other."""

    def __init__(
        self,
        context: FetchContext,
        stored: pa.Table,
        recorder: Recorder,
        discovery: Discovery,
        host_named: Callable[[str], Host | None],
    ) -> None:
        self._context, self._recorder, self._discovery = context, recorder, discovery
        self._host_named = host_named
        self._permissions = {row["origin"]: Permission(**row) for row in stored.to_pylist()}
        self._renewed: dict[str, Permission] = {}
        self._awaited: set[str] = set()
        self._private: dict[str, Refusal] = {}
        self._mapped: set[tuple[str, str]] = set()
        self._asked: set[str] = set()

    def next_request(self, host: Host, now: datetime) -> RobotsRequest | Visit | None:
        """Record the URLs that are refused, up to the first that needs a request."""
        while not host.robots_requests and host.queue:
            queued = host.queue.take()
            if queued.entry.key in self._asked and not queued.chain:
                host.queue.refund(queued)
                continue
            entry, origin = self._judged(queued.entry, host, now), origin_of(queued.entry.url)
            permission = self._permissions.get(origin)
            holds = permission and permission.holds(now, self._context.refresh_before)
            if entry and (not holds or (permission and self._lacks_reservations(permission))):
                host.queue.put_back(queued)
                if origin in self._awaited:
                    return None
                self._awaited.add(origin)
                path = tdmrep.PATH if holds else "/robots.txt"
                return RobotsRequest(origin, origin + path, for_tdm=bool(holds))
            if entry and permission and self._permitted(entry, host, permission, now):
                self._asked.add(entry.key)
                barred = permission.ai_refusal(entry.url) is not None
                queued = QueuedUrl(entry, queued.chain)
                return Visit(self._context, self._recorder, self._discovery, host, queued, barred)
            host.queue.refund(queued)
        return host.robots_requests.popleft() if host.robots_requests else None

    def request(self, request: RobotsRequest, client: Client) -> Exchange:
        return client.get(
            request.url,
            secret_headers=self._context.headers_for(request.url),
            max_size=self._context.settings.max_robots_size,
            keep_prefix=True,
        )

    def conclude(self, request: RobotsRequest, answer: Answer) -> None:
        exchange, owner = answer.exchange, self._host_named(host_of(request.origin))
        assert owner is not None
        fault = outcomes.fault_of(exchange)
        target = exchange.location if 300 <= (exchange.status or 0) < 400 else None
        if not (fault and fault.reason in _UNSENT and not exchange.request):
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

    def _lacks_reservations(self, permission: Permission) -> bool:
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
        if refusal := refusal or self._private.get(origin_of(entry.url)):
            digest = rules.digest(host.pace.domain)
            self._recorder.visit(outcomes.turned_down(entry, refusal, digest, now))
            return None
        return entry

    def _permitted(self, entry: Entry, host: Host, permission: Permission, now: datetime) -> bool:
        self._note_sitemaps(entry, permission, now)
        rules = self._context.rules
        for_ai, own = self._context.settings.purpose == "ai", rules.settings.owns(entry.url)
        refusal = permission.refusal(entry.url, for_ai=for_ai, own=own)
        until = permission.expires_at
        untried = entry.role is Role.PAGE and not entry.capture_id and entry.key not in rules.starts
        if not refusal and untried and rules.settings.trap_patience:
            trap = host.traps.refusal(entry.url)
            refusal, until = Refusal(Reason.TRAP, trap) if trap else None, now + _TRAP_REVIEW
        if refusal is None:
            return not self._is_junk(entry, host, now)
        if refusal.reason is Reason.AI_OPT_OUT:
            after = outcomes.turned_down(entry, refusal, rules.digest(host.pace.domain), now)
        else:
            after = outcomes.put_off(entry, refusal, now, until)
        self._recorder.visit(after)
        return False

    def _is_junk(self, entry: Entry, host: Host, now: datetime) -> bool:
        context = self._context
        stale = entry.captured_at and entry.captured_at < now - context.revisits.max_revisit
        if stale or not is_sampled(entry, context.rules):
            return False
        check_before = max(now - CHECK_EVERY, context.refresh_before or now - CHECK_EVERY)
        if not (why := host.families.refusal(entry, now, check_before)):
            return False
        host.changed = True
        after = outcomes.put_off(entry, Refusal(Reason.JUNK, why), now, now + CHECK_EVERY)
        # Should it be fetched again, it is judged by its body.
        after = after._replace(digest=None, etag=None, last_modified=None)
        self._recorder.visit(after._replace(rules=context.rules.digest(host.pace.domain)))
        if entry.capture_id and entry.role is Role.PAGE and entry.reason != Reason.JUNK:
            seen = {"fetch_id": entry.capture_id, "host": host.name, "fetched_at": now}
            self._recorder.queue_for_text(entry._asdict() | seen | {"sight": "cut"})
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
