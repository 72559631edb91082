"""The runs that a writer serves: whose turn it is, and when each is over."""

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from logging import INFO
from typing import Generic, Self, TypeVar

import duckdb

from nightcrawl.flows.run import upkeep
from nightcrawl.flows.run.deferred import Deferred
from nightcrawl.flows.run.extracting import Batches
from nightcrawl.flows.run.fetching import Leases
from nightcrawl.flows.run.outages import Outages
from nightcrawl.flows.run.queue import Guest, Listener, RunQueue
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.settling import Settling
from nightcrawl.flows.run.sharding import Sharding
from nightcrawl.flows.run.state import Run
from nightcrawl.flows.run.summary import StopReason, Summary
from nightcrawl.flows.run.templates import catch_up
from nightcrawl.flows.runtime.engine import Engine
from nightcrawl.storage.delivery import accept_deliveries
from nightcrawl.storage.errors import NightcrawlError, StoreError
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.lease import STOP, WRAP_UP

T = TypeVar("T")

# A run's share of the workers, by its kind. Somebody is waiting for a crawl that was asked for.
WEIGHTS = {"monitor": 4, "adhoc": 2, "crawl": 2, "nightly": 1, "reprocess": 1}
_HALF_LIFE = 15.0  # seconds in which a use of the workers is half forgotten
_TICK = 0.25
_LAST_CALL = 3.0  # seconds that leases get to hand over, once told to stop


