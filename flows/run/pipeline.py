"""The writer's loop.

seeds ─► pop ─► fetch.map ─► commit ─► extract.map ─► dedup ─► revisit ─► commit
          ▲                    │
          └────────────────────┘ until nothing is due, or a budget ends
"""

import threading
import time
from contextlib import suppress

import duckdb

from nightcrawl.flows.run import inbox, upkeep
from nightcrawl.flows.run.extracting import Extracting
from nightcrawl.flows.run.fetching import Fetching
from nightcrawl.flows.run.inbox import Guest, Listener
from nightcrawl.flows.run.job import Job
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.sharding import Sharding
from nightcrawl.flows.run.summary import StopReason, Summary
from nightcrawl.flows.runtime.engine import Engine
from nightcrawl.storage.delivery import accept_deliveries
from nightcrawl.storage.errors import NightcrawlError, StoreError
from nightcrawl.storage.rewrite import merge
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.frontier.lease import STOP, WRAP_UP
from nightcrawl.tasks.workers import FETCHERS, PARSERS

_TICK = 0.25
_LAST_CALL = 3.0  # seconds that leases get to hand over, once told to stop


class Pipeline:
    """Serves its own request, and ahead of that any guest's from the inbox."""

    def __init__(
        self,
        writer: Writer,
        engine: Engine,
        request: Request,
        stop: threading.Event,
        listener: Listener,
    ) -> None:
        self._writer, self._stop, self._listener = writer, stop, listener
        self._wake = threading.Event()
        self._recovered = upkeep.before_run(writer, request)
        self._own = own = Job(writer, request, beside=[])
        self._guests: dict[Job, Guest] = {}
        self._sharding = Sharding(writer, own)
        reprocessing = request.kind == "reprocess"
        clears_queue = reprocessing or (own.settings.extract and not request.pages)
        self._fetching = Fetching(writer, engine, self._wake)
        self._extracting = Extracting(writer, engine, self._wake, own if clears_queue else None)
        if reprocessing:
            own.stop_reason = StopReason.DONE
            upkeep.requeue_versions(writer, own)

    def run(self) -> Summary:
        try:
            if not self._own.request.pages:
                upkeep.rejudge_duplicates(self._writer, self._own, self._stop)
            while not (self._stop.is_set() or self._is_over(self._own)):
                self._wake.clear()
                # Hosts wait between a lease's end and the next pop, so text is committed after it.
                for job, batch in self._fetching.collect():
                    self._extracting.note(job, batch.parts)
                for job in self._jobs:
                    self._hand_out(job)
                for job in self._jobs:
                    if not self._stop.is_set():
                        self._extracting.collect(job, self._jobs)
                if self._sharding.step():
                    self._fetching.look_again()
                merge.tidy(self._writer, self._stop)
                self._see_to_guests()
                self._listener(self._own.progress(self._fetching.under_way(self._own)))
                self._wake.wait(_TICK)
            self._wind_down()
            if not self._stop.is_set():
                self._sharding.finish()
                upkeep.after_run(self._writer, self._own, self._stop, recovered=self._recovered)
            return self._own.finish()
        except BaseException as error:
            self._own.stop_reason, self._own.error = StopReason.ERROR, str(error)
            with suppress(NightcrawlError, duckdb.Error):  # the disk may be full
                self._own.finish()
            if isinstance(error, duckdb.IOException | duckdb.OutOfMemoryException):
                raise StoreError(
                    f"{str(error).splitlines()[0]}. What was committed is safe. Check that the "
                    "temporary folder has room, and run `nightcrawl verify`."
                ) from error
            raise
        finally:
            self._let_go()

    @property
    def _jobs(self) -> list[Job]:
        return [*self._guests, self._own]

    def _hand_out(self, job: Job) -> None:
        if job.seconds_allowed <= 0 and not job.stop_reason:
            self._halt(job, StopReason.MAX_TIME)
        if self._stop.is_set():
            return
        if not job.stop_reason:
            self._fetching.dispatch(job)
        # Text gets a little longer than fetching. What is left then stays queued.
        limit = job.settings.max_time
        if limit and -job.seconds_allowed > min(max(limit.total_seconds() / 10, 5), 60):
            self._drop_text(job)
        self._extracting.dispatch(job)
        if self._is_over(job):
            self._wake.set()

    def _is_over(self, job: Job) -> bool:
        return bool(job.stop_reason) and not (
            self._fetching.of(job) or self._extracting.work_of(job) or self._sharding.keeps(job)
        )

    def _halt(self, job: Job, reason: StopReason) -> None:
        job.stop_reason = reason
        self._fetching.signal(STOP, job)

    def _drop_text(self, job: Job) -> None:
        self._extracting.collect(job, self._jobs, stopping=True)
        self._extracting.abandon(job)

    def _see_to_guests(self) -> None:
        accept_deliveries(self._writer)
        for guest, request in inbox.arrivals(self._writer.store):
            try:
                self._guests[Job(self._writer, request, beside=self._jobs)] = guest
            except NightcrawlError as error:
                guest.refuse(error)
            self._fetching.signal(WRAP_UP, self._own)
        for job, guest in list(self._guests.items()):
            if guest.has_left():
                self._halt(job, StopReason.INTERRUPTED)
                self._extracting.abandon(job)
            if self._is_over(job):
                self._guests.pop(job).reply(job.finish())
            else:
                guest.reply(job.progress(self._fetching.under_way(job)))

    def _wind_down(self) -> None:
        """Commit what has been fetched. A guest that is not finished takes over by itself."""
        if self._stop.is_set():
            self._own.stop_reason = StopReason.INTERRUPTED
        self._fetching.signal(STOP if self._stop.is_set() else WRAP_UP)
        for job in self._jobs:
            self._drop_text(job)
        PARSERS.end_busy()
        give_up_at = float("inf")
        while self._fetching.flights and time.monotonic() < give_up_at:
            if self._stop.is_set() and give_up_at == float("inf"):
                self._fetching.signal(STOP)
                give_up_at = time.monotonic() + _LAST_CALL
            self._wake.wait(_TICK)
            self._wake.clear()
            self._fetching.collect()

    def _let_go(self) -> None:
        with suppress(NightcrawlError):
            self._fetching.signal(STOP)
        for job in self._jobs:
            self._extracting.abandon(job)
        FETCHERS.end_busy()
        PARSERS.end_busy()
