"""The crawl flow.

seeds ─► pop ─► fetch.map ─► commit ─► extract.map ─► changes ─► dedup ─► revisit ─► commit
          ▲     WARC, links    │       text from WARC            DuckDB   next visit
          └────────────────────┘ until nothing is due, or a budget ends

Each step takes what is ready and waits for nothing, so one slow host idles no other.
"""

import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial

from prefect import State, flow, unmapped

from nightcrawl.flows.run import upkeep
from nightcrawl.flows.run.deferred import Deferred
from nightcrawl.flows.run.fetching import commit_fetch, pop
from nightcrawl.flows.run.gate import DocumentGate
from nightcrawl.flows.run.importing import Importing
from nightcrawl.flows.run.log import flow_run_id
from nightcrawl.flows.run.outages import Outages
from nightcrawl.flows.run.queue import Listener, wait_turn
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.scheduler import Scheduler
from nightcrawl.flows.run.serving import QueuedRuns
from nightcrawl.flows.run.sharding import Sharding
from nightcrawl.flows.run.state import Run
from nightcrawl.flows.run.streaming import stream
from nightcrawl.flows.run.summary import Summary
from nightcrawl.flows.run.text_commit import commit_text
from nightcrawl.flows.runtime.embedded import EMBEDDED
from nightcrawl.flows.runtime.engine import Engine, open_engine
from nightcrawl.flows.runtime.workers import Workers
from nightcrawl.flows.ui.alerts import raise_alerts
from nightcrawl.flows.ui.controls import Withdrawn, stop_on_request
from nightcrawl.flows.ui.outcome import hooks, raise_failure
from nightcrawl.flows.ui.view import final_state, shown_in_ui
from nightcrawl.storage.rewrite.merge import merge_files
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.text import EXTRACTED, PAGES
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.changes.compare import compare
from nightcrawl.tasks.changes.templates import learn_templates
from nightcrawl.tasks.dedup.task import dedup
from nightcrawl.tasks.extract.task import ExtractContext, extract
from nightcrawl.tasks.fetch.task import fetch
from nightcrawl.tasks.revisit.task import revisit

_SEEDS_SHOWN = 100  # Prefect limits the size of a run's parameters


def pipeline(
    writer: Writer,
    engine: Engine,
    workers: Workers,
    request: Request,
    stop: threading.Event,
    listener: Listener,
) -> Summary:
    """Serve a request as the store's writer, and beside it those that other processes queue."""
    recovered = upkeep.recover_from_crash(writer, request)
    gate, deferred = DocumentGate(writer, stop), Deferred(writer, stop)
    own = Run(writer, request)  # which puts its seeds in the frontier
    with (
        Scheduler(writer, engine, own, stop) as scheduler,
        closing(Importing(scheduler, gate, deferred, workers.fetchers)) as importing,
    ):
        shards, outages = Sharding(writer, own), Outages(writer, scheduler.batches)
        queued_runs = QueuedRuns(scheduler, gate)
        gate.prepare(own)
        upkeep.before_first_pop(writer, scheduler.batches, own, stop)
        while True:
            if not scheduler.is_winding_down:
                importing.proceed()
                maintain(scheduler, deferred, shards, outages)
                queued_runs.serve()
            listener(scheduler.progress(own))
            if not scheduler.has_work():
                break
            fetch_pages(scheduler, workers)
            if not scheduler.leases.should_pop_again():
                extract_text(scheduler, workers, gate)
                merge_files(writer, stop)
            scheduler.wait()
        if not stop.is_set():
            shards.send()
            gate.update(own, scheduler.runs)
            upkeep.after_run(writer, own, deferred, stop, recovered=recovered)
        return own.finish()


def fetch_pages(scheduler: Scheduler, workers: Workers) -> None:
    """Pop due URLs for each free worker, and commit what finished leases have fetched."""
    leases = scheduler.leases
    for run, slots in leases.free_slots(scheduler.runs):
        if popped := pop(leases, run, slots):
            ids, labels = [lease.id for lease in popped], [lease.label for lease in popped]
            shared = unmapped(run.fetch_context), unmapped(workers.fetchers)
            leases.track(run, popped, fetch.map(ids, labels, *shared))

    for run, lease, result in leases.to_commit():
        scheduler.batches.claim(run, commit_fetch(scheduler.writer, run, lease, result))


