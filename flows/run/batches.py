"""The store's queue of captures to extract. Each of its files is one batch.

Batches are committed in the queue's order, so that a page's versions are too. One run, the owner,
works through the queue. Another run's batch may go ahead if it shares no URL with the rest.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from logging import DEBUG, INFO

from nightcrawl.flows.run.state import Run
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.storage.writer import Rows, Writer
from nightcrawl.tasks.changes.reextraction.reasons import Reextraction

_SHARED_URL = """
    SELECT key FROM stored.pending SEMI JOIN batch USING (key)
    GROUP BY key HAVING count(*) > 1 LIMIT 1
"""
_FETCHED_BY = "SELECT 1 FROM stored.pending WHERE run_id = $run_id LIMIT 1"


class Batches:
    """Which run extracts which batch."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._owners: list[Run] = []  # the owner, and the runs that would follow it as such
        self._ahead: dict[Part, Run] = {}
        self._waiting: dict[Run, tuple[int, bool]] = {}  # `awaits_owner`, as of a commit
        self.closing: set[Run] = set()

    def join(self, run: Run) -> None:
        if run.policy.drains_queue:
            self._owners.append(run)

    def close(self, run: Run) -> None:
        """Allow the run one more small commit. Its other batches stay in the queue."""
        self.closing.add(run)

    def leave(self, run: Run) -> None:
        self._ahead = {part: other for part, other in self._ahead.items() if other is not run}
        self._waiting.pop(run, None)
        if run in self._owners:
            self._owners.remove(run)

    def of(self, run: Run) -> list[Part]:
        """The batches that a run is waiting for, in order."""
        owner, queue = next(iter(self._owners), None), self._writer.manifest.of(PENDING.name)
        return [part for part in queue if self._ahead.get(part, owner) is run]

    def awaits_owner(self, run: Run) -> bool:
        """Whether the queue holds captures of this run, which the owner must extract for it.

        They could not go ahead, or they were fetched under an earlier writer.
        """
        if run not in self._owners[1:] or run in self.closing:
            return False
        number, waits = self._waiting.get(run, (-1, False))
        if number != self._writer.manifest.number:
            waits = bool(query(self._writer.con, _FETCHED_BY, {}, run_id=run.id).num_rows)
            self._waiting[run] = self._writer.manifest.number, waits
        return waits

    def claim(self, run: Run, added: list[Part]) -> None:
        """Of the files that the run has just committed, let its batches go ahead if they may."""
        if self._owners[:1] == [run] or run in self.closing or not run.settings.extract:
            return
        for part in added:
            if part.table == PENDING.name:
                batch = {"batch": self._writer.store.read_part(part)}
                if not query(self._writer.con, _SHARED_URL, batch).num_rows:
                    self._ahead[part] = run

    def requeue(
        self, run: Run, captures: Reextraction, in_place_of: Sequence[Part] = ()
    ) -> list[Part]:
        """The only way for a capture to get back on the queue. By default it goes to the end."""
        parts = [self._writer.store.write_part(PENDING, rows) for rows in captures.batches]
        self._commit(parts, in_place_of, captures.rows)
        if not in_place_of:
            self.claim(run, parts)
        if count := sum(part.rows for part in parts):
            level = DEBUG if captures.reason.is_routine else INFO
            run.log(level, f"Reading {count:,} captures again, {captures.reason.value}.")
        return parts

    def split(self, part: Part, sizes: list[int]) -> list[Part]:
        """Replace a batch with smaller ones, which have these numbers of rows."""
        store, bounds = self._writer.store, pairwise(accumulate(sizes, initial=0))
        rows = store.read_part(part)
        pieces = [store.write_part(PENDING, rows[start:end]) for start, end in bounds]
        self._commit(pieces, [part])
        return pieces

    def _commit(self, new: list[Part], replaced: Sequence[Part], rows: Rows | None = None) -> None:
        self._writer.commit(rows, add=new, drop=replaced, in_place=bool(replaced))
        if replaced and (run := self._ahead.get(replaced[0])):
            self._ahead |= dict.fromkeys(new, run)
