"""The runs that a writer is serving: whose turn it is, when each must stop, and when it is over."""

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Generic, Self, TypeVar

import duckdb

from nightcrawl.flows.run.batches import Batches
from nightcrawl.flows.run.extracting import Extractions
from nightcrawl.flows.run.fetching import Leases
from nightcrawl.flows.run.state import Run
from nightcrawl.flows.run.summary import StopReason, Summary
from nightcrawl.flows.runtime.engine import Engine
from nightcrawl.storage.errors import NightcrawlError, StoreError
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.lease import STOP, WRAP_UP

T = TypeVar("T")

# A run's share of the workers, by its kind. Somebody is waiting for a crawl that was asked for.
WEIGHTS = {"monitor": 4, "adhoc": 2, "crawl": 2, "nightly": 1, "reprocess": 1, "import": 1}
_HALF_LIFE = 15.0  # seconds in which a use of the workers is half forgotten
_TICK = 0.25  # the longest wait between two turns of the flow's loop, in seconds
_STOP_TIMEOUT = 3.0  # seconds that leases get to return their results, once told to stop


class FairShare(Generic[T]):
    """The next turn goes to the run that has lately used least for its weight, so none starves."""

    def __init__(self) -> None:
        self._weights: dict[T, int] = {}
        self._usage: dict[T, float] = {}

    def add(self, one: T, weight: int) -> None:
        self._weights[one], self._usage[one] = weight, 0

    def remove(self, one: T) -> None:
        del self._weights[one], self._usage[one]

    def record(self, workers: Mapping[T, int], seconds: float) -> None:
        for one, usage in self._usage.items():
            used = workers.get(one, 0) * seconds / self._weights[one]
            self._usage[one] = usage * 0.5 ** (seconds / _HALF_LIFE) + used

    def in_turn(self) -> list[T]:
        return sorted(self._usage, key=lambda one: (self._usage[one], -self._weights[one]))


class Scheduler:
    """`own` is this process's run. Queued runs are served beside it, until it is over."""

    def __init__(self, writer: Writer, engine: Engine, own: Run, stop: threading.Event) -> None:
        self.writer, self.own, self.stop = writer, own, stop
        self._wake = threading.Event()  # set when a task ends, or the frontier changes
        self.leases, self.batches = Leases(writer, engine, self._wake), Batches(writer)
        self.extractions = Extractions(writer, self.batches, engine, self._wake)
        self._shares = FairShare[Run]()
        self._ticked_at = time.monotonic()
        self.is_winding_down, self._give_up_at = False, float("inf")
        self.add(own)

    @property
    def runs(self) -> list[Run]:
        """In the order of their claim on the next free worker."""
        return self._shares.in_turn()

    def add(self, run: Run) -> None:
        """The new run gets the next free worker, and leases under way are asked to end early."""
        self._shares.record(dict.fromkeys(self.runs, 1), _TICK)
        self._shares.add(run, WEIGHTS[run.request.kind])
        self.batches.join(run)
        self.leases.signal(WRAP_UP)
        if not run.policy.fetches:
            run.stop(StopReason.DONE)

    def remove(self, run: Run) -> None:
        self._shares.remove(run)

    def resume(self, run: Run) -> None:
        """More URLs have become due, so a run that had run out of them goes on."""
        self.leases.frontier_changed()
        run.go_on()

    def halt(self, run: Run, reason: StopReason) -> None:
        run.stop(reason)
        self.leases.signal(STOP, run)

    def is_done_fetching(self, run: Run) -> bool:
        return bool(run.stop_reason) and not (self.leases.of(run) or run.is_importing)

    def is_over(self, run: Run) -> bool:
        return self.is_done_fetching(run) and not (
            self.batches.of(run) or self.batches.awaits_owner(run) or run.awaits_shards
        )

    def progress(self, run: Run) -> Summary:
        return run.progress([active.progress for active in self.leases.of(run)])

    def has_work(self) -> bool:
        """Stop the runs that must stop. False once its own is over and every lease is back."""
        if not self.is_winding_down:
            for run in self.runs:
                self._enforce_max_time(run)
        if self.stop.is_set() or self.is_over(self.own):
            self._wind_down()
        is_busy = bool(self.leases.active) or any(map(self.batches.of, self.runs))
        return not self.is_winding_down or (is_busy and time.monotonic() < self._give_up_at)

    def wake(self) -> None:
        """Have the next `wait` return at once."""
        self._wake.set()

    def wait(self) -> None:
        """Sleep until there may be something to do, and record who has been using the workers."""
        if self.is_winding_down or not self.is_over(self.own):
            self._wake.wait(_TICK)
        self._wake.clear()
        now, runs = time.monotonic(), self.runs
        if len(runs) > 1:
            busy = {run: len(self.leases.of(run)) + self.extractions.under_way(run) for run in runs}
            self._shares.record(busy, min(now - self._ticked_at, _HALF_LIFE))
        self._ticked_at = now

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with suppress(NightcrawlError):  # the disk may be full
            self.leases.signal(STOP)
            for run in self.runs:
                self.extractions.abandon(run)
        if error:
            self.own.fail(str(error) or type(error).__name__)
            with suppress(NightcrawlError, duckdb.Error):
                self.own.finish()
        if isinstance(error, duckdb.IOException | duckdb.OutOfMemoryException):
            raise StoreError(
                f"{str(error).splitlines()[0]}. What was committed is safe. Check that the "
                "temporary folder has room, and run `nightcrawl verify`."
            ) from error

    def _enforce_max_time(self, run: Run) -> None:
        if run.seconds_allowed <= 0 and not run.stop_reason:
            self.halt(run, StopReason.MAX_TIME)
        # Extraction gets a little longer than fetching. What is left then stays queued.
        limit = run.settings.max_time
        if limit and -run.seconds_allowed > min(max(limit.total_seconds() / 10, 5), 60):
            self.batches.close(run)

    def _wind_down(self) -> None:
        """Start nothing new. A queued run that is not finished goes on in its own process."""
        if not self.is_winding_down:
            self.is_winding_down = True
            self.leases.signal(WRAP_UP)
            for run in self.runs:
                run.stop(run.stop_reason or StopReason.INTERRUPTED)
                self.batches.close(run)
        if self.stop.is_set() and self._give_up_at == float("inf"):
            self.own.stop(StopReason.INTERRUPTED)
            self.leases.signal(STOP)
            self._give_up_at = time.monotonic() + _STOP_TIMEOUT
