"""The second half of the pipeline: batches of captures on their way to text, and its commit.

Batches are committed in the order of the store's queue, so that a page's versions are. One run
works through that queue. Another's batch may go ahead, as long as it shares no URL with the rest.
"""

import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from logging import INFO, WARNING

import pyarrow as pa
from prefect import task
from prefect.futures import PrefectFuture

from nightcrawl.flows.run.log import lost_parser
from nightcrawl.flows.run.state import Run, credit
from nightcrawl.flows.runtime.engine import Engine, landing
from nightcrawl.storage.errors import NightcrawlError
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.crawl import RUNS
from nightcrawl.storage.tables.table import Table
from nightcrawl.storage.tables.text import FINGERPRINTS, PENDING
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.extract.compare import Comparison
from nightcrawl.tasks.extract.task import WANTED, LostParsers
from nightcrawl.tasks.frontier.lease import FOLDER

# A commit's cost follows the store's size more than its own, so in a large store they are rarer.
_COMMIT_EVERY = 10.0  # seconds, at least
_REST = 3  # times as long as the last one took
ROWS_A_COMMIT = 10_000
_ROWS_WHEN_STOPPING = 300
_OVERLAP = """
    SELECT key FROM stored.pending SEMI JOIN batch USING (key)
    GROUP BY key HAVING count(*) > 1 LIMIT 1
"""


@dataclass(frozen=True, eq=False)
class _ActiveBatch:
    scratch: Scratch
    future: PrefectFuture[LostParsers]
    done: threading.Event


class Batches:
    """The files of the store's queue of captures: whose each is, and how far it has come."""

    def __init__(self, writer: Writer, engine: Engine, wake: threading.Event) -> None:
        self._writer, self._engine, self._wake = writer, engine, wake
        self._active: dict[Part, _ActiveBatch] = {}
        self._owners: list[Run] = []  # the first works through the queue
        self._ahead: dict[Part, Run] = {}
        self._closing: set[Run] = set()
        self._commit_at = time.monotonic() + _COMMIT_EVERY / 2

    def join(self, run: Run) -> None:
        if run.request.kind == "reprocess" or (run.settings.extract and not run.request.pages):
            self._owners.append(run)

    def note(self, run: Run, parts: list[Part]) -> None:
        """Hear of the files that a fetch commit has added."""
        if self._owners[:1] == [run] or run in self._closing or not run.settings.extract:
            return
        for part in parts:
            if part.table == PENDING.name:
                batch = {"batch": self._writer.store.read_part(part)}
                if not query(self._writer.con, _OVERLAP, batch).num_rows:
                    self._ahead[part] = run

    def of(self, run: Run) -> list[Part]:
        """The batches that a run is waiting for."""
        owner, queue = next(iter(self._owners), None), self._writer.manifest.of(PENDING.name)
        return [part for part in queue if self._ahead.get(part, owner) is run]

    def under_way(self, run: Run) -> int:
        return sum(not self._active[p].done.is_set() for p in self.of(run) if p in self._active)

    def offers(self, runs: Sequence[Run]) -> Iterator[tuple[Run, list[Part], list[str]]]:
        """The batches to start now, each with the ticket under which its rows will be left."""
        for run in runs:
            busy = sum(not batch.done.is_set() for batch in self._active.values())
            # One batch more than there are slots, so that no core idles while the flow commits.
            room = 0 if run in self._closing else max(0, self._engine.slots + 1 - busy)
            if parts := [part for part in self.of(run) if part not in self._active][:room]:
                tickets = [new_id() for _ in parts]
                for ticket in tickets:
                    self._scratch(ticket).put(WANTED, True)
                yield run, parts, tickets

    def follow(
        self, parts: list[Part], tickets: list[str], futures: Sequence[PrefectFuture[LostParsers]]
    ) -> None:
        for part, ticket, future in zip(parts, tickets, futures, strict=True):
            done = landing(future, self._wake)
            self._active[part] = _ActiveBatch(self._scratch(ticket), future, done)

    def extracted(self, runs: Sequence[Run]) -> Iterator[tuple[Run, list[Part], pa.Table]]:
        """Finished batches, once enough time or work has gathered, for the caller to commit."""
        due = time.monotonic() >= self._commit_at
        for run in runs:
            ready = self._ready(run)
            last = run.stop_reason and len(ready) == len(self.of(run))
            enough = due or sum(part.rows for part in ready) >= ROWS_A_COMMIT
            if ready and (last or enough or run in self._closing):
                began, batches = time.monotonic(), [self._active[part] for part in ready]
                for batch in batches:
                    for url, cause in batch.future.result().items():
                        run.log(WARNING, lost_parser(url, cause))
                yield run, ready, pa.concat_tables(b.scratch.get_table("rows") for b in batches)
                self._forget(ready)
                ended = time.monotonic()
                self._commit_at = ended + max(_COMMIT_EVERY, _REST * (ended - began))
                self._wake.set()
            if run in self._closing:
                self.abandon(run)

    def close(self, run: Run) -> None:
        """Give the run one more commit, of as much as takes a moment. The rest stays queued."""
        self._closing.add(run)

    def abandon(self, run: Run) -> None:
        self._forget(self.of(run))
        if run in self._owners:
            self._owners.remove(run)

    def _ready(self, run: Run) -> list[Part]:
        ready, rows = [], 0
        for part in self.of(run):
            batch = self._active.get(part)
            if not (batch and batch.done.is_set()) or rows >= ROWS_A_COMMIT:
                break
            if run in self._closing and rows + part.rows > _ROWS_WHEN_STOPPING:
                break
            if isinstance(result := batch.future.result(raise_on_failure=False), BaseException):
                run.fail(str(result) if isinstance(result, NightcrawlError) else _failure(result))
                self.close(run)
                break
            ready.append(part)
            rows += part.rows
        return ready

    def _forget(self, parts: list[Part]) -> None:
        for part in parts:
            self._ahead.pop(part, None)
            if batch := self._active.pop(part, None):
                batch.scratch.delete(WANTED)
                batch.scratch.delete("rows")

    def _scratch(self, ticket: str) -> Scratch:
        return Scratch(self._writer.store.files, FOLDER, ticket)


@task(name="commit", task_run_name="commit text", persist_result=False)
def commit_text(
    writer: Writer,
    run: Run,
    runs: Collection[Run],
    parts: list[Part],
    text: Comparison,
    verdicts: pa.Table,
    plan: Mapping[Table, pa.Table],
) -> None:
    """Publish text, changes, duplicates and next visits together, and take them off the queue."""
    # A change belongs to the run that fetched it.
    rows = {**text.rows, FINGERPRINTS: verdicts, **plan, RUNS: credit(writer, runs, text.counts)}
    writer.commit(rows, fresh=text.fresh, drop=parts)
    kinds = Counter[str]()
    for (_, kind), count in text.counts.items():
        kinds[kind] += count
    changes = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()) or "no changes"
    run.log(INFO, f"Extracted {sum(part.rows for part in parts):,} captures: {changes}.")


def _failure(cause: object) -> str:
    return (
        f"A batch of captures could not be extracted: {cause!r}. They are still queued. "
        "`nightcrawl verify` checks the archive, and `nightcrawl reprocess --pending` tries again."
    )
