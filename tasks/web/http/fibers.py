"""Many requests under way on one thread, each written as if it blocked.

A request runs on a fiber (a greenlet), which gives way to the others whenever it would wait.
Threads would hand the GIL from core to core at every system call, and that costs as much as all
the work on a small page. Off a fiber, the functions here simply block.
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
_SLICE = 0.01  # seconds for which sockets may go unwatched while there is other work
_STALL = 0.1  # seconds; what they go unwatched for beyond this is no server's fault


class Loop:
    """Belongs to the thread that makes it. Only `post` is for other threads."""

    def __init__(self) -> None:
        self._calls = deque[Callable[[], None]]()
        self._new = deque[Callable[[], None]]()
        self._spare: list[_Fiber] = []
        self._waiting: dict[_Fiber, float] = {}  # until when
        self._watchers: dict[int, _Fiber] = {}  # by descriptor
        self._poll = select.poll()
        self._bell, self._button = socket.socketpair()
        self._button.setblocking(False)
        self._poll.register(self._bell, READ)
        self._polled_at = self.resumed_at = time.monotonic()
        self._stalled = 0.0

    def spawn(self, work: Callable[[], T], then: Callable[[T], None]) -> None:
        """Do `work` on a fiber. `turn` then calls `then`, or raises what `work` raised."""
        self._new.append(lambda: self._calls.append(partial(then, work())))

    def post(self, call: Callable[[], None]) -> None:
        """Have `turn` make a call."""
        self._calls.append(call)
        with suppress(OSError):  # it is ringing already, or the loop is closed
            self._button.send(b"\0")

    def turn(self, seconds: float) -> None:
        """Wait up to so long for something to do, and do it. Like work is done in a row."""
        while self._new:
            self._resume(self._spare.pop() if self._spare else _Fiber(self), self._new.popleft())
        for fiber, ready in self._awake(0 if self._calls else seconds).items():
            self._resume(fiber, ready)
        until = time.monotonic() + _SLICE
        while self._calls:
            self._calls.popleft()()
            if time.monotonic() >= until:
                break

    def close(self) -> None:
        """Wait for the work that has begun, and drop its results."""
        while self._waiting:
            for fiber, ready in self._awake(_STALL).items():
                self._resume(fiber, ready)
        for fiber in self._spare:
            fiber.throw()
        self._calls.clear()
        self._bell.close()
        self._button.close()

    def stalled(self) -> float:
        return self._stalled + max(0.0, time.monotonic() - self._polled_at - _STALL)

    def suspend(self, fiber: "_Fiber", events: Mapping[int, int], seconds: float) -> list[int]:
        self._waiting[fiber] = time.monotonic() + seconds
        for descriptor, event in events.items():
            self._watchers[descriptor] = fiber
            self._poll.register(descriptor, event)
        ready: list[int] = fiber.give_way()
        for descriptor in events:
            del self._watchers[descriptor]
            self._poll.unregister(descriptor)
        del self._waiting[fiber]
        return ready

    def _awake(self, seconds: float) -> dict["_Fiber", list[int]]:
        """The fibers whose wait is over, each with its descriptors that are ready."""
        first = min(self._waiting.values(), default=math.inf)
        self._stalled = self.stalled()
        events = self._poll.poll(max(0, min(seconds, first - time.monotonic())) * 1000)
        self._polled_at = now = time.monotonic()
        awake: dict[_Fiber, list[int]] = {}
        if first <= now:
            awake = {fiber: [] for fiber, until in self._waiting.items() if until <= now}
        for descriptor, _ in events:
            if descriptor in self._watchers:
                awake.setdefault(self._watchers[descriptor], []).append(descriptor)
            else:
                self._bell.recv(4096)
        return awake

    def _resume(self, fiber: "_Fiber", value: object) -> None:
        self.resumed_at = time.monotonic()
        fiber.switch(value)
        if fiber not in self._waiting:
            self._spare.append(fiber)


class _Fiber(greenlet):
    """Does one piece of work after another, since a new one needs a new stack."""

    def __init__(self, loop: Loop) -> None:
        super().__init__(self._serve)
        self.loop = loop

    def give_way(self) -> Any:
        assert self.parent is not None
        return self.parent.switch()

    def _serve(self, work: Callable[[], None]) -> None:
        while True:
            work()
            work = self.give_way()


def wait(events: Mapping[int, int], seconds: float) -> list[int]:
    """The descriptors that are ready for their event, once any is or the time is up."""
    if isinstance(fiber := getcurrent(), _Fiber):
        return fiber.loop.suspend(fiber, events, seconds)
    poll = select.poll()
    for descriptor, event in events.items():
        poll.register(descriptor, event)
    return [descriptor for descriptor, _ in poll.poll(seconds * 1000)]


def attempt(blocking: Callable[[float], bool], seconds: float) -> bool:
    """Make a call that takes a timeout, such as `Event.wait`. It may give up sooner."""
    if not isinstance(getcurrent(), _Fiber):
        return blocking(seconds)
    if blocking(0):
        return True
    wait({}, min(seconds, _SLICE))
    return blocking(0)


def share() -> None:
    """Give way after a while, so that a server that never pauses holds up no other."""
    fiber = getcurrent()
    if isinstance(fiber, _Fiber) and time.monotonic() > fiber.loop.resumed_at + _SLICE:
        wait({}, 0)


def stalled() -> float:
    """The seconds, in all, for which long work on its thread has held up this fiber's loop."""
    return fiber.loop.stalled() if isinstance(fiber := getcurrent(), _Fiber) else 0.0
