"""The first half of the pipeline: pop, the leases that are out, and their commits."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from logging import INFO, WARNING

from prefect import task
from prefect.futures import PrefectFuture

from nightcrawl.flows.run.state import Run
from nightcrawl.flows.runtime.engine import Engine, landing
from nightcrawl.storage.errors import NightcrawlError
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.tables.crawl import FRONTIER, HOSTS, RUNS
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.frontier import lost
from nightcrawl.tasks.frontier.commit import prepare
from nightcrawl.tasks.frontier.grants import grant
from nightcrawl.tasks.frontier.merge import render_again, reopen
from nightcrawl.tasks.frontier.pop import partition, write_leases
from nightcrawl.tasks.frontier.ready_hosts import Capacity
from nightcrawl.tasks.lease import LONGEST_JOB, Batch, HostShare, Lease, Progress
from nightcrawl.tasks.web.urls.normalize import domain_of

# Seconds a lease. They are short at first, so that text flows soon, and while runs take turns.
_SHORTEST, _LONGEST = 4.0, 20.0
_GROWTH = 3  # between those, a lease lasts this many times as long as the run has
_HOSTS_A_LEASE = 1000
_URLS_A_POP = 10_000
_READERS = 8
_LOSSES_BORNE = 3  # leases lost in a row


@dataclass(eq=False)
class ActiveLease:
    run: Run
    lease: Lease
    future: PrefectFuture[Batch | None]
    done: threading.Event
    domains: frozenset[str]
    allowance: dict[str, int]  # what it still holds of the budget, by host
    held: dict[str, str | None] | None = None  # once it has let go of all but its slow hosts
    progress: Progress = field(default_factory=Progress)


class Leases:
    """The leases that are out. Each is committed as it ends, and none waits for another."""

    def __init__(self, writer: Writer, engine: Engine, wake: threading.Event) -> None:
        self._writer, self._engine, self._wake = writer, engine, wake
        self.active: list[ActiveLease] = []
        self._pop_at: dict[Run, datetime | None] = {}  # None: not until something is committed
        self._losses: Counter[Run] = Counter()
        self._shared = False  # whether several runs are fetching
        self._freed = self._went_first = False
        self._read_at = 0.0

    def offers(self, runs: Sequence[Run]) -> Iterator[tuple[Run, int]]:
        """Share the free slots among the runs that may have work, the first of them first."""
        fetching = [run for run in runs if not run.stop_reason]
        self._shared = len(fetching) > 1
        ready = [run for run in fetching if self._may_pop(run)]
        for place, run in enumerate(ready):
            free = self._engine.slots - sum(one.held is None for one in self.active)
            if run.fetch_context.renders and not self._engine.remote:
                out = sum(one.held is None for one in self.of(run))
                free = min(free, self._writer.memory.browsers - out)
            if free > 0:
                yield run, -(-free // (len(ready) - place))

    def lease_out(self, run: Run, slots: int) -> list[Lease]:
        """Stops the run if it has no work left."""
        now, per_address = run.clock.now(), run.settings.max_per_address
        context, overrun = run.fetch_context, timedelta(seconds=run.settings.timeout + 5)
        if context.renders or any(site.is_private for site in run.settings.site):
            overrun += LONGEST_JOB
        seconds = _SHORTEST if self._shared else _GROWTH * run.seconds
        span = timedelta(seconds=min(max(seconds, _SHORTEST), _LONGEST, run.seconds_allowed))
        opening = Capacity(
            ready_by=now + span / 2,
            busy=frozenset().union(*(one.domains for one in self.active)),
            most_hosts=slots * _HOSTS_A_LEASE,
            address_lanes=per_address if self._engine.slots > per_address else None,
        )
        found = run.survey(now, opening)

        def make(domains: frozenset[str], hosts: dict[str, HostShare]) -> Lease:
            ends_at = run.clock.now() + span
            slow = (at for one in self.active for at in (one.held or {}).values() if at)
            return Lease(
                id=new_id(),
                run_id=run.id,
                domains=domains,
                hosts=hosts,
                ends_at=ends_at,
                expires_at=ends_at + overrun,
                address_slots=max(1, per_address // self._engine.slots),
                address_load=Counter(slow),
                remote=self._engine.remote,
            )

        leases = []
        if found.ready:
            grants = grant(self._writer.con, found.due, now, found.ready, most_urls=_URLS_A_POP)
            leases = write_leases(self._writer, found.due, now, partition(grants, slots), make)
        # A run that filled its share may have work for the slots that others leave.
        self._pop_at[run] = now if self._shared and len(leases) == slots else found.wake_at
        if not (leases or found.blocked or found.wake_at or self.of(run)):
            run.run_out()
        return leases

    def follow(
        self, run: Run, leases: list[Lease], futures: Sequence[PrefectFuture[Batch | None]]
    ) -> None:
        for lease, future in zip(leases, futures, strict=True):
            allowance = {host: share.allowance for host, share in lease.hosts.items()}
            done = landing(future, self._wake)
            self.active.append(ActiveLease(run, lease, future, done, lease.domains, allowance))

    def handed_over(self) -> Iterator[tuple[Run, Lease, Batch]]:
        """Each batch that is ready. The caller commits it before taking the next."""
        self._read_progress()
        for one in list(self.active):
            ended, scratch = one.done.is_set(), one.lease.scratch(self._writer.store)
            likely = one.held is None and (ended or one.progress.handed_over)
            if likely and (early := scratch.get("early")):
                yield one.run, one.lease, (batch := Batch.model_validate(early))
                self._settle(one, batch.requests, batch.held)
            if ended:
                self.active.remove(one)
                result = one.future.result(raise_on_failure=False)
                if isinstance(result, Batch):
                    yield one.run, one.lease, result
                    self._settle(one, result.requests, {})
                    lost.release(scratch)
                    del self._losses[one.run]
                else:
                    self._write_off(one, result)

    def look_again(self) -> None:
        """Hear that the frontier has changed."""
        self._pop_at.clear()
        self._wake.set()

    def should_pop_again(self) -> bool:
        """Freed hosts wait for a pop, so it goes before text, though never twice in a row."""
        self._went_first = self._freed and not self._went_first
        self._freed = False
        return self._went_first

    def of(self, run: Run) -> list[ActiveLease]:
        return [one for one in self.active if one.run is run]

    def signal(self, flag: str, run: Run | None = None) -> None:
        for one in self.of(run) if run else self.active:
            one.lease.scratch(self._writer.store).put(flag, True)

    def _may_pop(self, run: Run) -> bool:
        pop_at = self._pop_at.get(run, now := run.clock.now())
        return pop_at is not None and pop_at <= now

    def _read_progress(self) -> None:
        """On an object store each read is a round trip, so they are made seldom and together."""
        store = self._writer.store

        def read(one: ActiveLease) -> None:
            one.progress = Progress.model_validate(one.lease.scratch(store).get("progress") or {})

        if store.files.folder:
            for one in self.active:
                read(one)
        elif time.monotonic() >= self._read_at:
            with ThreadPoolExecutor(_READERS) as readers:
                list(readers.map(read, self.active))
            self._read_at = time.monotonic() + 1

    def _write_off(self, one: ActiveLease, cause: object) -> None:
        if isinstance(cause, NightcrawlError):
            raise cause
        run, lease = one.run, one.lease
        if one.held is not None:
            kept = {
                host: share.model_copy(update={"allowance": one.allowance[host]})
                for host, share in lease.hosts.items()
                if host in one.held
            }
            lease = lease.model_copy(update={"hosts": kept})
        loss = lost.write_off(self._writer, lease, run.clock.now())
        run.count(loss.counts)
        self._writer.commit({HOSTS: loss.hosts, RUNS: run.row()})
        lost.release(lease.scratch(self._writer.store))
        self._settle(one, loss.requests, {})
        why = str(cause) if isinstance(cause, ChildProcessError) else type(cause).__name__
        run.log(WARNING, f"The lease of {one.lease.label} was lost: {why}. {loss.consequence}")
        self._losses[run] += 1
        if self._losses[run] > _LOSSES_BORNE * self._engine.lost_together and not run.stop_reason:
            run.fail(
                f"{self._losses[run]} fetch workers in a row were lost, the last at "
                f"{one.lease.label}: {cause!r}. What was committed is safe. If memory ran out, "
                "lower --workers."
            )

    def _settle(self, one: ActiveLease, used: dict[str, int], held: dict[str, str | None]) -> None:
        """Refund what was not used. A request that is still under way keeps its place."""
        kept = dict.fromkeys(held, 1)
        charge = Counter(used) + Counter(kept)
        charge.subtract(one.allowance)
        one.run.charge(charge)
        one.allowance, one.held, one.domains = kept, held, frozenset(map(domain_of, held))
        self._freed = True
        self.look_again()


@task(persist_result=False)
def pop(leases: Leases, run: Run, slots: int) -> list[Lease]:
    """Take the run's best due URLs, as at most `slots` leases."""
    return leases.lease_out(run, slots)


