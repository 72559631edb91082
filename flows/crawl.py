"""The crawl flow."""

import threading
from collections.abc import Sequence

from prefect import flow
from prefect.states import Cancelled, Completed, Failed, State

from flows.inbox import Listener, wait_turn
from flows.pipeline import Pipeline
from flows.request import Request
from flows.stopping import stop_on_signals
from flows.summary import Summary
from storage.store import Store
from storage.writer import Writer

_SEEDS_SHOWN = 100  # Prefect limits the size of a run's parameters


def carry_out(request: Request, stop: threading.Event, listener: Listener) -> Summary:
    """Within a flow: serve the request, or have the store's present writer serve it."""
    store = Store(request.settings.store)
    # Reprocessing goes through the whole queue, which only the writer may do.
    alone = request.kind == "reprocess"
    turn = Writer.open(store) if alone else wait_turn(store, request, stop, listener)
    if isinstance(turn, Summary):
        return turn
    with turn as writer:
        return Pipeline(writer, request, stop, listener).run()


def crawl(request: Request, listener: Listener = lambda _: None) -> Summary:
    """Run a request as a flow of its own."""
    summaries = []

    @flow(name=request.kind, persist_result=False)
    def run(seeds: Sequence[str]) -> State[None]:
        with stop_on_signals() as stop:
            summaries.append(carry_out(request, stop, listener))
        return final_state(summaries[0])

    state = run(list(request.seeds[:_SEEDS_SHOWN]), return_state=True)
    if not summaries:
        state.result()  # raises what the flow did
    return summaries[0]


def final_state(summary: Summary) -> State[None]:
    if summary.outcome == "interrupted":
        return Cancelled(message="Stopped on request. What was fetched is committed.")
    if summary.outcome == "failed":
        return Failed(message=summary.error)
    return Completed(message=f"{summary.requests:,} page requests; {summary.stop_reason}.")