class FairShare(Generic[T]):
    """The next turn goes to whoever has lately had least for their weight, so none can starve."""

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
    """Serves its own request, and beside it those of the run queue, until its own is over."""

    def __init__(
        self,
        writer: Writer,
        engine: Engine,
        request: Request,
        stop: threading.Event,
        listener: Listener,
    ) -> None:
        self._writer, self.stop, self._listener = writer, stop, listener
        self._wake = threading.Event()
        self.leases = Leases(writer, engine, self._wake)
        self.batches = Batches(writer, engine, self._wake)
        self._outages = Outages(writer, self.leases, self.batches)
        self._deferred = Deferred(writer, stop)
        self._queue, self._shares = RunQueue(writer.store), FairShare[Run]()
        self._guests: dict[Run, Guest] = {}
        self._recovered = upkeep.before_run(writer, request)
        self.settling = Settling(writer, stop)
        self._own = self._admit(Run(writer, request))
        self._sharding = Sharding(writer, self._own)
        self._ticked_at = self._polled_at = float("-inf")
        self._ending, self._give_up_at = False, float("inf")

    @property
    def runs(self) -> list[Run]:
        """In the order of their claim on the next free worker."""
        return self._shares.in_turn()

    def proceed(self) -> bool:
        """Wait for something to do. False once its own run is over and every lease is back."""
        if self._ticked_at == float("-inf"):
            self.settling.begin(self._own)
            upkeep.before_pop(self._writer, self._own, self.stop)
        elif not self._is_over(self._own) or self._ending:
            self._wake.wait(_TICK)
        self._wake.clear()
        self._account()
        if not self._ending:
            self._see_to_runs()
        self._listener(self._progress(self._own))
        if self.stop.is_set() or self._is_over(self._own):
            self._wind_down()
        busy = self.leases.active or any(map(self.batches.of, self.runs))
        return not self._ending or (bool(busy) and time.monotonic() < self._give_up_at)

    def finish(self) -> Summary:
        if not self.stop.is_set():
            self._sharding.finish()
            self.settling.end(self._own, self.runs)
            upkeep.after_run(self._writer, self._own, self.stop, recovered=self._recovered)
            self._deferred.count(self._own, last=not self._own.request.pages)
        return self._own.finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with suppress(NightcrawlError):  # the disk may be full
            self.leases.signal(STOP)
            for run in self.runs:
                self.batches.abandon(run)
        if error:
            self._own.fail(str(error) or type(error).__name__)
            with suppress(NightcrawlError, duckdb.Error):
                self._own.finish()
        if isinstance(error, duckdb.IOException | duckdb.OutOfMemoryException):
            raise StoreError(
                f"{str(error).splitlines()[0]}. What was committed is safe. Check that the "
                "temporary folder has room, and run `nightcrawl verify`."
            ) from error

    def _admit(self, run: Run) -> Run:
        self._shares.add(run, WEIGHTS[run.request.kind])
        self.batches.join(run)
        if run.request.kind == "reprocess":
            run.stop(StopReason.DONE)
        return run

    def _account(self) -> None:
        now = time.monotonic()
        if self._guests:
            busy = {
                run: len(self.leases.of(run)) + self.batches.under_way(run) for run in self.runs
            }
            self._shares.record(busy, min(now - self._ticked_at, _HALF_LIFE))
        self._ticked_at = now

    def _see_to_runs(self) -> None:
        for run in self.runs:
            if self._deferred.merge_links(
                run, last=bool(run.stop_reason) and not self.leases.of(run)
            ):
                self.leases.look_again()
                run.go_on()
        if self._sharding.step():
            self.leases.look_again()
        for run in self.runs:
            self._outages.step(run, last=self._is_over(run))
            if self._is_over(run):
                catch_up(self._writer, self.batches, run)
            self._deferred.judge_pages(run.settings, last=self._is_over(run))
            if not run.request.pages:
                self._deferred.count(run, last=False)
        # On an object store each look is a few requests.
        if self._writer.store.files.folder or time.monotonic() > self._polled_at + 1:
            self._see_to_guests()
            self._polled_at = time.monotonic()
        for run in self.runs:
            if run.seconds_allowed <= 0 and not run.stop_reason:
                self._halt(run, StopReason.MAX_TIME)
            # Text gets a little longer than fetching. What is left then stays queued.
            limit = run.settings.max_time
            if limit and -run.seconds_allowed > min(max(limit.total_seconds() / 10, 5), 60):
                self.batches.close(run)

    def _see_to_guests(self) -> None:
        accept_deliveries(self._writer)
        for guest, request in self._queue.arrivals():
            try:
                run = Run(self._writer, request, beside=[r.id for r in self.runs], log=guest.log)
            except NightcrawlError as error:
                guest.refuse(error)
                continue
            self._own.log(INFO, f"Serving the {request.kind} run {run.id} as well.")
            # Those that were here first have had their turn.
            self._shares.record(dict.fromkeys(self.runs, 1), _TICK)
            self._guests[self._admit(run)] = guest
            self.leases.signal(WRAP_UP)
        for run, guest in list(self._guests.items()):
            if left := guest.has_left():
                self._halt(run, StopReason.INTERRUPTED)
                self.batches.close(run)
            if self._is_over(run):
                self.batches.abandon(run)
                if not left:
                    self.settling.end(run, self.runs)
                self._shares.remove(run)
                self._guests.pop(run).reply(run.finish(left))
            else:
                guest.reply(self._progress(run))

    def _wind_down(self) -> None:
        """Commit what has been fetched. A guest that is not finished goes on by itself."""
        if not self._ending:
            self._ending = True
            self.leases.signal(WRAP_UP)
            for run in self.runs:
                run.stop(run.stop_reason or StopReason.INTERRUPTED)
                self.batches.close(run)
        if self.stop.is_set() and self._give_up_at == float("inf"):
            self._own.stop(StopReason.INTERRUPTED)
            self.leases.signal(STOP)
            self._give_up_at = time.monotonic() + _LAST_CALL

    def _halt(self, run: Run, reason: StopReason) -> None:
        run.stop(reason)
        self.leases.signal(STOP, run)

    def _is_over(self, run: Run) -> bool:
        return bool(run.stop_reason) and not (
            self.leases.of(run) or self.batches.of(run) or self._sharding.keeps(run)
        )

    def _progress(self, run: Run) -> Summary:
        return run.progress([one.progress for one in self.leases.of(run)])
