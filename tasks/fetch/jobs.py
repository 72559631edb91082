"""Jobs are work that takes several requests: rendering a page, or logging in.

A job runs on its own thread, and the lease sends its subrequests. So they obey robots.txt and the
host's delay like any other request, and are archived.
"""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar

from nightcrawl.tasks.fetch.host import Host, Subrequest
from nightcrawl.tasks.lease import LONGEST_JOB
from nightcrawl.tasks.web.http.exchange import TICK, Exchange
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls.normalize import host_of

T = TypeVar("T")

MAX_BORROWED = 24
_LATE = Refusal(Reason.TIMEOUT, "its host could not be asked in time")
_TOO_MANY = Refusal(Reason.BLOCKLIST, f"the site draws on over {MAX_BORROWED} other hosts")


@dataclass(eq=False)
class Job:
    host: Host
    started: datetime
    ends_at: datetime
    _post: Callable[["Job", Subrequest], None]
    _now: Callable[[], datetime]
    stopped: bool = False
    missing_hosts: set[str] = field(default_factory=set)  # hosts that belong to other leases
    requests: list[Subrequest] = field(default_factory=list)

    @property
    def is_over(self) -> bool:
        return self.stopped or self._now() >= self.ends_at

    @property
    def is_abandoned(self) -> bool:
        """Whether the job was stopped or lacked a host. A later lease then does it again."""
        return self.stopped or bool(self.missing_hosts)

    def fetch(self, request: Subrequest) -> Exchange:
        """Have the lease send a request, and wait. Never call this on the lease's thread."""
        self.requests = [*(one for one in self.requests if not one.response.done()), request]
        self._post(self, request)
        while not self.is_over:
            with suppress(TimeoutError, CancelledError):
                return request.response.result(TICK)
        request.response.cancel()
        return Exchange(request.url, failure=_LATE)


@dataclass
class JobRunner:
    """`post` schedules a call on the lease's thread. `host_named` finds a host of the lease."""

    post: Callable[[Callable[[], None]], None]
    host_named: Callable[[str], Host | None]
    woken: set[Host]
    now: Callable[[], datetime]
    last_start: datetime
    active: list[Job] = field(default_factory=list)
    waiting: set[Host] = field(default_factory=set)  # hosts that wait for any job to end
    stopped: bool = False

    def start(self, host: Host, work: Callable[[Job], T], then: Callable[[Job, T], None]) -> None:
        """Run `work` on a new thread, then `then` on the lease's. The host's visits wait."""
        now, result = self.now(), Future[T]()
        ends_at = min(now + LONGEST_JOB, self.last_start)
        post = lambda *given: self.post(partial(self._enqueue, *given))  # noqa: E731
        self.active.append(job := Job(host, now, ends_at, post, self.now, self.stopped))
        host.occupied = True

        def run() -> None:
            try:
                result.set_result(work(job))
            except BaseException as error:  # noqa: BLE001 - the lease's thread raises it
                result.set_exception(error)
            self.post(finish)

        def finish() -> None:
            self.active.remove(job)
            for request in job.requests:
                request.response.cancel()
            job.ends_at = job.started
            host.occupied, host.changed = job.is_abandoned, True
            if job.missing_hosts:
                host.state.borrows = sorted(job.missing_hosts.union(host.state.borrows or ()))
            self.woken.update([host], self.waiting)
            self.waiting.clear()
            then(job, result.result())

        threading.Thread(target=run, daemon=True).start()

    def stop(self) -> None:
        self.stopped = True
        for job in self.active:
            job.stopped = True

    def _enqueue(self, job: Job, request: Subrequest) -> None:
        host = self.host_named(name := host_of(request.url))
        if host and (host.state.ready_at or job.started) < job.ends_at - timedelta(seconds=1):
            request.borrow = partial(self._borrow, job)
            host.subrequests.append(request)
            self.woken.add(host)
        else:
            request.refuse(_LATE if host else self._borrow(job, name))

    def _borrow(self, job: Job, name: str) -> Refusal:
        if len(job.missing_hosts.union(job.host.state.borrows or ())) >= MAX_BORROWED:
            return _TOO_MANY
        job.missing_hosts.add(name)
        return Refusal(Reason.INTERRUPTED, f"{name} belongs to another lease")
