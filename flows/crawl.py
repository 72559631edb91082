"""The crawl flow.

seeds ─► pop ─► fetch.map ─► commit ─► extract.map ─► dedup ─► revisit ─► commit
          ▲     WARC, links    │       text from WARC  DuckDB   next visit
          └────────────────────┘ until nothing is due, or a budget ends
"""

import threading
from collections.abc import Sequence
from functools import partial

from prefect import State, flow, unmapped

from nightcrawl.flows.run.extracting import commit_text
from nightcrawl.flows.run.fetching import commit_fetch, pop
from nightcrawl.flows.run.log import flow_run_id
from nightcrawl.flows.run.queue import Listener, wait_turn
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.scheduler import Scheduler
from nightcrawl.flows.run.streaming import stream
from nightcrawl.flows.run.summary import Summary
from nightcrawl.flows.runtime.embedded import EMBEDDED
from nightcrawl.flows.runtime.engine import open_engine
from nightcrawl.flows.runtime.signals import stop_on_signals
from nightcrawl.flows.runtime.workers import Workers
from nightcrawl.flows.ui.alerts import raise_alerts
from nightcrawl.flows.ui.outcome import hooks, raise_failure
from nightcrawl.flows.ui.view import final_state, in_view
from nightcrawl.storage.rewrite.merge import tidy
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.text import EXTRACTED, PAGES
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.changes.compare import compare
from nightcrawl.tasks.changes.templates import learn
from nightcrawl.tasks.dedup.task import dedup
from nightcrawl.tasks.extract.task import ExtractContext, extract
from nightcrawl.tasks.fetch.task import fetch
from nightcrawl.tasks.revisit.task import revisit

_SEEDS_SHOWN = 100  # Prefect limits the size of a run's parameters


def pipeline(scheduler: Scheduler, writer: Writer, workers: Workers) -> Summary:
    """Each stage takes what is ready and waits for nothing, so one slow host idles no other."""
    leases, batches = scheduler.leases, scheduler.batches
    while scheduler.proceed():
        for run, slots in leases.offers(scheduler.runs):
            if popped := pop(leases, run, slots):
                ids, labels = [one.id for one in popped], [one.label for one in popped]
                shared = unmapped(run.fetch_context), unmapped(workers.fetchers)
                leases.follow(run, popped, fetch.map(ids, labels, *shared))

        for run, lease, batch in leases.handed_over():
            batches.note(run, commit_fetch(writer, run, lease, batch))
        if leases.should_pop_again():
            continue

        for run, parts, tickets, readings in batches.offers(scheduler.runs):
            timeout = run.settings.extract_timeout.total_seconds()
            context = ExtractContext(writer.store, EXTRACTED.schema, timeout, writer.memory)
            given = unmapped(context), unmapped(workers.parsers)
            batches.follow(parts, tickets, extract.map(parts, tickets, readings, *given))

        for run, parts, extracted in batches.extracted(scheduler.runs):
            with batches.split_on_failure():
                text = compare(writer, extracted)
                templates = learn(writer, text.rows[PAGES])
                if batches.take_back(run, parts, text, templates):
                    continue
                verdicts = dedup(writer, text.moved, run.settings)
                plan = revisit(writer, text.visits, run.settings)
                commit_text(
                    writer, run, scheduler.runs, parts, extracted, text, verdicts, plan, templates
                )
                scheduler.settling.note(run_id for run_id, _ in text.counts)
        tidy(writer, scheduler.stop)
    return scheduler.finish()


def carry_out(
    request: Request, stop: threading.Event, workers: Workers, listener: Listener
) -> Summary:
    """Within a flow: serve the request, or have the store's present writer serve it."""
    request = request.model_copy(update={"flow_run_id": flow_run_id()})
    settings, store = request.settings, Store(request.settings.store)
    # Reprocessing goes through the whole queue of captures, which only the writer may do.
    alone = request.kind == "reprocess"
    turn = (
        Writer.open(store, settings.memory) if alone else wait_turn(store, request, stop, listener)
    )
    if isinstance(turn, Summary):
        summary = turn
    else:
        with (
            turn as writer,
            open_engine(settings, store, workers) as engine,
            Scheduler(writer, engine, request, stop, listener) as scheduler,
        ):
            summary = pipeline(scheduler, writer, workers)
    if request.pages or stop.is_set():  # a watch's pass raises its own alerts, once
        return summary
    alerts = raise_alerts(settings, since=summary.started_at, clock_offset=request.clock_offset)
    update = {"alerts": len(alerts.raised), "alert_problems": alerts.problems}
    update["stream_problem"] = stream(settings)
    return summary.model_copy(update=update)


def crawl(request: Request, workers: Workers, listener: Listener = lambda _: None) -> Summary:
    """Run a request as a flow of its own."""
    summaries = []
    watched = not EMBEDDED.get()

    def run(seeds: Sequence[str]) -> State[None]:
        with stop_on_signals() as stop:
            serve = partial(carry_out, request, stop, workers)
            summaries.append(in_view(request, serve, listener) if watched else serve(listener))
        return final_state(request, summaries[0])

    as_flow = flow(name=request.kind, persist_result=False, **hooks(request.settings.store))
    if watched:
        state = as_flow(run)(list(request.seeds[:_SEEDS_SHOWN]), return_state=True)
    else:  # Prefect would import FastAPI to write down a parameter
        state = as_flow(lambda: run(()))(return_state=True)
    if not summaries:
        raise_failure(state)
    return summaries[0]
