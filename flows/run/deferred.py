"""Work that reads the whole of a large store, and so waits until many commits can share it."""

import threading

from nightcrawl.flows.run.state import Run
from nightcrawl.storage import totals
from nightcrawl.storage.cooldown import Cooldown
from nightcrawl.storage.tables.crawl import FOUND, FRONTIER, RUNS
from nightcrawl.storage.tables.text import FINGERPRINTS
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.dedup.judge import AT_ONCE, is_large, rejudge
from nightcrawl.tasks.dedup.settings import DedupSettings
from nightcrawl.tasks.entry import VISITS
from nightcrawl.tasks.frontier import deferred_links
from nightcrawl.tasks.frontier.merge import merge


class Deferred:
    """With `last`, the run is about to end, so the work is done now. `stop` cuts it short."""

    def __init__(self, writer: Writer, stop: threading.Event) -> None:
        self._writer, self._stop = writer, stop
        self._links, self._totals = Cooldown(60, times=20), Cooldown(600, times=50)
        self._dedup = Cooldown(5, times=10)
        self._seen, self._unjudged = writer.manifest.number, 0
        self._counted = writer.manifest

    def merge_links(self, run: Run, *, last: bool) -> bool:
        """Merge the links that commits have put off. Returns whether there were any."""
        writer = self._writer
        due = last or self._links.is_over or writer.size(FOUND) >= deferred_links.AT_ONCE
        if not (due and writer.size(FOUND)):
            return False
        with self._links.restart(), writer.interruptible(self._stop):
            while writer.size(FOUND) and not self._stop.is_set():
                found, parts = deferred_links.oldest(writer)
                merged = merge(writer, found, VISITS.rows([]))
                run.count(merged.skips)
                rows = {FRONTIER: merged.updated, RUNS: run.row()}
                writer.commit(rows, fresh={FRONTIER: merged.fresh}, drop=parts)
        return True

    def dedup(self, settings: DedupSettings, *, last: bool) -> None:
        """Look for copies among the pages that a large store's commits have left unchecked."""
        writer = self._writer
        if is_large(writer) and writer.manifest.since(FINGERPRINTS.name, self._seen):
            written = writer.written_since(FINGERPRINTS, self._seen)
            self._unjudged += len(writer.con.sql(f"FROM {written} WHERE rules IS NULL"))
        if self._unjudged >= (1 if last or self._dedup.is_over else AT_ONCE):
            with self._dedup.restart():
                rejudge_all(writer, settings, self._stop, only_waiting=True)
            self._unjudged = 0
        self._seen = writer.manifest.number

    def update_totals(self, run: Run, *, last: bool) -> None:
        """Count URLs and pages again, for `nightcrawl status`."""
        if (last or self._totals.is_over) and not self._stop.is_set():
            with self._totals.restart(), self._writer.interruptible(self._stop):
                totals.recount(self._writer, run.clock.now(), self._counted)
                self._counted = self._writer.manifest


def rejudge_all(
    writer: Writer, settings: DedupSettings, stop: threading.Event, *, only_waiting: bool = False
) -> None:
    """Look for copies among the pages with no current verdict. After `stop`, the next run does."""
    with writer.interruptible(stop):
        while (
            not stop.is_set()
            and (rows := rejudge(writer, settings, only_waiting=only_waiting)).num_rows
        ):
            writer.commit({FINGERPRINTS: rows})
            if rows.num_rows < AT_ONCE:
                return
