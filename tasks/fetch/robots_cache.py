"""A lease's robots.txt and tdmrep.json files: which are known, and how to fetch the others."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

import pyarrow as pa

from nightcrawl.storage.tables.crawl import ROBOTS
from nightcrawl.tasks.entry import to_rows
from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.discovery import Discovery
from nightcrawl.tasks.fetch.errands.sessions import Sessions
from nightcrawl.tasks.fetch.host import Host, RobotsRequest
from nightcrawl.tasks.fetch.outcomes import Outcome
from nightcrawl.tasks.fetch.recorder import UNSENT, Answer, Recorder
from nightcrawl.tasks.web.http.client import Client
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.robots import tdmrep
from nightcrawl.tasks.web.robots.permission import MAX_HOPS, Permission, RobotsState
from nightcrawl.tasks.web.urls.normalize import host_of, identity, origin_of

_DOUBT_AFTER = 5  # failures in a row, after which robots.txt is asked whether the site is there


class RobotsCache:
    """`host_named` returns a host in the lease's domains, or None for any other host."""

    def __init__(
        self,
        context: FetchContext,
        stored: pa.Table,
        recorder: Recorder,
        discovery: Discovery,
        sessions: Sessions,
        host_named: Callable[[str], Host | None],
    ) -> None:
        self._context, self._recorder, self._discovery = context, recorder, discovery
        self._sessions, self._host_named = sessions, host_named
        self.entries = {row["origin"]: Permission(**row) for row in stored.to_pylist()}
        self.awaited: set[str] = set()  # origins whose file is being fetched
        self.private: dict[str, Refusal] = {}  # origins that the address guard has refused
        self._renewed: dict[str, Permission] = {}

    def is_known(self, origin: str, now: datetime) -> bool:
        """Whether its robots.txt and its tdmrep.json are at hand, as far as they are needed."""
        permission = self.entries.get(origin)
        return bool(permission and self._is_fresh(origin, now) and not self._lacks_tdm(permission))

    def _is_fresh(self, origin: str, now: datetime) -> bool:
        permission = self.entries.get(origin)
        return bool(permission and permission.holds(now, self._context.refresh_before))

    def request_for(self, origin: str, now: datetime) -> RobotsRequest | None:
        if origin in self.awaited:
            return None
        self.awaited.add(origin)
        for_tdm = self._is_fresh(origin, now)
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
        if target and self._sessions.action_refusal(target, "robots", self._discovery.marks):
            target = None
        if not (fault and fault.reason in UNSENT and not exchange.request):
            outcome = Outcome.REDIRECT if target else Outcome.FAILED if fault else Outcome.OK
            self._recorder.fetch(answer, "robots", outcome, fault=fault, location=target)
        if fault and fault.reason is Reason.INTERRUPTED:
            return
        if request.for_tdm:
            self._conclude_tdm(request, exchange, owner, target)
        else:
            self._conclude_robots(request, answer, owner, target)

    def _conclude_robots(
        self, request: RobotsRequest, answer: Answer, owner: Host, target: str | None
    ) -> None:
        exchange, fault = answer.exchange, outcomes.fault_of(answer.exchange)
        if target and (blocked := self._context.rules.off_limits(identity(target))):
            exchange = Exchange(target, failure=blocked)
        elif target and request.hops < MAX_HOPS and self._pass_on(request, target, owner):
            return
        if fault and fault.reason is Reason.PRIVATE_ADDRESS and not request.hops:
            self.private[request.origin] = fault
        else:
            self._renew(request.origin, exchange, answer.ended)
            if not owner.occupied:  # what its pages borrow is learned afresh each day
                owner.pace.borrows = None
            if self.entries[request.origin].state is RobotsState.UNREACHABLE and request.hops:
                owner.pace.hold(answer.ended + timedelta(seconds=2))
            # The usual redirect, to https or to www, ends at the robots.txt that is needed next.
            # A failure is not passed on: it may be ours, such as the address guard's refusal.
            last = origin_of(request.url)
            ends_there = request.url == f"{last}/robots.txt" and not (target or exchange.failure)
            if ends_there and last != request.origin:
                self._renew(last, exchange, answer.ended)
        self.awaited.discard(request.origin)
        self._discovery.woken.add(owner)
        owner.changed = True

    def doubt(self, host: Host, url: str, now: datetime) -> None:
        """After a few failures in a row, find out whether it is those pages or the whole site."""
        origin = origin_of(url)
        if host.pace.failures == _DOUBT_AFTER and (permission := self.entries.get(origin)):
            self.entries[origin] = self._renewed[origin] = replace(permission, expires_at=now)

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
        permission = self.entries[request.origin]
        body = answer.body if answer.status == 200 and not answer.failure else b""
        self.entries[request.origin] = self._renewed[request.origin] = replace(
            permission, reservations=body if tdmrep.Reservations(body).rules else b""
        )
        self.awaited.discard(request.origin)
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
        permission = Permission.from_answer(origin, exchange, now, self.entries.get(origin))
        self.entries[origin] = self._renewed[origin] = permission
        if host := self._host_named(permission.host):
            delays = (
                other.robots.crawl_delay() or 0
                for other in self.entries.values()
                if other.host == host.name and other.expires_at > now
            )
            if not permission.failures:
                host.pace.crawl_delay = max(delays) or None
            host.pace.settle(host.delay)
            host.changed = True
