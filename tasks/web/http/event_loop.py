"""An event loop that runs many requests on one thread, each written as if it blocked.

A request runs on a greenlet, which yields to the others whenever it would wait. Threads would pass
the GIL between cores at every system call, which costs as much as all the work on a small page.
Outside the loop's greenlets, the functions here simply block.
"""

import math
import select
import socket
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

T = TypeVar("T")

READ, WRITE = select.POLLIN, select.POLLOUT
_SLICE = 0.01  # the most seconds of other work between two polls of the sockets
_STALL = 0.1  # seconds; a longer gap between polls does not count towards timeouts


class EventLoop:
    """Belongs to the thread that makes it. Only `post` is for other threads."""

    def __init__(self) -> None:
        self._calls = deque[Callable[[], None]]()
        self._new = deque[Callable[[], None]]()
        self._spare: list[_Greenlet] = []
        self._waiting: dict[_Greenlet, float] = {}  # until when
        self._watchers: dict[int, _Greenlet] = {}  # by descriptor
        self._poll = select.poll()
        self._wake_reader, self._wake_writer = socket.socketpair()
        self._wake_writer.setblocking(False)
        self._poll.register(self._wake_reader, READ)
        self._polled_at = self.resumed_at = time.monotonic()
        self._stalled = 0.0

    def spawn(self, work: Callable[[], T], then: Callable[[T], None]) -> None:
        """Run `work` on a greenlet. `run_once` then calls `then`, or raises what `work` raised."""
        self._new.append(lambda: self._calls.append(partial(then, work())))

    def post(self, call: Callable[[], None]) -> None:
        """Schedule a call on the loop's thread."""
        self._calls.append(call)
        with suppress(OSError):  # a wake-up is pending already, or the loop is closed
            self._wake_writer.send(b"\0")

    def run_once(self, seconds: float) -> None:
        """Wait up to `seconds`, resume all ready greenlets, then run the callbacks."""
        while self._new:
            self._resume(self._spare.pop() if self._spare else _Greenlet(self), self._new.popleft())
        for glet, ready in self._awake(0 if self._calls else seconds).items():
            self._resume(glet, ready)
        until = time.monotonic() + _SLICE
        while self._calls:
            self._calls.popleft()()
            if time.monotonic() >= until:
                break

    def close(self) -> None:
        """Wait for the work that has begun, and drop its results."""
        while self._waiting:
            for glet, ready in self._awake(_STALL).items():
                self._resume(glet, ready)
        for glet in self._spare:
            glet.throw()
        self._calls.clear()
        self._wake_reader.close()
        self._wake_writer.close()

    def stalled(self) -> float:
        return self._stalled + max(0.0, time.monotonic() - self._polled_at - _STALL)

    def suspend(self, glet: "_Greenlet", events: Mapping[int, int], seconds: float) -> list[int]:
        self._waiting[glet] = time.monotonic() + seconds
        for descriptor, event in events.items():
            self._watchers[descriptor] = glet
            self._poll.register(descriptor, event)
        ready: list[int] = glet.yield_to_loop()
        for descriptor in events:
            del self._watchers[descriptor]
            self._poll.unregister(descriptor)
        del self._waiting[glet]
        return ready

    def _awake(self, seconds: float) -> dict["_Greenlet", list[int]]:
        """The greenlets whose wait is over, each with its descriptors that are ready."""
        first = min(self._waiting.values(), default=math.inf)
        self._stalled = self.stalled()
        events = self._poll.poll(max(0, min(seconds, first - time.monotonic())) * 1000)
        self._polled_at = now = time.monotonic()
        awake: dict[_Greenlet, list[int]] = {}
        if first <= now:
            awake = {glet: [] for glet, until in self._waiting.items() if until <= now}
        for descriptor, _ in events:
            if descriptor in self._watchers:
                awake.setdefault(self._watchers[descriptor], []).append(descriptor)
            else:
                self._wake_reader.recv(4096)
        return awake

    def _resume(self, glet: "_Greenlet", value: object) -> None:
        self.resumed_at = time.monotonic()
        glet.switch(value)
        if glet not in self._waiting:
            self._spare.append(glet)


class _Greenlet(greenlet):
    """Is reused for many requests, since a new greenlet needs a new stack."""

    def __init__(self, loop: EventLoop) -> None:
        super().__init__(self._serve)
        self.loop = loop

    def yield_to_loop(self) -> Any:
        assert self.parent is not None
        return self.parent.switch()

    def _serve(self, work: Callable[[], None]) -> None:
        while True:
            work()
            work = self.yield_to_loop()


def wait(events: Mapping[int, int], seconds: float) -> list[int]:
    """The descriptors that are ready for their event, once any is or the time is up."""
    if isinstance(glet := getcurrent(), _Greenlet):
        return glet.loop.suspend(glet, events, seconds)
    poll = select.poll()
    for descriptor, event in events.items():
        poll.register(descriptor, event)
    return [descriptor for descriptor, _ in poll.poll(seconds * 1000)]


def try_blocking(blocking: Callable[[float], bool], seconds: float) -> bool:
    """Call a function such as `Event.wait` without blocking the loop. It may return early."""
    if not isinstance(getcurrent(), _Greenlet):
        return blocking(seconds)
    if blocking(0):
        return True
    wait({}, min(seconds, _SLICE))
    return blocking(0)


def yield_if_due() -> None:
    """Yield after a time slice, so that a fast server cannot starve the other requests."""
    glet = getcurrent()
    if isinstance(glet, _Greenlet) and time.monotonic() > glet.loop.resumed_at + _SLICE:
        wait({}, 0)


def stalled() -> float:
    """The total seconds for which long work has kept this greenlet's loop from polling."""
    return glet.loop.stalled() if isinstance(glet := getcurrent(), _Greenlet) else 0.0
