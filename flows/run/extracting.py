"""extract.map ─► dedup ─► revisit ─► commit, over the store's queue of captures.

Batches are committed in the queue's order, so that a page's versions are. A guest's batch may go
ahead, as long as it shares no URL with another.
"""

import json
import threading
import time
from collections import Counter
from dataclasses import dataclass

import pyarrow as pa
from prefect import task, unmapped
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture

from nightcrawl.flows.run.job import Job
from nightcrawl.flows.runtime.engine import Engine, landing
from nightcrawl.storage.errors import NightcrawlError
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import RUNS
from nightcrawl.storage.tables.dedup import FINGERPRINTS
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.dedup.task import dedup
from nightcrawl.tasks.extract.batch import WANTED
from nightcrawl.tasks.extract.compare import compare
from nightcrawl.tasks.extract.task import extract
from nightcrawl.tasks.frontier.lease import FOLDER
from nightcrawl.tasks.revisit.task import revisit

# A commit's cost follows the store's size more than its own, so in a large store they are rarer.
_COMMIT_EVERY = 10.0  # seconds, at least
_REST = 3  # times as long as the last one took
ROWS_A_COMMIT = 10_000
_ROWS_WHEN_STOPPING = 300


@dataclass(eq=False)
class _Ticket:
    scratch: Scratch
    future: PrefectFuture[bool]
    done: threading.Event


class Extracting:
    """`owner` is the job that works through the queue in order, if any does."""

    def __init__(
        self, writer: Writer, engine: Engine, wake: threading.Event, owner: Job | None
    ) -> None:
        self._writer, self._engine, self._wake, self._owner = writer, engine, wake, owner
        self._tickets: dict[Part, _Ticket] = {}
        self._ahead: dict[Part, Job] = {}
        self._commit_at = time.monotonic() + _COMMIT_EVERY / 2

    def note(self, job: Job, parts: list[Part]) -> None:
        """Hear of the files that a fetch commit has added."""
        if job is self._owner or not job.settings.extract:
            return
        for part in parts:
            if part.table == PENDING.name:
                batch = {"batch": self._writer.store.read_part(part)}
                if not query(self._writer.con, load(__file__, "sql/overlap"), batch).num_rows:
                    self._ahead[part] = job

    def work_of(self, job: Job) -> list[Part]:
        """The batches that a job is waiting for."""
        queue = self._writer.manifest.of(PENDING.name)
        return [part for part in queue if self._ahead.get(part, self._owner) is job]

    def dispatch(self, job: Job) -> None:
        free = self._engine.slots - sum(not t.done.is_set() for t in self._tickets.values())
        # One batch more than there are slots, so that no core idles while the flow commits.
        parts = [part for part in self.work_of(job) if part not in self._tickets][
            : max(0, free + 1)
        ]
        if not parts:
            return
        scratches = [Scratch(self._writer.store.files, FOLDER, new_id()) for _ in parts]
        for scratch in scratches:
            scratch.put(WANTED, True)
        owners = [scratch.owner for scratch in scratches]
        shared = unmapped(self._writer.store), unmapped(job.settings)
        futures = self._engine.map(extract, parts, owners, *shared)
        for part, scratch, future in zip(parts, scratches, futures, strict=True):
            self._tickets[part] = _Ticket(scratch, future, landing(future, self._wake))

    def collect(self, job: Job, jobs: list[Job], *, stopping: bool = False) -> None:
        """Commit the job's finished batches, when enough time or work has gathered.

        A run that is stopping commits at once, and only as much as takes a moment.
        """
        waiting, ready, rows = self.work_of(job), [], 0
        for part in waiting:
            ticket = self._tickets.get(part)
            if not (ticket and ticket.done.is_set()) or rows >= ROWS_A_COMMIT:
                break
            if stopping and rows + part.rows > _ROWS_WHEN_STOPPING:
                break
            result = ticket.future.result(raise_on_failure=False)
            if result is not True:
                raise result if isinstance(result, NightcrawlError) else _failure(result)
            ready.append(part)
            rows += part.rows
        last = job.stop_reason and len(ready) == len(waiting)
        enough = rows >= ROWS_A_COMMIT or time.monotonic() >= self._commit_at
        if ready and (stopping or last or enough):
            began = time.monotonic()
            tables = [self._tickets[part].scratch.get_table("rows") for part in ready]
            commit_text(self._writer, job, jobs, pa.concat_tables(tables), ready)
            self._forget(ready)
            ended = time.monotonic()
            self._commit_at = ended + max(_COMMIT_EVERY, _REST * (ended - began))
            self._wake.set()

    def abandon(self, job: Job) -> None:
        """Stop work on the job's batches. They stay in the queue."""
        self._forget(self.work_of(job))
        if job is self._owner:
            self._owner = None

    def _forget(self, parts: list[Part]) -> None:
        for part in parts:
            self._ahead.pop(part, None)
            if ticket := self._tickets.pop(part, None):
                ticket.scratch.delete(WANTED)
                ticket.scratch.delete("rows")


@task(name="commit text", cache_policy=NO_CACHE, persist_result=False)
def commit_text(
    writer: Writer, job: Job, jobs: list[Job], extracted: pa.Table, parts: list[Part]
) -> None:
    """Publish text, changes, duplicates and next visits together, and take them off the queue."""
    settings = job.settings
    seen = compare(writer.con, extracted, settings.ignore_text)
    rows = seen.rows | {FINGERPRINTS: dedup(writer.con, seen.moved, settings)}
    budget = None if job.request.pages else settings.max_pages
    rows |= revisit(writer.con, seen.visits, settings, budget)
    rows[RUNS] = _counted(writer, jobs, seen.counts)
    writer.commit(rows, fresh=seen.fresh, drop=parts)


def _counted(writer: Writer, jobs: list[Job], changes: Counter[tuple[str, str]]) -> pa.Table:
    """Rows of `runs` with the changes added. A change belongs to the run that fetched it."""
    counts = {job.run_id: job.counts for job in jobs}
    ended = sorted({run_id for run_id, _ in changes} - counts.keys())
    sql = load(__file__, "sql/late_counts")
    rows = query(writer.con, sql, {}, run_ids=ended).to_pylist() if ended else []
    counts |= {row["run_id"]: Counter(json.loads(row["counts"])) for row in rows}
    for (run_id, kind), count in changes.items():
        counts.get(run_id, Counter())[kind] += count
    updated = RUNS.rows(row | {"counts": json.dumps(counts[row["run_id"]])} for row in rows)
    return pa.concat_tables([updated, *(job.row() for job in jobs)])


def _failure(cause: object) -> NightcrawlError:
    return NightcrawlError(
        f"A batch of captures could not be extracted: {cause!r}. They are still queued. "
        "`nightcrawl verify` checks the archive, and `nightcrawl reprocess --pending` tries again."
    )
