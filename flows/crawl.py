"""The crawl flow."""

import threading
from collections.abc import Sequence

from prefect import State, flow
from prefect.states import Cancelled, Completed, Failed

from nightcrawl.flows.run.alerts import raise_alerts
from nightcrawl.flows.run.health import collapses, failure_of
from nightcrawl.flows.run.inbox import Listener, wait_turn
from nightcrawl.flows.run.pipeline import Pipeline
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.summary import Summary
from nightcrawl.flows.runtime.embedded import EMBEDDED
from nightcrawl.flows.runtime.engine import open_engine
from nightcrawl.flows.runtime.signals import stop_on_signals
from nightcrawl.flows.ui.events import run_failed, site_collapsed
from nightcrawl.storage.store import Store
from nightcrawl.storage.writer import Writer

_SEEDS_SHOWN = 100  # Prefect limits the size of a run's parameters


def carry_out(request: Request, stop: threading.Event, listener: Listener) -> Summary:
    """Within a flow: serve the request, or have the store's present writer serve it."""
    store = Store(request.settings.store)
    # Reprocessing goes through the whole queue, which only the writer may do.
    alone = request.kind == "reprocess"
    turn = Writer.open(store) if alone else wait_turn(store, request, stop, listener)
    if isinstance(turn, Summary):
        summary = turn
    else:
        with turn as writer, open_engine(request.settings, store) as engine:
            summary = Pipeline(writer, engine, request, stop, listener).run()
    if request.pages or stop.is_set():  # a watch's pass raises its own alerts, once
        return summary
    alerts = raise_alerts(
        request.settings, since=summary.started_at, clock_offset=request.clock_offset
    )
    update = {"alerts": len(alerts.raised), "alert_problems": alerts.problems}
    return summary.model_copy(update=update)


def crawl(request: Request, listener: Listener = lambda _: None) -> Summary:
    """Run a request as a flow of its own."""
    summaries = []
    watched = not EMBEDDED.get()

    @flow(name=request.kind, persist_result=False, on_failure=[run_failed] if watched else None)
    def run(seeds: Sequence[str]) -> State[None]:
        with stop_on_signals() as stop:
            if watched:
                summary, state = crawl_in_view(request, stop, listener)
            else:
                summary = carry_out(request, stop, listener)
                state = _final_state(request, summary)
        summaries.append(summary)
        return state

    state = run(list(request.seeds[:_SEEDS_SHOWN]), return_state=True)
    if not summaries:
        state.result()  # raises what the flow did
    return summaries[0]


def crawl_in_view(
    request: Request, stop: threading.Event, listener: Listener
) -> tuple[Summary, State[None]]:
    """Within a flow: carry out the request, with progress, artifacts and events for the UI."""
    from nightcrawl.flows.ui import artifacts
    from nightcrawl.flows.ui.progress import progress_bar

    with progress_bar(request.kind) as show:

        def tell(summary: Summary) -> None:
            show(summary)
            listener(summary)

        show(summary := carry_out(request, stop, tell))
    with Store(request.settings.store).connect(public=False) as con:
        collapsed = collapses(con, summary)
        pages = artifacts.pages(con, summary, failure_of(request, summary), collapsed)
    for collapse in collapsed:
        site_collapsed(collapse, summary.run_id)
    for name, markdown in pages.items():
        artifacts.publish(request.kind, name, markdown)
    return summary, _final_state(request, summary)


def _final_state(request: Request, summary: Summary) -> State[None]:
    if summary.outcome == "interrupted":
        return Cancelled(message="Stopped on request. What was fetched is committed.")
    if failure := failure_of(request, summary):
        return Failed(message=failure)
    return Completed(message=f"{summary.requests:,} page requests; {summary.stop_reason}.")