@task(name="commit", task_run_name="commit fetch", persist_result=False)
def commit_fetch(writer: Writer, run: Run, lease: Lease, batch: Batch) -> list[Part]:
    """Publish WARC, fetches, links, the frontier and captures to extract. Returns the new files."""
    prepared = prepare(writer, lease.scratch(writer.store), batch)
    run.count(prepared.counts, batch.requests)
    writer.commit(prepared.rows | {RUNS: run.row()}, fresh=prepared.fresh, add=prepared.parts)
    if batch.reopened:
        writer.commit({FRONTIER: reopen(writer, batch.reopened)})
    if batch.proved:
        writer.commit({FRONTIER: render_again(writer, batch.proved)})
    if batch.starts_moved:
        run.follow_starts()
    counts = prepared.counts
    run.log(
        INFO,
        f"Fetched from {lease.label}: {counts['requests']:,} page requests, "
        f"{counts['failed']:,} failed, {counts['bytes'] / 1000:,.0f} kB.",
    )
    for host in prepared.rows[HOSTS].select(["host", "reason", "ready_at"]).drop_null().to_pylist():
        until = f"{host['ready_at']:%Y-%m-%d %H:%M:%S} UTC"
        run.log(WARNING, f"The host {host['host']} is parked until {until}: {host['reason']}.")
    return prepared.parts
