"""The second half of the pipeline: batches of captures on their way to text, and its commit.

Batches are committed in the order of the store's queue, so that a page's versions are. One run
works through that queue. Another's batch may go ahead, as long as it shares no URL with the rest.
A batch that fails is split, down to the one capture at fault, which is then set aside.
"""

import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate, chain, islice, pairwise
from logging import INFO, WARNING

import duckdb
import pyarrow as pa
from prefect import task
from prefect.futures import PrefectFuture

from nightcrawl.flows.run.log import extract_failure
from nightcrawl.flows.run.state import Run, credit
from nightcrawl.flows.runtime.engine import Engine, landing
from nightcrawl.storage.errors import NightcrawlError, relayed
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.crawl import RUNS
from nightcrawl.storage.tables.table import Table
from nightcrawl.storage.tables.text import EXTRACT_FAILURES, FINGERPRINTS, PENDING, TEMPLATES
from nightcrawl.storage.writer import Rows, Writer
from nightcrawl.tasks.changes.compare import Comparison
from nightcrawl.tasks.changes.reextraction.requeue import Lookahead, with_rereads
from nightcrawl.tasks.changes.reextraction.retry import TRIES, failures
from nightcrawl.tasks.changes.templates import extractor_configs
from nightcrawl.tasks.extract.batch_config import ExtractorConfigs
from nightcrawl.tasks.extract.task import WANTED, Piece
from nightcrawl.tasks.lease import FOLDER

# Much of a commit's cost is the same however few rows it has, and more so on S3.
_COMMIT_EVERY = 10.0  # seconds, at least
_REST = 3  # times as long as the last one took
ROWS_A_COMMIT = 10_000
_ROWS_WHEN_STOPPING = 300
_SET_ASIDE_IN_A_ROW = 50  # past this many, the captures are hardly what is at fault
# Any batch would meet these, so splitting it is no use.
_STORE_FAULTS = NightcrawlError, OSError, duckdb.IOException, duckdb.InvalidInputException
_OVERLAP = """
    SELECT key FROM stored.pending SEMI JOIN batch USING (key)
    GROUP BY key HAVING count(*) > 1 LIMIT 1
"""


@dataclass(frozen=True, eq=False)
class _ActiveBatch:
    scratch: Scratch
    future: PrefectFuture[list[Piece]]
    done: threading.Event
    piece: Piece | None = None  # once its result has been taken in


