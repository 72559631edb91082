"""Space out costly work, so that it takes only a small share of a run's time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Cooldown:
    """After each piece of work, wait `seconds`, or `times` as long as the work took if more."""

    def __init__(self, seconds: float, times: float, *, first: float | None = None) -> None:
        """`first` is the wait before any work has been done, if that differs from `seconds`."""
        self._seconds, self._times = seconds, times
        self._until = time.monotonic() + (seconds if first is None else first)

    @property
    def is_over(self) -> bool:
        return time.monotonic() >= self._until

    @contextmanager
    def restart(self) -> Iterator[None]:
        """Time the work in the `with` block, and begin the next wait when it ends."""
        began = time.monotonic()
        yield
        ended = time.monotonic()
        self._until = ended + max(self._seconds, self._times * (ended - began))
