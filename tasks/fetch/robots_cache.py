"""A lease's robots.txt and tdmrep.json files: which are known, and how to fetch the others."""

from collections.abc import Callable
from dataclasses import InitVar, dataclass, replace
from datetime import datetime, timedelta

import pyarrow as pa

from nightcrawl.storage.tables.crawl import ROBOTS
from nightcrawl.tasks.entry import to_rows
from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.discovery import Discovery
from nightcrawl.tasks.fetch.host import Host, RobotsRequest
from nightcrawl.tasks.fetch.login.sessions import Sessions
from nightcrawl.tasks.fetch.outcomes import Outcome
from nightcrawl.tasks.fetch.recorder import UNSENT, Recorder, Response
from nightcrawl.tasks.web.http.client import Client
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.robots import tdmrep
from nightcrawl.tasks.web.robots.cache_entry import MAX_HOPS, RobotsCacheEntry, RobotsState
from nightcrawl.tasks.web.urls.normalize import host_of, identity, origin_of

_PATH = "/robots.txt"
_RECHECK_AFTER = 5  # failures in a row, after which robots.txt is fetched again


@dataclass
class RobotsCache:
    _context: FetchContext
    stored: InitVar[pa.Table]
    _recorder: Recorder
    _discovery: Discovery
    _sessions: Sessions
    _host_named: Callable[[str], Host | None]  # None for a host outside the lease's domains

    def __post_init__(self, stored: pa.Table) -> None:
        self.entries = {row["origin"]: RobotsCacheEntry(**row) for row in stored.to_pylist()}
        self.awaited: set[str] = set()  # origins whose file is being fetched
        self.private: dict[str, Refusal] = {}  # origins that the address guard has refused
        self._renewed: dict[str, RobotsCacheEntry] = {}

    def refusal(self, url: str) -> Refusal | None:
        """Why the site forbids a URL. Its origin must be known."""
        for_ai, own = self._context.settings.purpose == "ai", self._context.rules.settings.owns(url)
        return self.entries[origin_of(url)].refusal(url.partition("#")[0], for_ai=for_ai, own=own)

    def is_known(self, origin: str, now: datetime) -> bool:
        """Whether the origin's robots.txt is fresh, and its tdmrep.json known if needed."""
        return self._is_fresh(origin, now) and not self._lacks_tdm(self.entries[origin])

    def _is_fresh(self, origin: str, now: datetime) -> bool:
        cached = self.entries.get(origin)
        return bool(cached and cached.is_fresh(now, self._context.refresh_before))

    def request_for(self, origin: str, now: datetime) -> RobotsRequest | None:
        if origin in self.awaited:
            return None
        self.awaited.add(origin)
        for_tdm = self._is_fresh(origin, now)
        return RobotsRequest(origin, origin + (tdmrep.PATH if for_tdm else _PATH), 0, for_tdm)

    def request(self, request: RobotsRequest, client: Client) -> Exchange:
        size = self._context.settings.max_robots_size
        exchange = self._sessions.send(client, request.url, max_size=size, keep_prefix=True)
        return self._sessions.redact(exchange) if self._sessions.of(request.url) else exchange

    def conclude(self, request: RobotsRequest, response: Response) -> None:
        exchange, owner = response.exchange, self._host_named(host_of(request.origin))
        assert owner is not None
        fault = outcomes.fault_of(exchange)
        target = exchange.location
        if target and self._sessions.action_refusal(target, "robots", self._discovery.marks):
            target = None
        if not (fault and fault.reason in UNSENT and not exchange.request):
            outcome = Outcome.REDIRECT if target else Outcome.FAILED if fault else Outcome.OK
            self._recorder.fetch(response, "robots", outcome, fault=fault, location=target)
        if fault and fault.reason is Reason.INTERRUPTED:
            return
        if request.for_tdm:
            self._conclude_tdm(request, exchange, owner, target)
        else:
            self._conclude_robots(request, response, owner, target)

    def _conclude_robots(
        self, request: RobotsRequest, response: Response, owner: Host, target: str | None
    ) -> None:
        exchange, fault = response.exchange, outcomes.fault_of(response.exchange)
        if target and (blocked := self._context.rules.off_limits(identity(target))):
            exchange = Exchange(target, failure=blocked)
        elif target and request.hops < MAX_HOPS and self._follow_redirect(request, target, owner):
            return
        if fault and fault.reason is Reason.PRIVATE_ADDRESS and not request.hops:
            self.private[request.origin] = fault
        else:
            self._renew(request.origin, exchange, response.ended)
            if not owner.occupied:  # the other hosts that it needs are learned again each day
                owner.state.borrows = None
            if self.entries[request.origin].state is RobotsState.UNREACHABLE and request.hops:
                owner.state.wait_until(response.ended + timedelta(seconds=2))
            # The usual redirect, to https or to www, ends at the robots.txt that is needed next.
            # A failure is not passed on: it may be ours, such as the address guard's refusal.
            last = origin_of(request.url)
            ends_there = request.url == last + _PATH and not (target or exchange.failure)
            if ends_there and last != request.origin:
                self._renew(last, exchange, response.ended)
        self.awaited.discard(request.origin)
        self._discovery.woken.add(owner)
        owner.changed = True

    def recheck_if_failing(self, host: Host, url: str, now: datetime) -> None:
        """After a few failures in a row, expire robots.txt to test whether the site is down."""
        origin = origin_of(url)
        if host.state.failures == _RECHECK_AFTER and (cached := self.entries.get(origin)):
            self.entries[origin] = self._renewed[origin] = replace(cached, expires_at=now)

    def hand_over(self) -> pa.Table:
        renewed, self._renewed = list(self._renewed.values()), {}
        return to_rows(ROBOTS, renewed)

    def _lacks_tdm(self, cached: RobotsCacheEntry) -> bool:
        return (
            self._context.settings.purpose == "ai"
            and cached.reservations is None
            and not cached.refusal(cached.origin + tdmrep.PATH, for_ai=False)
        )

    def _conclude_tdm(
        self, request: RobotsRequest, response: Exchange, owner: Host, to: str | None
    ) -> None:
        host = self._host_named(host_of(to)) if to and request.hops < MAX_HOPS else None
        if to and host and not self._context.rules.off_limits(identity(to)):
            host.robots_requests.append(replace(request, url=to, hops=request.hops + 1))
            self._discovery.woken.add(host)
            return
        cached = self.entries[request.origin]
        body = response.body if response.status == 200 and not response.failure else b""
        self.entries[request.origin] = self._renewed[request.origin] = replace(
            cached, reservations=body if tdmrep.Reservations(body).rules else b""
        )
        self.awaited.discard(request.origin)
        self._discovery.woken.add(owner)

    def _follow_redirect(self, request: RobotsRequest, target: str, owner: Host) -> bool:
        if host := self._host_named(host_of(target)):
            host.robots_requests.append(RobotsRequest(request.origin, target, request.hops + 1))
            self._discovery.woken.add(host)
            return True
        # That host belongs to another lease. Ask for a lease that holds both, and start over.
        borrows = owner.state.borrows or []
        owner.state.borrows = [*borrows, host_of(target)]
        owner.changed = True
        return len(borrows) < MAX_HOPS

    def _renew(self, origin: str, exchange: Exchange, now: datetime) -> None:
        cached = RobotsCacheEntry.from_response(origin, exchange, now, self.entries.get(origin))
        self.entries[origin] = self._renewed[origin] = cached
        if host := self._host_named(cached.host):
            delays = (
                other.robots.crawl_delay() or 0
                for other in self.entries.values()
                if other.host == host.name and other.expires_at > now
            )
            if not cached.failures:
                host.state.crawl_delay = max(delays) or None
            host.state.update_pause(host.delay)
            host.changed = True
