"""One time limit for a whole request. A socket's own timeout starts afresh at every byte."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from nightcrawl.tasks.http.exchange import FetchError
from nightcrawl.tasks.web.reasons import Reason

T = TypeVar("T")

# No call blocks for longer, so a deadline or an abort is noticed within this many seconds.
TICK = 0.1


@dataclass(frozen=True, slots=True)
class Deadline:
    seconds: float
    aborted: threading.Event
    started: float = field(default_factory=time.monotonic)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def check(self) -> None:
        if self.aborted.is_set():
            raise FetchError(Reason.INTERRUPTED, "the crawl was stopped")
        if self.elapsed >= self.seconds:
            detail = f"no whole response within {self.seconds:g} s; a longer --timeout may help"
            raise FetchError(Reason.TIMEOUT, detail)

    def wait(self, ready: Callable[[float], bool], seconds: float) -> bool:
        """Ask `ready(timeout)` until it is true. False if `seconds` pass first."""
        until = self.elapsed + seconds
        while not ready(TICK):
            self.check()
            if self.elapsed >= until:
                return False
        return True

    def persist(self, call: Callable[..., T], *arguments: object) -> T:
        """Repeat a call on a socket whose timeout is `TICK` until it gets through."""
        while True:
            self.check()
            try:
                return call(*arguments)
            except TimeoutError as error:
                if error.errno:  # the kernel gave the connection up; that is no tick
                    raise
