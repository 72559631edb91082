"""The first half of the pipeline: pop, the `fetch` tasks under way, and the fetch commit."""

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
from nightcrawl.flows.runtime.engine import Engine, completion_event
from nightcrawl.storage.errors import NightcrawlError
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.tables.crawl import FRONTIER, HOSTS, RUNS
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.frontier import lost
from nightcrawl.tasks.frontier.allocation import allocate
from nightcrawl.tasks.frontier.commit import prepare
from nightcrawl.tasks.frontier.merge import render_again, reopen
from nightcrawl.tasks.frontier.pop import partition, write_leases
from nightcrawl.tasks.frontier.ready_hosts import Capacity
from nightcrawl.tasks.lease import LONGEST_JOB, Batch, HostShare, Lease, Progress
from nightcrawl.tasks.web.urls.normalize import domain_of

# How long a lease lasts, in seconds. It is short at a run's start, so that extraction begins soon,
# and while several runs take turns.
_SHORTEST, _LONGEST = 4.0, 20.0
_GROWTH = 3  # between those, a lease lasts this many times as long as the run has
_HOSTS_A_LEASE = 1000
_URLS_A_POP = 10_000
_READERS = 8
_MAX_LOSSES = 3  # leases lost in a row


@dataclass(eq=False)
class ActiveLease:
    run: Run
    lease: Lease
    future: PrefectFuture[Batch | None]
    done: threading.Event
    domains: frozenset[str]
    allowance: dict[str, int]  # by host, the part of the page budget that is set aside for it
    # Set once it has returned all its hosts but these, each given with its IP address.
    slow_hosts: dict[str, str | None] | None = None
    progress: Progress = field(default_factory=Progress)


