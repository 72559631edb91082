"""The store's upkeep, at the start of a run and at its end."""

import threading
from logging import WARNING

from nightcrawl.flows.run.batches import Batches
from nightcrawl.flows.run.deferred import Deferred, rejudge_all
from nightcrawl.flows.run.ending import CUT_OFF
from nightcrawl.flows.run.log import log
from nightcrawl.flows.run.queue import StopForQueuedRun
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.state import Run, add_counts
from nightcrawl.flows.run.summary import StopReason
from nightcrawl.storage.errors import StoreError
from nightcrawl.storage.rewrite.merge import merge_files
from nightcrawl.storage.sql import query
from nightcrawl.storage.sweep import is_overdue, sweep
from nightcrawl.storage.tables.crawl import RUNS
from nightcrawl.storage.writer import Rows, Writer
from nightcrawl.tasks.changes.reextraction.outdated import under_old_templates, whole_archive
from nightcrawl.tasks.changes.reextraction.retry import failed_captures
from nightcrawl.tasks.frontier import lost
from nightcrawl.tasks.frontier.importance.pagerank import rescore
from nightcrawl.tasks.frontier.importance.traffic import read_traffic
from nightcrawl.tasks.maintenance.purge import finish_purge

_RESCORE_AFTER = 0.02  # PageRank is computed again once this share of pages is new or changed
_CUT_SHORT = StopReason.INTERRUPTED, StopReason.ERROR, StopReason.MAX_TIME
# A new writer is the only one, so a run that is still marked as running has died.
_ABANDONED = """
    SELECT * REPLACE ($outcome AS outcome, 'interrupted' AS stop_reason, $why AS explanation)
    FROM stored.runs WHERE outcome = 'running'
"""


def recover_from_crash(writer: Writer, request: Request) -> bool:
    """Clear up after a writer that died. Returns whether there was one."""
    if request.settings.traffic:
        read_traffic(request.settings.traffic)  # so that a bad file fails the run at its start
    abandoned = query(writer.con, _ABANDONED, {}, outcome=CUT_OFF.outcome, why=CUT_OFF.explanation)
    writer.commit({RUNS: abandoned})

    def charge(loss: lost.Loss) -> Rows:
        log(WARNING, f"The last writer left the lease of {loss.lease.label}. {loss.consequence}")
        counts = {(loss.lease.run_id, name): count for name, count in loss.counts.items()}
        return {RUNS: add_counts(writer, (), counts)}

    has_leftovers = lost.close_all(writer, request.clock.now(), charge)
    try:
        finish_purge(writer)
    except StoreError as error:  # damage stops a purge, and need not stop a crawl
        log(WARNING, f"An earlier purge could not be finished. {error}")
    return has_leftovers or bool(abandoned.num_rows)


def before_first_pop(writer: Writer, batches: Batches, run: Run, stop: threading.Event) -> None:
    """Queue the captures that get another try, and apply changed settings to what is stored."""
    if not run.policy.fetches and run.request.refresh and not run.resumed:
        batches.requeue(run, whole_archive(writer))
    if run.policy.drains_queue:
        batches.requeue(run, failed_captures(writer))
    if run.policy.maintains_store:
        stop = StopForQueuedRun(writer.store, stop)  # the next run does the rest
        merge_files(writer, stop)  # which also sorts the tables of an older store
        rejudge_all(writer, run.settings, stop)


def apply_new_templates(writer: Writer, batches: Batches, run: Run) -> None:
    """At a run's end, queue the pages that were extracted before their template was known."""
    if run.policy.drains_queue and run.stop_reason not in _CUT_SHORT:
        batches.requeue(run, under_old_templates(writer, run.settings))


def after_run(
    writer: Writer, run: Run, deferred: Deferred, stop: threading.Event, *, recovered: bool
) -> None:
    """Update importance and totals, and delete the files that no reader needs any more."""
    settings = run.settings
    if run.policy.maintains_store and run.seconds_allowed > 0:
        pages = sum(part.rows for part in writer.manifest.of("pages") if not part.delta)
        summary = run.progress()
        if settings.traffic or summary.new + summary.changed > _RESCORE_AFTER * pages:
            weights = run.due.rules.scopes.weights
            pause = StopForQueuedRun(writer.store, stop)
            rescore(writer, weights, settings.traffic, pause)
            merge_files(writer, pause)  # or the next run would have to read two rows for every URL
    if run.policy.maintains_store and not stop.is_set():
        with writer.interruptible(stop):
            run.save_due_times()
    deferred.update_totals(run, last=run.policy.maintains_store)  # it reads superseded files
    # Watches make many small runs, and a sweep reads every recent manifest.
    if recovered or run.policy.maintains_store or is_overdue(writer, settings.reader_grace):
        sweep(writer, settings.reader_grace, archive=recovered)
