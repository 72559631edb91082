"""Errands run on threads of their own, and have the lease make each of their requests.

So those requests wait for robots.txt and for their host's pace like any other, and are archived.
"""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar

from nightcrawl.tasks.fetch.host import Host, SideRequest
from nightcrawl.tasks.lease import LONGEST_JOB
from nightcrawl.tasks.web.http.exchange import TICK, Exchange
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls.normalize import host_of

T = TypeVar("T")

MOST_BORROWED = 24
_LATE = Refusal(Reason.TIMEOUT, "its host could not be asked in time")
_TOO_MANY = Refusal(Reason.BLOCKLIST, f"the site draws on over {MOST_BORROWED} other hosts")


@dataclass(eq=False)
class Errand:
    host: Host
    started: datetime
    ends_at: datetime
    _post: Callable[["Errand", SideRequest], None]
    _now: Callable[[], datetime]
    stopped: bool = False
    wanted: set[str] = field(default_factory=set)  # hosts that belong to other leases
    requests: list[SideRequest] = field(default_factory=list)

    @property
    def is_over(self) -> bool:
        return self.stopped or self._now() >= self.ends_at

    @property
    def is_void(self) -> bool:
        """Whether what came of it says nothing of the site. A later lease does it again."""
        return self.stopped or bool(self.wanted)

    def ask(self, request: SideRequest) -> Exchange:
        """Blocks, on any thread but the lease's."""
        self.requests = [*(one for one in self.requests if not one.answer.done()), request]
        self._post(self, request)
        while not self.is_over:
            with suppress(TimeoutError, CancelledError):
                return request.answer.result(TICK)
        request.answer.cancel()
        return Exchange(request.url, failure=_LATE)


@dataclass
class Errands:
    """`post` has the lease's thread make a call. `host_named` gives the hosts that it holds."""

    post: Callable[[Callable[[], None]], None]
    host_named: Callable[[str], Host | None]
    woken: set[Host]
    now: Callable[[], datetime]
    last_start: datetime
    active: list[Errand] = field(default_factory=list)
    waiting: set[Host] = field(default_factory=set)  # for some errand to end
    stopped: bool = False

    def start(
        self, host: Host, work: Callable[[Errand], T], then: Callable[[Errand, T], None]
    ) -> None:
        """The host starts no visit until `then` has been called, on the lease's thread."""
        now, result = self.now(), Future[T]()
        ends_at = min(now + LONGEST_JOB, self.last_start)
        post = lambda *given: self.post(partial(self._enqueue, *given))  # noqa: E731
        self.active.append(errand := Errand(host, now, ends_at, post, self.now, self.stopped))
        host.occupied = True

        def run() -> None:
            try:
                result.set_result(work(errand))
            except BaseException as error:  # noqa: BLE001 - the lease's thread raises it
                result.set_exception(error)
            self.post(finish)

        def finish() -> None:
            self.active.remove(errand)
            for request in errand.requests:
                request.answer.cancel()
            errand.ends_at = errand.started
            host.occupied, host.changed = errand.is_void, True
            if errand.wanted:
                host.pace.borrows = sorted(errand.wanted.union(host.pace.borrows or ()))
            self.woken.update([host], self.waiting)
            self.waiting.clear()
            then(errand, result.result())

        threading.Thread(target=run, daemon=True).start()

    def stop(self) -> None:
        self.stopped = True
        for errand in self.active:
            errand.stopped = True

    def _enqueue(self, errand: Errand, request: SideRequest) -> None:
        host = self.host_named(name := host_of(request.url))
        if host and (host.pace.ready_at or errand.started) < errand.ends_at - timedelta(seconds=1):
            request.borrow = partial(self._borrow, errand)
            host.side_requests.append(request)
            self.woken.add(host)
        else:
            request.refuse(_LATE if host else self._borrow(errand, name))

    def _borrow(self, errand: Errand, name: str) -> Refusal:
        if len(errand.wanted.union(errand.host.pace.borrows or ())) >= MOST_BORROWED:
            return _TOO_MANY
        errand.wanted.add(name)
        return Refusal(Reason.INTERRUPTED, f"{name} belongs to another lease")