class Batches:
    """The files of the store's queue of captures: whose each is, and how far it has come."""

    def __init__(self, writer: Writer, engine: Engine, wake: threading.Event) -> None:
        self._writer, self._engine, self._wake = writer, engine, wake
        self._lookahead = Lookahead(writer)
        self._active: dict[Part, _ActiveBatch] = {}
        self._owners: list[Run] = []  # the first works through the queue
        self._ahead: dict[Part, Run] = {}
        self._closing: set[Run] = set()
        self._commit_at = time.monotonic() + _COMMIT_EVERY / 2
        self._suspects: set[Part] = set()  # of a batch that failed; each is committed alone
        self._failure: Exception | None = None  # of the commit in hand
        self._taken_back = False  # the last commit
        self._set_aside = 0  # since the last commit that went well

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

    def offers(
        self, runs: Sequence[Run]
    ) -> Iterator[tuple[Run, list[Part], list[str], list[ExtractorConfigs]]]:
        """The batches to start now, the tickets to leave their rows under, and how to read them."""
        for run in runs:
            busy = sum(not batch.done.is_set() for batch in self._active.values())
            # One batch more than there are slots, so that no core idles while the flow commits.
            room = 0 if run in self._closing else max(0, self._engine.slots + 1 - busy)
            waiting = [part for part in self.of(run) if part not in self._active]
            prepared = chain.from_iterable(self._prepare(run, part, waiting) for part in waiting)
            if chosen := dict(islice(prepared, room)):
                parts = list(chosen)
                tickets = [new_id() for _ in parts]
                for ticket in tickets:
                    self._scratch(ticket).put(WANTED, True)
                yield run, parts, tickets, list(chosen.values())

    def follow(
        self, parts: list[Part], tickets: list[str], futures: Sequence[PrefectFuture[list[Piece]]]
    ) -> None:
        for part, ticket, future in zip(parts, tickets, futures, strict=True):
            done = landing(future, self._wake)
            self._active[part] = _ActiveBatch(self._scratch(ticket), future, done)

    def extracted(self, runs: Sequence[Run]) -> Iterator[tuple[Run, list[Part], pa.Table]]:
        """Finished batches, once enough time or work has gathered, for the caller to commit."""
        due = time.monotonic() >= self._commit_at
        for run in runs:
            self._take_in(run)
            ready, full = self._ready(run)
            last = run.stop_reason and len(ready) == len(self.of(run))
            if ready and (last or due or full or run in self._closing):
                began, parts, self._failure = time.monotonic(), list(ready), None
                rows = (self._active[part].scratch.get_table(ready[part].name) for part in parts)
                yield run, parts, pa.concat_tables(rows)
                if self._failure:
                    self._split(run, parts, self._failure)
                elif self._taken_back:
                    self._discard(parts)
                else:
                    self._forget(parts)
                    self._set_aside = 0
                ended = time.monotonic()
                self._commit_at = ended + max(_COMMIT_EVERY, _REST * (ended - began))
                self._wake.set()
            if run in self._closing:
                self.abandon(run)

    @contextmanager
    def split_on_failure(self) -> Iterator[None]:
        """Around the work on what `extracted` gave. If it fails, that comes again in pieces."""
        number = self._writer.manifest.number
        try:
            yield
        except Exception as error:
            if _is_the_stores(error) or self._writer.manifest.number != number:
                raise
            self._failure = error.with_traceback(None)  # whose frames hold the text

    def take_back(self, run: Run, parts: list[Part], text: Comparison, templates: pa.Table) -> bool:
        """Whether to read them again, since what looks like an edit may be a change of template."""
        self._taken_back = (
            not self._taken_back  # once is enough
            and self._suspects.isdisjoint(parts)
            and bool(text.edits.num_rows)
            and text.is_unfair(
                extractor_configs(self._writer.con, run.settings, text.edits, templates)
            )
        )
        if self._taken_back:
            self._writer.commit({TEMPLATES: templates})
        return self._taken_back

    def close(self, run: Run) -> None:
        """Give the run one more commit, of as much as takes a moment. The rest stays queued."""
        self._closing.add(run)

    def abandon(self, run: Run) -> None:
        self._forget(self.of(run))
        if run in self._owners:
            self._owners.remove(run)

    def _prepare(
        self, run: Run, part: Part, queue: list[Part]
    ) -> list[tuple[Part, ExtractorConfigs]]:
        """Put ahead of a batch's visits the stored texts that they cannot be compared with yet."""
        rows, pages = self._lookahead.read(part, queue)
        readings = extractor_configs(self._writer.con, run.settings, rows)
        # What is being split has had its turn, and must only get smaller.
        files = [] if part in self._suspects else with_rereads(self._writer, rows, readings, pages)
        return [(one, readings) for one in (self._replace(part, files) if files else [part])]

    def _take_in(self, run: Run) -> None:
        """Deal with the tasks that have ended, in order. Each piece becomes a batch of its own."""
        for part in self.of(run):
            if not ((batch := self._active.get(part)) and batch.done.is_set()):
                return
            if batch.piece:
                continue
            result = batch.future.result(raise_on_failure=False)
            if isinstance(result, BaseException):
                self._split(run, [part], result)
                return
            parts = self._divide(part, [piece.rows for piece in result]) if result[1:] else [part]
            del self._active[part]
            for one, piece in zip(parts, result, strict=True):
                self._active[one] = replace(batch, piece=piece)

    def _ready(self, run: Run) -> tuple[dict[Part, Piece], bool]:
        """What the next commit takes, and whether that is all it may."""
        ready: dict[Part, Piece] = {}
        rows = size = 0
        for part in self.of(run):
            if not ((batch := self._active.get(part)) and (piece := batch.piece)):
                break
            if run in self._closing and rows + part.rows > _ROWS_WHEN_STOPPING:
                break
            if ready and (part in self._suspects or size + piece.size > self._writer.memory.commit):
                return ready, True
            ready[part] = piece
            rows, size = rows + part.rows, size + piece.size
            if part in self._suspects or rows >= ROWS_A_COMMIT:
                return ready, True
        return ready, False

    def _split(self, run: Run, parts: list[Part], cause: BaseException) -> None:
        part = parts[0]
        if _is_the_stores(cause) or self._set_aside >= _SET_ASIDE_IN_A_ROW:
            run.fail(str(cause) if isinstance(cause, NightcrawlError) else _failure(cause))
            self.close(run)
        elif len(parts) > 1:
            self._suspects.update(parts)
        elif part.rows > 1:
            self._suspects.update(self._divide(part, [part.rows // 2, (part.rows + 1) // 2]))
            self._forget(parts)
        else:
            failure = f"its text could not be stored: {type(cause).__name__}: {_first_line(cause)}"
            tried = self._writer.store.read_part(part).append_column("failure", [[failure]])
            _commit(self._writer, run, [run], parts, tried, "captures_set_aside", {}, {}, Counter())
            self._forget(parts)
            self._set_aside += 1
        self._wake.set()

    def _divide(self, part: Part, counts: list[int]) -> list[Part]:
        rows, bounds = self._writer.store.read_part(part), pairwise(accumulate(counts, initial=0))
        return self._replace(part, [rows[start:end] for start, end in bounds])

    def _replace(self, part: Part, files: list[pa.Table]) -> list[Part]:
        pieces = [self._writer.store.write_part(PENDING, rows) for rows in files]
        self._writer.divide(part, pieces)
        if run := self._ahead.pop(part, None):
            self._ahead |= dict.fromkeys(pieces, run)
        return pieces

    def _forget(self, parts: list[Part]) -> None:
        for part in parts:
            self._ahead.pop(part, None)
            self._suspects.discard(part)
        self._discard(parts)

    def _discard(self, parts: list[Part]) -> None:
        """Drop what was extracted of them."""
        for part in parts:
            if batch := self._active.pop(part, None):
                batch.scratch.delete(WANTED)
                if batch.piece:
                    batch.scratch.delete(batch.piece.name)
                else:
                    batch.scratch.clear()

    def _scratch(self, ticket: str) -> Scratch:
        return Scratch(self._writer.store.files, FOLDER, ticket)


@task(name="commit", task_run_name="commit text", persist_result=False)
def commit_text(
    writer: Writer,
    run: Run,
    runs: Collection[Run],
    parts: list[Part],
    extracted: pa.Table,
    text: Comparison,
    verdicts: pa.Table,
    plan: Mapping[Table, pa.Table],
    templates: pa.Table,
) -> None:
    """Publish text, changes, duplicates and next visits together, and take them off the queue."""
    rows = {**text.rows, FINGERPRINTS: verdicts, TEMPLATES: templates, **plan}
    _commit(writer, run, runs, parts, extracted, "lost_parsers", rows, text.fresh, text.counts)
    kinds = Counter[str]()
    for (_, kind), count in text.counts.items():
        kinds[kind] += count
    changes = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()) or "no changes"
    run.log(INFO, f"Extracted {sum(part.rows for part in parts):,} captures: {changes}.")


def _commit(
    writer: Writer,
    run: Run,
    runs: Collection[Run],
    parts: list[Part],
    tried: pa.Table,
    failed_as: str,
    rows: Rows,
    fresh: Rows,
    counts: Counter[tuple[str, str]],
) -> None:
    """Take `parts` off the queue. Those rows of `tried` that failed are counted as `failed_as`."""
    outcomes = failures(writer.con, tried)
    failed = outcomes.filter(outcomes["failure"].is_valid()).to_pylist()
    # A change belongs to the run that fetched it, and a failure to the run that met it.
    counts = counts + Counter({(run.id, failed_as): len(failed)})
    try:
        rows = {**rows, EXTRACT_FAILURES: outcomes, RUNS: credit(writer, runs, counts)}
        writer.commit(rows, fresh=fresh, drop=parts)
    except Exception:
        for one in runs:  # the batch will be counted when it comes again
            one.count({name: -count for (owner, name), count in counts.items() if owner == one.id})
        raise
    for row in failed:
        run.log(WARNING, extract_failure(row["url"], row["failure"], again=row["tries"] < TRIES))


def _is_the_stores(error: BaseException) -> bool:
    return isinstance(error, _STORE_FAULTS) or bool(isinstance(error, Exception) and relayed(error))


def _first_line(error: BaseException) -> str:
    return ascii(str(error).partition("\n")[0][:300])[1:-1]


def _failure(cause: object) -> str:
    return (
        f"A batch of captures could not be extracted: {cause!r}. They are still queued. "
        "`nightcrawl verify` checks the archive, and `nightcrawl reprocess --pending` tries again."
    )
