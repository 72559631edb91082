"""The `extract` tasks under way: which batches to start, and which to commit together."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice

import pyarrow as pa
from prefect.futures import PrefectFuture

from nightcrawl.flows.run.batches import Batches
from nightcrawl.flows.run.bisect import Bisector, is_store_fault
from nightcrawl.flows.run.state import Run
from nightcrawl.flows.runtime.engine import Engine, completion_event
from nightcrawl.storage.cooldown import Cooldown
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.tables.text import TEMPLATES
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.changes.compare import Comparison
from nightcrawl.tasks.changes.reextraction.outdated import Lookahead, with_outdated
from nightcrawl.tasks.changes.reextraction.reasons import Reason, Reextraction
from nightcrawl.tasks.changes.templates import extractor_configs
from nightcrawl.tasks.extract.batch_config import ExtractorConfigs
from nightcrawl.tasks.extract.task import WANTED, Piece
from nightcrawl.tasks.lease import FOLDER

# Much of a commit's cost is the same however few rows it has, and more so on S3.
_COMMIT_EVERY = 10.0  # seconds, at least
ROWS_A_COMMIT = 10_000
_ROWS_WHEN_CLOSING = 300


@dataclass(frozen=True, eq=False)
class _Task:
    scratch: Scratch
    future: PrefectFuture[list[Piece]]
    done: threading.Event
    piece: Piece | None = None  # its result, once that has been collected


class Extractions:
    def __init__(
        self, writer: Writer, batches: Batches, engine: Engine, wake: threading.Event
    ) -> None:
        self._writer, self._batches, self._engine, self._wake = writer, batches, engine, wake
        self._lookahead, self._bisector = Lookahead(writer), Bisector(writer, batches)
        self._cooldown = Cooldown(_COMMIT_EVERY, times=3, first=_COMMIT_EVERY / 2)
        self._tasks: dict[Part, _Task] = {}
        self._has_just_requeued = False

    def under_way(self, run: Run) -> int:
        started = (self._tasks[part] for part in self._batches.of(run) if part in self._tasks)
        return sum(not task.done.is_set() for task in started)

    def to_start(
        self, runs: Sequence[Run]
    ) -> Iterator[tuple[Run, list[Part], list[str], list[ExtractorConfigs]]]:
        """For each run, the batches to extract now, with a batch id and configurations for each."""
        for run in runs:
            busy = sum(not task.done.is_set() for task in self._tasks.values())
            # One batch more than there are slots, so that no core idles while the flow commits.
            room = 0 if run in self._batches.closing else max(0, self._engine.slots + 1 - busy)
            waiting = [part for part in self._batches.of(run) if part not in self._tasks]
            prepared = chain.from_iterable(self._prepare(run, part, waiting) for part in waiting)
            if chosen := dict(islice(prepared, room)):
                batch_ids = [new_id() for _ in chosen]
                for batch_id in batch_ids:
                    self._scratch(batch_id).put(WANTED, True)
                yield run, list(chosen), batch_ids, list(chosen.values())

    def track(
        self, parts: list[Part], batch_ids: list[str], futures: Sequence[PrefectFuture[list[Piece]]]
    ) -> None:
        for part, batch_id, future in zip(parts, batch_ids, futures, strict=True):
            done = completion_event(future, self._wake)
            self._tasks[part] = _Task(self._scratch(batch_id), future, done)

    def to_commit(self, runs: Sequence[Run]) -> Iterator[tuple[Run, list[Part], pa.Table]]:
        """For each run, finished batches and their rows, once enough time or work has gathered."""
        is_due = self._cooldown.is_over
        for run in runs:
            self._collect(run)
            ready, is_full = self._ready(run)
            is_last = run.stop_reason and len(ready) == len(self._batches.of(run))
            if ready and (is_last or is_due or is_full or run in self._batches.closing):
                with self._cooldown.restart():
                    rows = (self._tasks[part].scratch.get_table(ready[part].name) for part in ready)
                    yield run, list(ready), pa.concat_tables(rows)
                self._wake.set()
            if run in self._batches.closing:
                self.abandon(run)

    @contextmanager
    def committing(self, run: Run, parts: list[Part]) -> Iterator[None]:
        """Wrap the work on what `to_commit` gave. If that fails, the batches are bisected."""
        number = self._writer.manifest.number
        try:
            yield
        except Exception as error:
            if is_store_fault(error) or self._writer.manifest.number != number:
                raise
            self._bisect(run, parts, error.with_traceback(None))  # whose frames hold the text
        else:
            self._forget(parts)
            if not self._has_just_requeued:
                self._bisector.set_aside_in_a_row = 0

    def requeue_if_template_changed(
        self, run: Run, parts: list[Part], text: Comparison, templates: pa.Table
    ) -> bool:
        """Extract the batches again if what looks like an edit may be the site's new template.

        This never happens twice in a row, nor to a batch that is being bisected.
        """
        writer = self._writer
        may_requeue = not self._has_just_requeued and self._bisector.parts.isdisjoint(parts)
        self._has_just_requeued = (
            may_requeue
            and bool(text.edits.num_rows)
            and text.mixes_configs(
                extractor_configs(writer.con, run.settings, text.edits, templates)
            )
        )
        if self._has_just_requeued:
            rows = map(writer.store.read_part, parts)
            again = Reextraction(Reason.NEW_TEMPLATE, rows, {TEMPLATES: templates})
            self._batches.requeue(run, again, in_place_of=parts)
        return self._has_just_requeued

    def abandon(self, run: Run) -> None:
        """Cancel the run's tasks. Their batches stay in the queue."""
        self._forget(self._batches.of(run))
        self._batches.leave(run)

    def _prepare(
        self, run: Run, part: Part, waiting: list[Part]
    ) -> list[tuple[Part, ExtractorConfigs]]:
        """The batch, or those that replace it if stored captures must be extracted again first."""
        rows, pages = self._lookahead.read(part, waiting)
        configs, parts = extractor_configs(self._writer.con, run.settings, rows), [part]
        # Add no re-extractions to a batch that is being bisected.
        if part not in self._bisector.parts and (
            more := with_outdated(self._writer, rows, configs, pages)
        ):
            parts = self._batches.requeue(run, more, in_place_of=parts)
        return [(one, configs) for one in parts]

    def _collect(self, run: Run) -> None:
        """Take the results of finished tasks, in order. Each piece becomes a batch of its own."""
        for part in self._batches.of(run):
            if not ((task := self._tasks.get(part)) and task.done.is_set()):
                return
            if task.piece:
                continue
            pieces = task.future.result(raise_on_failure=False)
            if isinstance(pieces, BaseException):
                self._bisect(run, [part], pieces)
                return
            sizes = [piece.rows for piece in pieces]
            parts = self._batches.split(part, sizes) if len(pieces) > 1 else [part]
            del self._tasks[part]
            for one, piece in zip(parts, pieces, strict=True):
                self._tasks[one] = replace(task, piece=piece)

    def _ready(self, run: Run) -> tuple[dict[Part, Piece], bool]:
        """The batches for the next commit, and whether that commit is full."""
        ready: dict[Part, Piece] = {}
        rows = size = 0
        for part in self._batches.of(run):
            if not ((task := self._tasks.get(part)) and (piece := task.piece)):
                break
            if run in self._batches.closing and rows + part.rows > _ROWS_WHEN_CLOSING:
                break
            goes_alone = part in self._bisector.parts
            if ready and (goes_alone or size + piece.size > self._writer.memory.commit):
                return ready, True
            ready[part] = piece
            rows, size = rows + part.rows, size + piece.size
            if goes_alone or rows >= ROWS_A_COMMIT:
                return ready, True
        return ready, False

    def _bisect(self, run: Run, parts: list[Part], cause: BaseException) -> None:
        self._forget(self._bisector.narrow(run, parts, cause))
        self._wake.set()

    def _forget(self, parts: list[Part]) -> None:
        """Cancel their tasks, and delete the results."""
        self._bisector.parts.difference_update(parts)
        for part in parts:
            if task := self._tasks.pop(part, None):
                task.scratch.delete(WANTED)
                if task.piece:
                    task.scratch.delete(task.piece.name)
                else:
                    task.scratch.clear()

    def _scratch(self, batch_id: str) -> Scratch:
        return Scratch(self._writer.store.files, FOLDER, batch_id)
