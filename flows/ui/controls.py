"""Pause, Cancel and Delete in the Prefect UI stop a run as Ctrl-C does, so that it can commit."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from logging import INFO
from typing import cast

import httpx
from prefect.client.orchestration import SyncPrefectClient
from prefect.context import FlowRunContext
from prefect.exceptions import Abort, ObjectNotFound

from nightcrawl.flows.run.log import log
from nightcrawl.flows.runtime.embedded import EMBEDDED
from nightcrawl.flows.runtime.signals import stop_on_signals

_POLL = 2.0  # seconds
_WITHDRAWN = {"DELETED", "COMPLETED", "FAILED", "CANCELLED", "CRASHED"}


class Withdrawn(Abort):
    """The flow run was deleted or given a final state, so Prefect must not report another."""


@contextmanager
def stop_on_request() -> Iterator[threading.Event]:
    """Within a flow: an event that is set by a signal, or by what the user does in the UI."""
    context = FlowRunContext.get()
    assert context
    with stop_on_signals() as stop:
        if EMBEDDED.get():
            yield stop
            return
        over = threading.Event()
        threading.Thread(target=_watch, args=(context, stop, over), daemon=True).start()
        # Once a flow run is paused, Prefect raises from every task, and so from the last commits.
        # The block's tasks are therefore not told. Prefect pauses the flow when it returns.
        never_paused = type(context.flow_run_suspension_request)()
        try:
            with context.model_copy(update={"flow_run_suspension_request": never_paused}):
                yield stop
        finally:
            over.set()
        if (state := _state_on_server(context)) in _WITHDRAWN:
            log(INFO, f"The flow run is now {state.lower()}. What it had done is committed.")
            raise Withdrawn(state)


def _watch(context: FlowRunContext, stop: threading.Event, over: threading.Event) -> None:
    """Only a deployment's run gets a signal for Cancel, and no run gets one for Pause or Delete."""
    while not (over.wait(_POLL) or stop.is_set()):
        is_paused = context.flow_run_suspension_request.is_requested()
        if is_paused or _state_on_server(context) in {*_WITHDRAWN, "CANCELLING"}:
            stop.set()


def _state_on_server(context: FlowRunContext) -> str:
    """The type of the flow run's state. A server that does not answer stops no crawl."""
    assert context.flow_run
    try:
        state = cast(SyncPrefectClient, context.client).read_flow_run(context.flow_run.id).state
    except ObjectNotFound:
        return "DELETED"
    except (httpx.HTTPError, RuntimeError):  # the latter, if the flow has closed its client
        state = None
    return state.type.value if state else "UNKNOWN"
