"""Run one lease: start each host's next request when it is due, and hand over the results.

A URL goes from `HostQueue` through `RequestFilter` to a `Visit`, and on to the `Recorder`. Requests
run on greenlets of one thread, and all decisions are made between them. So nothing is locked, and a
slow host does not delay the others.
"""

import math
from collections import Counter
from datetime import datetime, timedelta
from functools import partial

from nightcrawl.storage.scratch import Scratch
from nightcrawl.tasks.entry import BUDGETED
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.discovery import Discovery
from nightcrawl.tasks.fetch.host import Host, RobotsRequest, Subrequest
from nightcrawl.tasks.fetch.jobs import JobRunner
from nightcrawl.tasks.fetch.lease_hosts import LeaseHosts
from nightcrawl.tasks.fetch.login.sessions import Sessions
from nightcrawl.tasks.fetch.recorder import Recorder, Response
from nightcrawl.tasks.fetch.render.renderer import Renderer
from nightcrawl.tasks.fetch.request_filter import RequestFilter
from nightcrawl.tasks.fetch.robots_cache import RobotsCache
from nightcrawl.tasks.fetch.schedule import Schedule
from nightcrawl.tasks.fetch.visit import Visit
from nightcrawl.tasks.lease import FOLDER, STOP, WRAP_UP, Batch, Lease, Progress
from nightcrawl.tasks.pool import step_aside
from nightcrawl.tasks.web.http.client import Client
from nightcrawl.tasks.web.http.event_loop import EventLoop
from nightcrawl.tasks.web.urls.normalize import domain_of

_TICK = timedelta(seconds=0.25)
_REMOTE_TICK = timedelta(seconds=1)  # on an object store, each tick is a few requests
# After its end, a lease hands over its results without waiting for requests slower than this.
_GRACE = timedelta(seconds=1)

Step = RobotsRequest | Subrequest | Visit | None  # None looks up the host's address


def run_lease(context: FetchContext, lease_id: str) -> Batch | None:
    """An engine may run a task twice. The second run gets the first's result, or nothing."""
    scratch = Scratch(context.store.files, FOLDER, lease_id)
    if not scratch.claim("claim") or not (plan := scratch.get("plan")):
        result = scratch.get("result")
        return Batch.model_validate(result) if result else None
    batch = LeaseRun(context, Lease.model_validate(plan)).run()
    scratch.put("result", batch.model_dump(mode="json"))
    return batch


