"""At a run's end, decide which of its pages are in `documents`, and correct its change counts."""

import json
import threading
from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime

from nightcrawl.flows.run.deferred import rejudge_all
from nightcrawl.flows.run.state import Run, add_counts
from nightcrawl.storage import checkpoints
from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.crawl import RUNS
from nightcrawl.storage.tables.text import EXCLUSIONS, FINGERPRINTS, PAGES
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.dedup.gate import EPOCH, update_exclusions
from nightcrawl.tasks.dedup.judge import newly_refused, settings_digest
from nightcrawl.tasks.dedup.views import VIEWS, find_views

_KINDS = ("new", "changed", "gone", "back")
_CUT_SHORT = """
    WITH crawls AS (
        FROM stored.runs WHERE kind IN ('crawl', 'nightly', 'adhoc', 'reprocess', 'import')
    )
    SELECT run_id FROM crawls
    WHERE stop_reason IN ('interrupted', 'error') AND started_at >= ALL (
        SELECT started_at FROM crawls WHERE stop_reason NOT IN ('interrupted', 'error')
    )
"""
_OTHER_RULES = "SELECT 1 FROM stored.fingerprints WHERE rules <> $rules LIMIT 1"
_RUNS = "SELECT run_id, started_at, counts FROM stored.runs WHERE list_contains($ids, run_id)"
_REPORTED = """
    SELECT run_id, kind, count(*) AS rows FROM stored.reported
    WHERE list_contains($ids, run_id) GROUP BY ALL
"""


class DocumentGate:
    """Create it before the first `Run`, so that it finds the runs that were cut short."""

    def __init__(self, writer: Writer, stop: threading.Event) -> None:
        self._writer, self._stop = writer, stop
        self._run_ids = set(query(writer.con, _CUT_SHORT, {})["run_id"].to_pylist())
        self._updated_for = None if self._run_ids else self._files()
        self._must_judge_all = False

    def prepare(self, run: Run) -> None:
        """Note whether every page must be judged again: under new settings, or in an old store."""
        if not run.policy.maintains_store:
            return
        writer = self._writer
        outdated = query(writer.con, _OTHER_RULES, {}, rules=settings_digest(run.settings)).num_rows
        if outdated and not writer.size(EXCLUSIONS):
            # Record what is excluded already, or this run would count it as having left.
            now = run.clock.now()
            writer.commit({EXCLUSIONS: update_exclusions(writer, (), now, now, VIEWS.rows([]))})
        if run.policy.imports:  # one that was cut short has left pages of any date unjudged
            has_unjudged_past = bool(self._run_ids) or run.resumed
        else:  # `reprocess` may alter any page
            has_unjudged_past = not run.policy.fetches
        self._must_judge_all = bool(outdated) or has_unjudged_past

    def note_changes(self, run_ids: Iterable[str]) -> None:
        """These runs have new rows in `changes`."""
        self._run_ids.update(run_ids)

    def update(
        self, run: Run, runs: Collection[Run], period: tuple[datetime, datetime] | None = None
    ) -> None:
        """At the end of `run`. `runs` are all those that the writer is serving.

        An import also calls this after each `period` of the past that it has replayed.
        """
        writer, is_full = self._writer, run.policy.maintains_store
        with writer.interruptible(self._stop):
            has_fetched = is_full and run.progress().requests
            if has_fetched and (barred := newly_refused(writer)).num_rows:
                writer.commit({FINGERPRINTS: barred})
                rejudge_all(writer, run.settings, self._stop)
            if self._updated_for == self._files() or not (is_full or run.id in self._run_ids):
                return
            ids = [run.id, *self._run_ids]
            counted = query(writer.con, _RUNS, {}, ids=ids).to_pylist()
            since, now = period or (min(row["started_at"] for row in counted), run.clock.now())
            fetched = EPOCH if self._must_judge_all else since
            views = find_views(writer, fetched, run.settings) if is_full else VIEWS.rows([])
            number = checkpoints.find(writer, EXCLUSIONS.name)
            first = since if run.policy.imports else EPOCH
            rows = update_exclusions(writer, ids, since, now, views, number, changes_from=first)
            left = rows.filter(rows["has_left"])["reason"].to_pylist()
            counts = Counter((run.id, f"left:{reason}") for reason in left)
            writer.commit({EXCLUSIONS: rows, RUNS: add_counts(writer, runs, counts)})
            checkpoints.save(writer, EXCLUSIONS.name)
            self._recount(counted, runs)
            if is_full:
                self._updated_for = self._files()

    def _recount(self, counted: list[dict[str, str]], runs: Collection[Run]) -> None:
        """Rows of `changes` for pages that proved to be copies or views no longer count."""
        ids = [row["run_id"] for row in counted]
        rows = query(self._writer.con, _REPORTED, {}, ids=ids).to_pylist()
        more = Counter({(row["run_id"], row["kind"]): row["rows"] for row in rows})
        for row in counted:
            counts = json.loads(row["counts"])
            more.subtract({(row["run_id"], kind): counts.get(kind, 0) for kind in _KINDS})
        if any(more.values()):
            self._writer.commit({RUNS: add_counts(self._writer, runs, more)})

    def _files(self) -> set[str]:
        tables = (PAGES.name, FINGERPRINTS.name)
        return {part.path for part in self._writer.manifest.parts if part.table in tables}
