"""What a writer sees to before a run's loop, and after it."""

import threading

from nightcrawl.flows.run.job import Job
from nightcrawl.flows.run.request import Request
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.sweep import is_overdue, sweep
from nightcrawl.storage.tables.crawl import RUNS
from nightcrawl.storage.tables.dedup import FINGERPRINTS
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.dedup.judge import rejudge
from nightcrawl.tasks.extract.requeue import requeue
from nightcrawl.tasks.frontier.importance.pagerank import rescore
from nightcrawl.tasks.frontier.importance.traffic import read_traffic
from nightcrawl.tasks.frontier.lost import write_off_all
from nightcrawl.tasks.frontier.seeds.remembered import site_of

_RESCORE_AFTER = 0.02  # the share of pages that are new or changed


def before_run(writer: Writer, request: Request) -> bool:
    """Clear up after a writer that died. Returns whether there was one."""
    if request.settings.traffic:
        read_traffic(request.settings.traffic)  # a mistake in it should not wait for the morning
    abandoned = query(writer.con, load(__file__, "sql/abandoned"), {})
    writer.commit({RUNS: abandoned})
    return write_off_all(writer, request.clock.now()) or bool(abandoned.num_rows)


def requeue_versions(writer: Writer, job: Job) -> None:
    if job.request.refresh and not job.resumed:
        seeds = writer.con.sql("SELECT DISTINCT seed FROM stored.pages WHERE seed NOTNULL")
        sites = {seed: site_of(job.settings, seed) for (seed,) in seeds.fetchall()}
        requeue(writer, {seed: s.selector for seed, s in sites.items() if s and s.selector})


def after_run(writer: Writer, job: Job, stop: threading.Event, *, recovered: bool) -> None:
    settings = job.settings
    if not job.request.pages and job.seconds_allowed > 0:
        pages = sum(part.rows for part in writer.manifest.of("pages") if not part.delta)
        if settings.traffic or job.counts["new"] + job.counts["changed"] > _RESCORE_AFTER * pages:
            starts = job.demand.rules.starts
            weights = {key: scope.weight for key, scope in starts.items() if scope}
            rescore(writer, weights, settings.traffic, stop)
    # Watches make many small runs, and a sweep reads every recent manifest.
    if recovered or not job.request.pages or is_overdue(writer, settings.reader_grace):
        sweep(writer, settings.reader_grace, archive=recovered)


def rejudge_duplicates(writer: Writer, job: Job, stop: threading.Event) -> None:
    """Apply a changed `prefer` or `duplicate_similarity` to the pages already stored."""
    while not stop.is_set() and (rows := rejudge(writer.con, job.settings)).num_rows:
        writer.commit({FINGERPRINTS: rows})