class LeaseRun:
    def __init__(self, context: FetchContext, lease: Lease) -> None:
        self._context, self._lease, self._now = context, lease, context.clock.now
        self._scratch = scratch = lease.scratch(context.store)
        self._hosts = LeaseHosts(context, lease)
        self._discovery = Discovery(context, self._hosts.by_name, scratch.get_table("known"))
        self._last_start = lease.expires_at - timedelta(seconds=context.settings.timeout)
        self._loop = EventLoop()
        self._jobs = JobRunner(
            self._loop.post,
            self._hosts.get_held,
            self._discovery.woken,
            self._now,
            self._last_start,
        )
        self._sessions = Sessions(context, self._jobs)
        self._recorder = Recorder(context, lease, self._sessions)
        self._renderer = Renderer(context, self._jobs, self._sessions)
        shared = self._recorder, self._discovery, self._sessions
        self._robots = RobotsCache(context, scratch.get_table("robots"), *shared, self._hosts.get)
        self._filter = RequestFilter(
            context, *shared, self._renderer, self._robots, self._hosts.get
        )
        self._schedule = Schedule(lease.address_slots, lease.address_load)
        self._client = Client(
            context.settings,
            user_agent=context.user_agent,
            private_allowed=context.rules.private_allowed,
            # A body may be in memory twice: as received, and decoded.
            max_in_memory=context.memory.responses // context.settings.connections // 2,
        )
        self._resolving: dict[Host, Step] = {}  # first requests that wait for a DNS look-up
        self._started: dict[Host, datetime] = {}  # when each was last sent a request
        self._asked: Counter[str] = Counter()  # budgeted requests, counted before they start
        self._ceilings: dict[str, int] = {}
        self._ends_at = lease.ends_at
        self._stopped_at: datetime | None = None
        self._handed_over = False

    def run(self) -> Batch:
        self._discovery.woken.update(self._hosts.by_name.values())
        tick_at = self._now()
        try:
            while True:
                if (now := self._now()) >= tick_at:
                    self._tick(now)
                    tick_at = now + (_TICK if self._context.store.files.folder else _REMOTE_TICK)
                self._start_ready()
                next_at = self._schedule.next_at
                busy = self._schedule.in_flight or self._jobs.active
                if not busy and not self._worth_waiting(next_at):
                    return self._hand_over({})
                full = len(self._schedule.in_flight) >= self._context.settings.connections
                until = tick_at if full else min(tick_at, next_at or tick_at)
                self._loop.run_once((until - self._now()).total_seconds())
        finally:
            self._jobs.stop()
            self._client.abort()
            self._loop.close()
            self._renderer.close()
            self._client.close()

    def _start_ready(self) -> None:
        schedule, woken = self._schedule, self._discovery.woken
        while len(schedule.in_flight) < self._context.settings.connections:
            now = self._now()
            while woken:
                host = woken.pop()
                has_job = host.occupied and any(job.host is host for job in self._jobs.active)
                if not has_job and host not in schedule.in_flight:
                    self._renderer.release(host)
                has_requests = host.queue or host.robots_requests or host.subrequests
                if has_requests or host in self._resolving:
                    schedule.wake(host, now)
            if (ready := schedule.take_ready(now)) is None:
                return
            address = self._client.address_of(ready.name)
            if not self._may_start(ready, now):
                schedule.wake_next_at(address, now)
            elif schedule.has_room(ready, address):
                self._start(ready, address, now)

    def _may_start(self, host: Host, now: datetime) -> bool:
        needed = host.subrequests or (host.robots_requests and self._jobs.active)
        return bool(needed and not self._stopped_at) or self._may_visit(host, now)

    def _may_visit(self, host: Host, now: datetime) -> bool:
        # Follow a redirect back into its chain even after the lease's end, or its cookies are lost.
        bounce = host.queue.bouncing and now < self._last_start and not self._stopped_at
        return host.state.domain in self._hosts.domains and (now < self._ends_at or bounce)

    def _worth_waiting(self, next_at: datetime | None) -> bool:
        if next_at is None or self._stopped_at:
            return False
        if max(next_at, self._now()) < self._ends_at:
            return True
        return any(
            host.queue.bouncing and self._may_start(host, host.state.ready_at or next_at)
            for host in self._hosts.by_name.values()
            if not self._schedule.is_idle(host)
        )

    def _start(self, host: Host, address: str | None, now: datetime) -> None:
        step = self._resolving.pop(host, None)
        step = step or self._filter.next_request(host, now, may_visit=self._may_visit(host, now))
        if step is None:
            self._schedule.wake_next_at(address, now)
            return
        if address is None and not host.looked_up:
            # Resolve the host first, so that even its first request counts for the limit per
            # address.
            host.looked_up = True
            self._resolving[host], step = step, None
        if isinstance(step, Visit) and step.entry.role in BUDGETED:
            self._asked[host.name] += 1
            if self._asked[host.name] > self._ceilings.get(host.name, math.inf):
                self._report(now)
        self._schedule.start(host, address)
        self._started[host] = now
        self._loop.spawn(partial(self._perform, host, step), partial(self._finish, host, step))

    def _perform(self, host: Host, step: Step) -> Response | None:
        started = self._now()
        if step is None:
            self._client.look_up(host.name)
            return None
        if isinstance(step, RobotsRequest):
            return Response(self._robots.request(step, self._client), started, self._now())
        if isinstance(step, Subrequest):
            sent = self._sessions.send(
                self._client,
                step.url,
                headers=step.headers,
                post=step.body,
                method=step.method,
                page_cookies=step.cookies,
            )
            return Response(sent, started, self._now())
        return Response(step.request(self._client), started, self._now())

    def _finish(self, host: Host, step: Step, response: Response | None) -> None:
        if response:
            retry = isinstance(step, Visit) and step.entry.failures > 0
            host.state.observe(response.exchange, response.ended, host.delay, retry=retry)
            host.changed = True
            if isinstance(step, Visit):
                step.conclude(response)
                self._robots.recheck_if_failing(host, step.entry.url, response.ended)
            elif isinstance(step, Subrequest):
                self._recorder.subrequest(step, response)
                step.response.set_result(response.exchange)
            elif step:
                self._robots.conclude(step, response)
            self._client.release(response.exchange)
        self._schedule.finish(host, self._now())
        self._discovery.woken.add(host)

    def _tick(self, now: datetime) -> None:
        """Check the flow's flags, decide whether to go on, and report progress."""
        if not self._stopped_at and (self._scratch.has(STOP) or not self._scratch.has("plan")):
            self._stopped_at = now
            self._jobs.stop()
        if now < self._ends_at and (
            self._stopped_at or self._scratch.has(WRAP_UP) or self._most_queues_are_empty()
        ):
            self._ends_at = now
        if now >= self._lease.expires_at:
            self._client.abort()
        if self._stopped_at:
            if now >= self._stopped_at + _GRACE / 2:
                self._client.abort()
        elif now >= self._ends_at and not self._handed_over and self._only_slow_are_left(now):
            self._release_others()
        self._report(now)

    def _report(self, now: datetime) -> None:
        """Write the progress file. If the worker dies, the flow knows nothing else of the lease."""
        self._ceilings = {
            host: self._asked[host] * 5 // 4 + 1
            for host, share in self._lease.hosts.items()
            if share.allowance
        }
        holds = {
            host.name: ready_at
            for host in self._hosts.by_name.values()
            if (ready_at := host.state.ready_at) and (ready_at - now).total_seconds() > host.delay
        }
        counts = self._recorder.counts | Counter(followed=self._discovery.followed)
        progress = Progress(
            counts=counts,
            hosts=list(self._recorder.requests),
            holds=holds,
            ceilings=self._ceilings,
            handed_over=self._handed_over,
        )
        self._scratch.put("progress", progress.model_dump(mode="json"))

    def _only_slow_are_left(self, now: datetime) -> bool:
        starts = [self._started[host] for host in self._schedule.in_flight]
        starts += [job.started for job in self._jobs.active]
        return bool(starts) and now >= min(max(starts), self._ends_at) + _GRACE

    def _most_queues_are_empty(self) -> bool:
        """Whether most hosts with URLs left in the frontier have emptied their queues."""
        hosts = (host for host in self._hosts.by_name.values() if host.has_more)
        idle = [self._schedule.is_idle(h) and not (self._jobs.active and h.queue) for h in hosts]
        return not self._discovery.woken and 2 * sum(idle) > len(idle)

    def _release_others(self) -> None:
        """Let the next lease have every domain but those that are slow to answer."""
        slow_hosts = {host.name: address for host, address in self._schedule.in_flight.items()}
        slow_hosts |= {
            host.name: None for host in self._hosts.by_name.values() if host.queue.bouncing
        }
        for owner in (job.host for job in self._jobs.active):
            lent = filter(self._hosts.get_held, owner.state.borrows or ())
            slow_hosts = dict.fromkeys([owner.name, *lent]) | slow_hosts
        slow_hosts = (
            dict.fromkeys(h.name for h in self._hosts.by_name.values() if h.subrequests)
            | slow_hosts
        )
        batch = self._hand_over(slow_hosts)
        self._hosts.domains = {domain_of(name) for name in slow_hosts}
        self._handed_over = True
        self._client.close()  # its idle connections
        step_aside()
        self._scratch.put("early", batch.model_dump(mode="json"))

    def _hand_over(self, slow_hosts: dict[str, str | None]) -> Batch:
        self._sessions.save()
        found, links = self._discovery.hand_over()
        tables = {
            "found": found,
            "hosts": self._hosts.flush(self._recorder),
            "robots": self._robots.hand_over(),
        }
        return self._recorder.hand_over(links, tables, slow_hosts)
