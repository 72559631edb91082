"""pop ─► fetch.map ─► commit. Each lease is committed as it ends, and none waits for another."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

from prefect import task, unmapped
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture

from nightcrawl.flows.run.job import Job
from nightcrawl.flows.run.summary import StopReason
from nightcrawl.flows.runtime.engine import Engine, landing
from nightcrawl.storage.errors import NightcrawlError
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.tables.crawl import FRONTIER, RUNS
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.fetch.commit import prepare
from nightcrawl.tasks.fetch.task import fetch
from nightcrawl.tasks.frontier import lost
from nightcrawl.tasks.frontier.grants import grant
from nightcrawl.tasks.frontier.lease import Batch, HostShare, Lease, Progress
from nightcrawl.tasks.frontier.pop import partition, write_leases
from nightcrawl.tasks.frontier.survey import survey
from nightcrawl.tasks.web.urls import domain_of

_SHORTEST, _LONGEST = 4.0, 20.0  # seconds a lease; a run's first are short, so that text flows soon
_GROWTH = 3  # between those, a lease lasts this many times as long as the run has
_HOSTS_A_LEASE = 1000
_URLS_A_POP = 10_000
_READERS = 8
_LOSSES_BORNE = 3  # leases lost in a row


@dataclass(eq=False)
class ActiveLease:
    """A lease that is out."""

    job: Job
    lease: Lease
    future: PrefectFuture[Batch | None]
    done: threading.Event
    domains: frozenset[str]
    allowance: dict[str, int]
    held: dict[str, str | None] | None = None  # once it has let go of all but its slow hosts
    progress: Progress = field(default_factory=Progress)


class Fetching:
    def __init__(self, writer: Writer, engine: Engine, wake: threading.Event) -> None:
        self._writer, self._engine, self._wake = writer, engine, wake
        self.flights: list[ActiveLease] = []
        self._pop_at: dict[Job, datetime | None] = {}  # None: not until something is committed
        self._losses = 0
        self._read_at = 0.0

    def dispatch(self, job: Job) -> None:
        """Lease out the job's due work, if there is room. Sets its stop reason if there is none."""
        now, free = job.clock.now(), self._engine.slots - sum(f.held is None for f in self.flights)
        pop_at = self._pop_at.get(job, now)
        if free <= 0 or pop_at is None or now < pop_at:
            return
        leases = pop(self, job, free)
        found = job.survey
        self._pop_at[job] = found.wake_at
        if leases:
            ids, labels = [lease.id for lease in leases], [lease.label for lease in leases]
            futures = self._engine.map(fetch, ids, labels, unmapped(job.context))
            for lease, future in zip(leases, futures, strict=True):
                self._launch(job, lease, future)
        elif not (found.blocked or found.wake_at or self.of(job)):
            job.stop_reason = _why_idle(job)

    def collect(self) -> list[tuple[Job, Batch]]:
        """Commit what leases have handed over."""
        committed = []
        self._read_progress()
        for flight in list(self.flights):
            ended, scratch = flight.done.is_set(), flight.lease.scratch(self._writer.store)
            likely = flight.held is None and (ended or flight.progress.handed_over)
            if likely and (early := scratch.get("early")):
                committed.append(self._commit(flight, Batch.model_validate(early)))
            if ended:
                self.flights.remove(flight)
                result = flight.future.result(raise_on_failure=False)
                if isinstance(result, Batch):
                    committed.append(self._commit(flight, result))
                    lost.release(scratch)
                    self._losses = 0
                else:
                    self._write_off(flight, result)
        return committed

    def look_again(self) -> None:
        """Hear that the frontier has changed."""
        self._pop_at.clear()

    def of(self, job: Job) -> list[ActiveLease]:
        return [flight for flight in self.flights if flight.job is job]

    def signal(self, flag: str, job: Job | None = None) -> None:
        for flight in self.of(job) if job else self.flights:
            flight.lease.scratch(self._writer.store).put(flag, True)

    def under_way(self, job: Job) -> Counter[str]:
        counts: Counter[str] = Counter()
        for flight in self.of(job):
            counts.update(flight.progress.counts)
            job.hosts.update(flight.progress.hosts)
        return counts

    def lease_out(self, job: Job, free: int) -> list[Lease]:
        con, now, settings = self._writer.con, job.clock.now(), job.settings
        seconds = min(max(_GROWTH * job.seconds, _SHORTEST), _LONGEST, job.seconds_allowed)
        per_address = settings.max_per_address
        job.survey = survey(
            con,
            job.demand,
            now,
            ready_by=now + timedelta(seconds=seconds / 2),
            busy=frozenset().union(*(flight.domains for flight in self.flights)),
            most_hosts=free * _HOSTS_A_LEASE,
            address_lanes=per_address if self._engine.slots > per_address else None,
            size=sum(part.rows for part in self._writer.manifest.of(FRONTIER.name)),
            start=job.survey.next_slice,
        )
        if not job.survey.ready:
            return []
        grants = grant(con, job.demand, now, job.survey.ready, most_urls=_URLS_A_POP)
        make = partial(self._new_lease, job, timedelta(seconds=seconds))
        return write_leases(self._writer, job.demand, now, partition(grants, free), make)

    def _read_progress(self) -> None:
        """On an object store each read is a round trip, so they are made seldom and together."""
        store = self._writer.store

        def read(flight: ActiveLease) -> None:
            reported = flight.lease.scratch(store).get("progress")
            flight.progress = Progress.model_validate(reported or {})

        if store.files.folder:
            for flight in self.flights:
                read(flight)
        elif time.monotonic() >= self._read_at:
            with ThreadPoolExecutor(_READERS) as readers:
                list(readers.map(read, self.flights))
            self._read_at = time.monotonic() + 1

    def _new_lease(
        self, job: Job, span: timedelta, domains: frozenset[str], hosts: dict[str, HostShare]
    ) -> Lease:
        ends_at = job.clock.now() + span
        slow = (address for f in self.flights for address in (f.held or {}).values() if address)
        return Lease(
            id=new_id(),
            run_id=job.run_id,
            domains=domains,
            hosts=hosts,
            ends_at=ends_at,
            expires_at=ends_at + timedelta(seconds=job.settings.timeout + 5),
            address_slots=max(1, job.settings.max_per_address // self._engine.slots),
            address_load=Counter(slow),
            remote=self._engine.remote,
        )

    def _launch(self, job: Job, lease: Lease, future: PrefectFuture[Batch | None]) -> None:
        allowance = {host: share.allowance for host, share in lease.hosts.items()}
        done = landing(future, self._wake)
        self.flights.append(ActiveLease(job, lease, future, done, lease.domains, allowance))

    def _commit(self, flight: ActiveLease, batch: Batch) -> tuple[Job, Batch]:
        job = flight.job
        batch = commit_fetch(self._writer, job, flight.lease.scratch(self._writer.store), batch)
        # A request that is still under way keeps its place in the budget.
        self._settle(flight, batch.requests, keep=dict.fromkeys(batch.held, 1))
        flight.held = batch.held
        flight.domains = frozenset(map(domain_of, batch.held))
        job.hosts.update(batch.requests)
        if batch.starts_moved:
            job.follow_starts()
        return job, batch

    def _write_off(self, flight: ActiveLease, cause: object) -> None:
        if isinstance(cause, NightcrawlError):
            raise cause
        lease = flight.lease
        if flight.held is not None:
            held = {host: share for host, share in lease.hosts.items() if host in flight.held}
            lease = lease.model_copy(update={"hosts": held})
        lost.write_off(self._writer, lease, flight.job.clock.now())
        self._settle(flight, {}, keep={})
        self._losses += 1
        if self._losses > _LOSSES_BORNE * self._engine.lost_together and not flight.job.stop_reason:
            raise NightcrawlError(
                f"{self._losses} fetch workers in a row were lost, the last at {lease.label}: "
                f"{cause!r}. What was committed is safe. If memory ran out, lower --workers."
            ) from (cause if isinstance(cause, BaseException) else None)

    def _settle(self, flight: ActiveLease, used: dict[str, int], *, keep: dict[str, int]) -> None:
        charge = Counter(used) + Counter(keep)
        charge.subtract(flight.allowance)
        for host, requests in charge.items():
            flight.job.demand.budget.charge(host, requests)
        flight.allowance = keep
        self._pop_at.clear()


@task(cache_policy=NO_CACHE, persist_result=False)
def pop(fetching: Fetching, job: Job, free: int) -> list[Lease]:
    """Take the best due URLs, as at most `free` leases."""
    return fetching.lease_out(job, free)


@task(name="commit fetch", cache_policy=NO_CACHE, persist_result=False)
def commit_fetch(writer: Writer, job: Job, scratch: Scratch, batch: Batch) -> Batch:
    """Publish a batch. Returns it with every file that the commit added for it."""
    prepared = prepare(writer, scratch, batch)
    job.counts += prepared.counts
    rows = prepared.rows | {RUNS: job.row()}
    writer.commit(rows, fresh=prepared.fresh, add=prepared.parts)
    return batch.model_copy(update={"parts": prepared.parts})


def _why_idle(job: Job) -> StopReason:
    if job.survey.over_budget or job.survey.ready:
        spent = job.demand.budget.left == 0
        return StopReason.MAX_PAGES if spent else StopReason.MAX_PAGES_PER_HOST
    return StopReason.DEFERRED if job.survey.deferred else StopReason.DONE