class Leases:
    """The leases under way. Each is committed as it ends, and none waits for another."""

    def __init__(self, writer: Writer, engine: Engine, wake: threading.Event) -> None:
        self._writer, self._engine, self._wake = writer, engine, wake
        self.active: list[ActiveLease] = []
        self._pop_at: dict[Run, datetime | None] = {}  # None: not until something is committed
        self._losses: Counter[Run] = Counter()
        self._is_shared = False  # whether several runs are fetching
        self._has_freed_hosts = self._popped_twice = False
        self._read_at = 0.0

    def free_slots(self, runs: Sequence[Run]) -> Iterator[tuple[Run, int]]:
        """Share the free slots among the runs that may have work. Earlier runs get any extra."""
        fetching = [run for run in runs if not run.stop_reason]
        self._is_shared = len(fetching) > 1
        ready = [run for run in fetching if self._may_pop(run)]
        for place, run in enumerate(ready):
            free = self._engine.slots - sum(active.slow_hosts is None for active in self.active)
            if not self._engine.remote:
                most = self._engine.slots + self._writer.memory.waiting_leases
                free = min(free, most - len(self.active))
            if run.fetch_context.renders and not self._engine.remote:
                out = sum(active.slow_hosts is None for active in self.of(run))
                free = min(free, self._writer.memory.browsers - out)
            if free > 0:
                yield run, -(-free // (len(ready) - place))

    def lease_out(self, run: Run, slots: int) -> list[Lease]:
        """Turn due URLs into at most `slots` leases, or stop the run if it has no work left."""
        now, per_address = run.clock.now(), run.settings.max_per_address
        context, overrun = run.fetch_context, timedelta(seconds=run.settings.timeout + 5)
        if context.renders or any(site.is_private for site in run.settings.site):
            overrun += LONGEST_JOB
        seconds = _SHORTEST if self._is_shared else _GROWTH * run.seconds
        span = timedelta(seconds=min(max(seconds, _SHORTEST), _LONGEST, run.seconds_allowed))
        capacity = Capacity(
            ready_by=now + span / 2,
            busy=frozenset().union(*(active.domains for active in self.active)),
            most_hosts=slots * _HOSTS_A_LEASE,
            leases_per_address=per_address if self._engine.slots > per_address else None,
        )
        found = run.ready_hosts(now, capacity)

        def make(domains: frozenset[str], hosts: dict[str, HostShare]) -> Lease:
            ends_at = run.clock.now() + span
            slow = (at for active in self.active for at in (active.slow_hosts or {}).values() if at)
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
            allocations = allocate(
                self._writer.con, found.due, now, found.ready, most_urls=_URLS_A_POP
            )
            leases = write_leases(self._writer, found.due, now, partition(allocations, slots), make)
        # A run that filled its share may have work for the slots that others leave.
        self._pop_at[run] = now if self._is_shared and len(leases) == slots else found.wake_at
        if not (leases or found.blocked or found.wake_at or self.of(run)):
            run.run_out()
        return leases

    def track(
        self, run: Run, leases: list[Lease], futures: Sequence[PrefectFuture[Batch | None]]
    ) -> None:
        for lease, future in zip(leases, futures, strict=True):
            allowance = {host: share.allowance for host, share in lease.hosts.items()}
            done = completion_event(future, self._wake)
            self.active.append(ActiveLease(run, lease, future, done, lease.domains, allowance))

    def to_commit(self) -> Iterator[tuple[Run, Lease, Batch]]:
        """Each result that a lease has returned. The caller commits it before taking the next."""
        self._read_progress()
        for active in list(self.active):
            ended, scratch = active.done.is_set(), active.lease.scratch(self._writer.store)
            may_have_result = active.slow_hosts is None and (ended or active.progress.handed_over)
            if may_have_result and (early := scratch.get("early")):
                yield active.run, active.lease, (batch := Batch.model_validate(early))
                self._refund(active, batch.requests, batch.slow_hosts)
            if ended:
                self.active.remove(active)
                result = active.future.result(raise_on_failure=False)
                if isinstance(result, Batch):
                    yield active.run, active.lease, result
                    self._refund(active, result.requests, {})
                    lost.release(scratch)
                    del self._losses[active.run]
                else:
                    self._close_lost(active, result)

    def frontier_changed(self) -> None:
        self._pop_at.clear()
        self._wake.set()

    def should_pop_again(self) -> bool:
        """Whether to skip extraction this turn, since freed hosts are idle. Never twice running."""
        self._popped_twice = self._has_freed_hosts and not self._popped_twice
        self._has_freed_hosts = False
        return self._popped_twice

    def of(self, run: Run) -> list[ActiveLease]:
        return [active for active in self.active if active.run is run]

    def signal(self, flag: str, run: Run | None = None) -> None:
        for active in self.of(run) if run else self.active:
            active.lease.scratch(self._writer.store).put(flag, True)

    def _may_pop(self, run: Run) -> bool:
        pop_at = self._pop_at.get(run, now := run.clock.now())
        return pop_at is not None and pop_at <= now

    def _read_progress(self) -> None:
        """On an object store each read is a round trip, so they are made seldom and together."""
        store = self._writer.store

        def read(active: ActiveLease) -> None:
            active.progress = Progress.model_validate(
                active.lease.scratch(store).get("progress") or {}
            )

        if store.files.folder:
            for active in self.active:
                read(active)
        elif time.monotonic() >= self._read_at:
            with ThreadPoolExecutor(_READERS) as readers:
                list(readers.map(read, self.active))
            self._read_at = time.monotonic() + 1

    def _close_lost(self, active: ActiveLease, cause: object) -> None:
        if isinstance(cause, NightcrawlError):
            raise cause
        run, lease = active.run, active.lease
        if active.slow_hosts is not None:
            kept = {
                host: share.model_copy(update={"allowance": active.allowance[host]})
                for host, share in lease.hosts.items()
                if host in active.slow_hosts
            }
            lease = lease.model_copy(update={"hosts": kept})
        loss = lost.close(self._writer, lease, run.clock.now())
        run.count(loss.counts)
        self._writer.commit({HOSTS: loss.hosts, RUNS: run.row()})
        lost.release(lease.scratch(self._writer.store))
        self._refund(active, loss.requests, {})
        why = str(cause) if isinstance(cause, ChildProcessError) else type(cause).__name__
        run.log(WARNING, f"The lease of {active.lease.label} was lost: {why}. {loss.consequence}")
        # Waiting leases share a worker, so those that end together count once.
        self._losses[run] += not any(one.slow_hosts and one.done.is_set() for one in self.active)
        if self._losses[run] > _MAX_LOSSES * self._engine.lost_together and not run.stop_reason:
            run.fail(
                f"{self._losses[run]} fetch workers in a row were lost, the last at "
                f"{active.lease.label}: {cause!r}. What was committed is safe. If memory ran out, "
                "lower --workers."
            )

    def _refund(
        self, active: ActiveLease, used: dict[str, int], slow_hosts: dict[str, str | None]
    ) -> None:
        """Return the unused allowance to the budget, except for requests still under way."""
        kept = dict.fromkeys(slow_hosts, 1)
        charge = Counter(used) + Counter(kept)
        charge.subtract(active.allowance)
        active.run.charge(charge)
        active.allowance, active.slow_hosts, active.domains = (
            kept,
            slow_hosts,
            frozenset(map(domain_of, slow_hosts)),
        )
        self._has_freed_hosts = True
        self.frontier_changed()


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
    if batch.needs_rendering:
        writer.commit({FRONTIER: render_again(writer, batch.needs_rendering)})
    if batch.starts_moved:
        run.follow_seed_redirects()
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
