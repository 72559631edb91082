"""At a run's end, pass its pages through the gate to `documents`, and count its changes again."""

import json
import threading
from collections import Counter
from collections.abc import Collection, Iterable

from nightcrawl.flows.run.deferred import rejudge_all
from nightcrawl.flows.run.state import Run, credit
from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.crawl import RUNS
from nightcrawl.storage.tables.text import EXCLUSIONS, FINGERPRINTS, PAGES
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.dedup.gate import EVER, settle
from nightcrawl.tasks.dedup.judge import newly_barred, rules_of
from nightcrawl.tasks.dedup.views import VIEWS, find_views

_KINDS = ("new", "changed", "gone", "back")
_CUT_SHORT = """
    WITH crawls AS (FROM stored.runs WHERE kind IN ('crawl', 'nightly', 'adhoc', 'reprocess'))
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


class Settling:
    """Make one before the first run begins. What a stopped run leaves is settled by the next."""

    def __init__(self, writer: Writer, stop: threading.Event) -> None:
        self._writer, self._stop = writer, stop
        self._run_ids = set(query(writer.con, _CUT_SHORT, {})["run_id"].to_pylist())
        self._settled = None if self._run_ids else self._files()
        self._is_all_in_doubt = False

    def begin(self, run: Run) -> None:
        """Other settings, or the pages of an older store, call for every verdict anew."""
        if run.request.pages:
            return
        writer = self._writer
        outdated = query(writer.con, _OTHER_RULES, {}, rules=rules_of(run.settings)).num_rows
        if outdated and not writer.size(EXCLUSIONS):  # What is out already is not this run's news.
            now = run.clock.now()
            writer.commit({EXCLUSIONS: settle(writer, (), now, now, VIEWS.rows([]))})
        self._is_all_in_doubt = bool(outdated) or run.request.kind == "reprocess"

    def note(self, run_ids: Iterable[str]) -> None:
        """Hear of runs that have new rows of `changes`."""
        self._run_ids.update(run_ids)

    def end(self, run: Run, runs: Collection[Run]) -> None:
        writer, is_watch = self._writer, bool(run.request.pages)
        with writer.interruptible(self._stop):
            has_asked = not is_watch and run.progress().requests
            if has_asked and (barred := newly_barred(writer)).num_rows:
                writer.commit({FINGERPRINTS: barred})
                rejudge_all(writer, run.settings, self._stop)
            if self._settled == self._files() or (is_watch and run.id not in self._run_ids):
                return
            ids = [run.id, *self._run_ids]
            counted = query(writer.con, _RUNS, {}, ids=ids).to_pylist()
            since = min(row["started_at"] for row in counted)
            fetched = EVER if self._is_all_in_doubt else since
            views = VIEWS.rows([]) if is_watch else find_views(writer, fetched, run.settings)
            rows = settle(writer, ids, since, run.clock.now(), views)
            left = rows.filter(rows["has_left"])["reason"].to_pylist()
            counts = Counter((run.id, f"left:{reason}") for reason in left)
            writer.commit({EXCLUSIONS: rows, RUNS: credit(writer, runs, counts)})
            self._recount(counted, runs)
            if not is_watch:
                self._settled = self._files()

    def _recount(self, counted: list[dict[str, str]], runs: Collection[Run]) -> None:
        ids = [row["run_id"] for row in counted]
        rows = query(self._writer.con, _REPORTED, {}, ids=ids).to_pylist()
        more = Counter({(row["run_id"], row["kind"]): row["rows"] for row in rows})
        for row in counted:
            counts = json.loads(row["counts"])
            more.subtract({(row["run_id"], kind): counts.get(kind, 0) for kind in _KINDS})
        if any(more.values()):
            self._writer.commit({RUNS: credit(self._writer, runs, more)})

    def _files(self) -> set[str]:
        tables = (PAGES.name, FINGERPRINTS.name)
        return {part.path for part in self._writer.manifest.parts if part.table in tables}
