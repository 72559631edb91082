"""What a writer sees to before a run's loop, and after it."""

import threading
from logging import INFO, WARNING

from nightcrawl.flows.run.deferred import rejudge_all
from nightcrawl.flows.run.ending import CUT_OFF
from nightcrawl.flows.run.log import log
from nightcrawl.flows.run.queue import GiveWay
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.state import Run, credit
from nightcrawl.storage.errors import StoreError
from nightcrawl.storage.rewrite.merge import tidy
from nightcrawl.storage.sql import query
from nightcrawl.storage.sweep import is_overdue, sweep
from nightcrawl.storage.tables.crawl import RUNS
from nightcrawl.storage.writer import Rows, Writer
from nightcrawl.tasks.changes.reextraction.requeue import requeue
from nightcrawl.tasks.changes.reextraction.retry import retry
from nightcrawl.tasks.frontier import lost
from nightcrawl.tasks.frontier.importance.pagerank import rescore
from nightcrawl.tasks.frontier.importance.traffic import read_traffic
from nightcrawl.tasks.maintenance.purge import finish_purge

_RESCORE_AFTER = 0.02  # the share of pages that are new or changed
# A new writer is the only one, so a run that is still marked as running has died.
_ABANDONED = """
    SELECT * REPLACE ($outcome AS outcome, 'interrupted' AS stop_reason, $why AS explanation)
    FROM stored.runs WHERE outcome = 'running'
"""


def before_run(writer: Writer, request: Request) -> bool:
    """Clear up after a writer that died. Returns whether there was one."""
    if request.settings.traffic:
        read_traffic(request.settings.traffic)  # a mistake in it should not wait for the morning
    abandoned = query(writer.con, _ABANDONED, {}, outcome=CUT_OFF.outcome, why=CUT_OFF.explanation)
    writer.commit({RUNS: abandoned})

    def charge(loss: lost.Loss) -> Rows:
        log(WARNING, f"The last writer left the lease of {loss.lease.label}. {loss.consequence}")
        counts = {(loss.lease.run_id, name): count for name, count in loss.counts.items()}
        return {RUNS: credit(writer, (), counts)}

    has_leftovers = lost.write_off_all(writer, request.clock.now(), charge)
    try:
        finish_purge(writer)
    except StoreError as error:  # damage stops a purge, and need not stop a crawl
        log(WARNING, f"An earlier purge could not be finished. {error}")
    return has_leftovers or bool(abandoned.num_rows)


def before_pop(writer: Writer, run: Run, stop: threading.Event) -> None:
    """Apply changed settings to what is stored, and queue the captures that get another try."""
    if run.request.kind == "reprocess" and run.request.refresh and not run.resumed:
        requeue(writer)
    if not run.request.pages:
        if (run.settings.extract or run.request.kind == "reprocess") and (count := retry(writer)):
            run.log(INFO, f"Trying again to extract {count:,} captures, from the archive.")
        give_way = GiveWay(writer.store, stop)  # the next run goes on with the rest
        tidy(writer, give_way)  # which sorts the tables of an older store
        rejudge_all(writer, run.settings, give_way)


def after_run(writer: Writer, run: Run, stop: threading.Event, *, recovered: bool) -> None:
    settings = run.settings
    if not run.request.pages and run.seconds_allowed > 0:
        pages = sum(part.rows for part in writer.manifest.of("pages") if not part.delta)
        summary = run.progress()
        if settings.traffic or summary.new + summary.changed > _RESCORE_AFTER * pages:
            weights = run.due.rules.scopes.weights
            rescore(writer, weights, settings.traffic, give_way := GiveWay(writer.store, stop))
            tidy(writer, give_way)  # or the next run starts on a delta of every URL
    # Watches make many small runs, and a sweep reads every recent manifest.
    if recovered or not run.request.pages or is_overdue(writer, settings.reader_grace):
        sweep(writer, settings.reader_grace, archive=recovered)
