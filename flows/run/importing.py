"""An import, as steps of the flow's loop: copy the captures, then replay them in order of time.

Each step ends with a commit, so a later import goes on from there.
"""

import time
from collections import Counter, deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from logging import INFO, WARNING

from nightcrawl.flows.run import upkeep
from nightcrawl.flows.run.deferred import Deferred
from nightcrawl.flows.run.gate import DocumentGate
from nightcrawl.flows.run.scheduler import Scheduler
from nightcrawl.flows.run.summary import ImportState
from nightcrawl.storage.errors import NightcrawlError
from nightcrawl.storage.tables.crawl import RUNS
from nightcrawl.storage.tables.imports import IMPORTS, WAITING
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.tasks.fetch.outcomes import Bounds
from nightcrawl.tasks.maintenance.importing.batches import (
    as_revisits,
    in_batches,
    resolved_revisits,
    unknown,
)
from nightcrawl.tasks.maintenance.importing.captures import Capture, read_captures
from nightcrawl.tasks.maintenance.importing.copying import Copied, copy
from nightcrawl.tasks.maintenance.importing.restart import restart_pages
from nightcrawl.tasks.maintenance.importing.sources import Sources
from nightcrawl.tasks.maintenance.importing.visits import Replay
from nightcrawl.tasks.pool import Pool

Steps = Generator[bool, None, None]  # each yields whether the next can start at once

_TURN = 0.5  # seconds of steps, before the loop's other work
_TIMEOUT = 3600.0  # seconds for a batch, which takes a few
_COPYING = 0.25  # its share of the progress bar
_PROBLEMS_KEPT = 1000
_HEADER_BYTES = 2**20  # bytes that a record may have beside its body
_UNRESOLVED = f"FROM stored.imports WHERE state = '{WAITING}'"


class Importing:
    """It has no steps unless the scheduler's own run is an import."""

    def __init__(
        self, scheduler: Scheduler, gate: DocumentGate, deferred: Deferred, pool: Pool
    ) -> None:
        self._scheduler, self._gate, self._deferred, self._pool = scheduler, gate, deferred, pool
        self._writer, self._run = scheduler.writer, scheduler.own
        self._state, self._counts = self._run.importing or ImportState(), Counter[str]()
        self._steps = self._all_steps()

    def proceed(self) -> None:
        until = time.monotonic() + _TURN
        while self._run.is_importing and next(self._steps, False):
            if time.monotonic() >= until:
                self._scheduler.wake()
                return

    def close(self) -> None:
        self._steps.close()

    def _all_steps(self) -> Steps:
        writer, run, sources = self._writer, self._run, Sources(self._run.request.files)
        for _ in self._copy(self._read(sources), only_new=True):
            self._state.share_done = _COPYING * sources.share_read
            yield True
        yield from self._copy(resolved_revisits(writer), only_new=False)
        self._state.unresolved_revisits = len(writer.con.sql(_UNRESOLVED))
        self._deferred.merge_links(run, last=True)
        yield from self._replay()
        self._state.share_done = 1

    def _read(self, sources: Sources) -> Iterator[Capture]:
        run, settings = self._run, self._run.settings
        limit = max(settings.max_html_size, settings.max_other_size) + _HEADER_BYTES
        for name, records in sources.read(limit):
            run.log(INFO, f"Reading {name}.")
            for found in read_captures(name, records, run.clock.now(), self._counts):
                if not isinstance(found, Capture):
                    self._report(f"{name}, at offset {found.offset}: {found.problem}")
                elif run.due.rules.blocked(found.row["key"]):
                    self._counts["blocked"] += 1
                else:
                    yield found

    def _report(self, problem: str) -> None:
        self._counts["unread"] += 1
        self._run.log(WARNING, f"{problem}.")
        if len(self._state.unread_records) < _PROBLEMS_KEPT:
            self._state.unread_records.append(problem)

    def _copy(self, captures: Iterator[Capture], *, only_new: bool) -> Steps:
        """Read the next batch while the workers are copying the last ones."""
        writer, workers = self._writer, self._writer.memory.workers
        tasks, ids = deque[Future[Copied]](), set[str]()
        with ThreadPoolExecutor(workers) as threads:
            for batch in in_batches(captures, writer.memory.commit // workers):
                new = as_revisits(writer, unknown(writer, batch, ids)) if only_new else batch
                self._counts["known"] += len(batch) - len(new)
                if new:
                    ids.update(capture.row["fetch_id"] for capture in new)
                    tasks.append(threads.submit(self._in_worker, new))
                if len(tasks) > workers:
                    ids -= self._commit([tasks.popleft().result()], is_new=only_new)
                yield True
            self._commit([task.result() for task in tasks], is_new=only_new)

    def _in_worker(self, captures: list[Capture]) -> Copied:
        call = self._writer.store, self._run.id, self._run.settings, captures
        try:
            with closing(self._pool.map(copy, [call], timeout=_TIMEOUT)) as results:
                [copied] = results
        except ChildProcessError as cause:
            raise NightcrawlError(
                f"A worker was lost while it copied from {captures[0].row['source']}: {cause}. "
                "Run the same command again to go on."
            ) from cause
        return copied

    def _commit(self, results: list[Copied], *, is_new: bool) -> set[str]:
        """Returns the ids of the captures."""
        writer, run = self._writer, self._run
        counts, self._counts = sum((one.counts for one in results), self._counts.copy()), Counter()
        run.count({f"import:{name}": count for name, count in counts.items()})
        parts = [part for one in results for part in one.parts]
        parts += (writer.write(IMPORTS, one.imports, may_replace=not is_new) for one in results)
        writer.commit({RUNS: run.row()}, add=parts)
        return {fetch_id for one in results for fetch_id in one.imports["fetch_id"].to_pylist()}

    def _replay(self) -> Steps:
        writer, run, batches = self._writer, self._run, self._scheduler.batches
        yield from self._drain()  # so that no visit in the queue is later than those to come
        restart_pages(writer)
        replay = Replay(writer, run.id, self._bounds)
        for round in replay.rounds():
            for numbers in replay.slices(round):
                step = replay.step(numbers)
                queued = [writer.store.write_part(PENDING, rows) for rows in step.batches]
                writer.commit(step.rows, fresh=step.fresh, add=queued)
                for waiting in self._drain():
                    done = max(numbers.stop - writer.size(PENDING), 0) / (replay.size + 1)
                    share = _COPYING + (1 - _COPYING) * done
                    self._state.share_done = max(self._state.share_done, share)
                    yield waiting
            upkeep.apply_new_templates(writer, batches, run)
            yield from self._drain()
            self._deferred.dedup(run.settings, last=True)
            self._gate.update(run, self._scheduler.runs, (round.since, round.until))

    def _drain(self) -> Steps:
        self._scheduler.wake()
        while self._scheduler.batches.of(self._run):
            yield False

    def _bounds(self, seed: str | None) -> Bounds:
        context = self._run.fetch_context
        return context.revisit_bounds(context.rules.scopes.get(seed or ""))