def extract_text(scheduler: Scheduler, workers: Workers, gate: DocumentGate) -> None:
    """Give queued captures to free parsers, and compare, dedup and commit the finished ones."""
    writer, extractions, runs = scheduler.writer, scheduler.extractions, scheduler.runs
    for run, parts, ids, configs in extractions.to_start(runs):
        timeout = run.settings.extract_timeout.total_seconds()
        context = ExtractContext(writer.store, EXTRACTED.schema, timeout, writer.memory)
        shared = unmapped(context), unmapped(workers.parsers)
        extractions.track(parts, ids, extract.map(parts, ids, configs, *shared))

    for run, parts, extracted in extractions.to_commit(runs):
        with extractions.committing(run, parts):
            text = compare(writer, extracted)
            templates = learn_templates(writer, text.rows[PAGES])
            if extractions.requeue_if_template_changed(run, parts, text, templates):
                continue
            duplicates = dedup(writer, text.for_dedup, run.settings)
            visits = revisit(
                writer, text.visits, run.settings, run.due.routine, text.earlier_visits
            )
            commit_text(writer, run, runs, parts, extracted, text, duplicates, visits, templates)
            gate.note_changes(run_id for run_id, _ in text.counts)
            has_revisits = True in extracted["repeat"].unique().to_pylist()
            if has_revisits and run.due.routine.gap and not scheduler.is_winding_down:
                scheduler.resume(run)  # routine checks may have waited for what these showed


def maintain(scheduler: Scheduler, deferred: Deferred, shards: Sharding, outages: Outages) -> None:
    """The work that spans many batches. Each step knows when it is due, and may add to a run."""
    for run in scheduler.runs:
        if deferred.merge_links(run, last=scheduler.is_done_fetching(run)):
            scheduler.resume(run)
    if shards.exchange():
        scheduler.resume(scheduler.own)
    for run in scheduler.runs:
        if outages.review(run, last=scheduler.is_over(run)):
            scheduler.resume(run)
        if scheduler.is_over(run):
            upkeep.apply_new_templates(scheduler.writer, scheduler.batches, run)
        deferred.dedup(run.settings, last=scheduler.is_over(run))
        if run.policy.maintains_store:
            deferred.update_totals(run, last=False)


def carry_out(
    request: Request, stop: threading.Event, workers: Workers, listener: Listener
) -> Summary:
    """Within a flow: serve the request, or have the store's present writer serve it."""
    request = request.model_copy(update={"flow_run_id": flow_run_id()})
    settings, store = request.settings, Store(request.settings.store)
    # Reprocessing and importing work through the whole queue, so they must be the writer itself.
    turn = (
        wait_turn(store, request, stop, listener)
        if request.policy.fetches
        else Writer.open(store, settings.memory)
    )
    if isinstance(turn, Summary):
        summary = turn
    else:
        with turn as writer, open_engine(settings, store, workers) as engine:
            summary = pipeline(writer, engine, workers, request, stop, listener)
    if stop.is_set() or not request.policy.reports:
        return summary
    alerts = raise_alerts(settings, since=summary.started_at, clock_offset=request.clock_offset)
    update = {"alerts": len(alerts.raised), "alert_problems": alerts.problems}
    update["stream_problem"] = stream(settings)
    return summary.model_copy(update=update)


def crawl(request: Request, workers: Workers, listener: Listener = lambda _: None) -> Summary:
    """Run a request as a flow of its own."""
    summaries = []
    has_ui = not EMBEDDED.get()

    def run(seeds: Sequence[str]) -> State[None]:
        with stop_on_request() as stop:
            serve = partial(carry_out, request, stop, workers)
            summaries.append(shown_in_ui(request, serve, listener) if has_ui else serve(listener))
            return final_state(request, summaries[0])

    as_flow = flow(name=request.kind, persist_result=False, **hooks(request.settings.store))
    with suppress(Withdrawn):
        if has_ui:
            state = as_flow(run)(list(request.seeds[:_SEEDS_SHOWN]), return_state=True)
        else:  # to record a parameter, Prefect would import FastAPI, which is slow
            state = as_flow(lambda: run(()))(return_state=True)
        if not summaries:
            raise_failure(state)
    return summaries[0]
