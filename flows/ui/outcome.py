"""Give a flow run's ending to both the Prefect UI and `runs`, so that they cannot disagree.

A crawl writes its own row. This covers the rest: a pass of the watches, maintenance, and a run
that fails before it reaches the store, fails after it has left it, or is killed.
"""

from collections.abc import Callable
from logging import ERROR, WARNING
from typing import Any, cast
from uuid import UUID

import duckdb
from prefect import Flow, State
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext
from prefect.states import Cancelled, Completed, Failed

from nightcrawl.flows.run.ending import CUT_OFF, STOPPED, Ending
from nightcrawl.flows.run.log import log
from nightcrawl.flows.run.summary import StopReason
from nightcrawl.flows.settings.sources import store_location
from nightcrawl.flows.ui.events import emit
from nightcrawl.flows.ui.form import without_flags
from nightcrawl.storage.delivery import deliver
from nightcrawl.storage.errors import NightcrawlError
from nightcrawl.storage.sql import query
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import RUNS
from nightcrawl.tasks.clock import Clock

_DELIVERY_TIMEOUT = 10.0  # seconds, after which a busy store's next crawl takes the rows
_ROWS = "FROM stored.runs WHERE flow_run_id = $id"
_STOP_REASONS = {
    "finished": StopReason.DONE,
    "interrupted": StopReason.INTERRUPTED,
    "failed": StopReason.ERROR,
}


def conclude(ending: Ending, location: str | None = None) -> State[None]:
    """Within a flow: the state to return. Without `location`, the store is the configured one."""
    context = FlowRunContext.get()
    assert context and context.flow and context.flow_run
    record(context.flow.name, context.flow_run, ending, location)
    message = without_flags(ending.explanation)
    if ending.outcome == "failed":  # Prefect logs every final state at INFO
        log(ERROR, message)
    state: Callable[..., State[None]]
    state = {"finished": Completed, "interrupted": Cancelled, "failed": Failed}[ending.outcome]
    return state(message=message)


def raise_failure(state: State[Any]) -> None:
    """Raise what a flow did. Where an event loop runs, as in Jupyter, Prefect would defer it."""
    cast(Any, state).result(_sync=True)


def hooks(location: str | None = None) -> dict[str, Any]:
    """Flow options that record a failure, crash or cancellation, even if the process dies."""

    def record_ending(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
        if state.is_failed():
            payload = {"message": state.message, "flow_run_id": str(flow_run.id)}
            emit("run.failed", "flow", flow.name, payload)
            ending = Ending("failed", state.message or "It met an error.")
        else:
            ending = CUT_OFF if state.is_crashed() else STOPPED
        record(flow.name, flow_run, ending, location)

    return {name: [record_ending] for name in ("on_failure", "on_crashed", "on_cancellation")}


def record(kind: str, flow_run: FlowRun, ending: Ending, location: str | None = None) -> None:
    """Write the ending to the flow run's rows of `runs`, or add a row. Creates no store."""
    try:
        store = Store(store_location(location, None))
        if not store.manifest().number:
            return
        with store.connect(public=False) as con:
            rows = query(con, _ROWS, {}, id=str(flow_run.id)).to_pylist()
        said = ending._asdict() | {"updated_at": Clock().now()}
        corrected = [
            row | said | {"stop_reason": row["stop_reason"] or _STOP_REASONS[ending.outcome]}
            for row in rows or [_first_row(kind, flow_run)]
            if row["outcome"] != ending.outcome
        ]
        if corrected:
            deliver(store, {RUNS: RUNS.rows(corrected)}, _DELIVERY_TIMEOUT)
    except (NightcrawlError, duckdb.Error, OSError) as error:
        log(WARNING, f"How this run ended could not be written to `runs`: {error}")


def _first_row(kind: str, flow_run: FlowRun) -> dict[str, Any]:
    now = Clock().now()
    started_at = flow_run.start_time or now
    # A version 7 UUID, like every run's, but the same each time that this row is delivered.
    due = f"{int((flow_run.expected_start_time or started_at).timestamp() * 1000):012x}"
    return {
        "run_id": str(UUID(f"{due}7{flow_run.id.hex[13:]}")),
        "flow_run_id": str(flow_run.id),
        "kind": kind,
        "seeds": [],
        "settings": "{}",
        "started_at": started_at,
        "seconds": max(0, (now - started_at).total_seconds()),
        "outcome": "running",
        "stop_reason": None,
        "counts": "{}",
    }
