"""A crawl as the Prefect UI shows it: its progress, its artifacts and events, and how it ended."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import cast
from uuid import UUID

import httpx
from prefect import State
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.states import Cancelled, Completed, Failed

from nightcrawl.flows.run.health import collapses, failure_of
from nightcrawl.flows.run.queue import Listener
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.summary import Summary
from nightcrawl.flows.ui import artifacts
from nightcrawl.flows.ui.events import emit
from nightcrawl.storage.store import Store


def in_view(
    request: Request, serve: Callable[[Listener], Summary], listener: Listener = lambda _: None
) -> Summary:
    """Call within a flow. `serve` carries out the request."""
    with progress_bar(request.kind, listener) as show:
        show(summary := serve(show))
    with Store(request.settings.store).connect(public=False) as con:
        collapsed = collapses(con, summary)
        pages = artifacts.pages(con, summary, failure_of(request, summary), collapsed)
    for collapse in collapsed:
        emit("site.collapsed", "site", collapse.host, vars(collapse) | {"run_id": summary.run_id})
    for name, markdown in pages.items():
        artifacts.publish(request.kind, name, markdown)
    return summary


def final_state(request: Request, summary: Summary) -> State[None]:
    if summary.outcome == "interrupted":
        return Cancelled(message="Stopped on request. What was fetched is committed.")
    if failure := failure_of(request, summary):
        return Failed(message=failure)
    return Completed(message=f"{summary.requests:,} page requests; {summary.stop_reason}.")


_EVERY = 5.0  # seconds


@contextmanager
def progress_bar(kind: str, listener: Listener) -> Iterator[Listener]:
    """Updates go out from a thread of their own, so a slow server never holds up the crawl."""
    bar = cast(UUID, create_progress_artifact(0, key=f"{kind}-progress", description="Starting"))
    latest: Summary | None = None
    over = threading.Event()

    def listen(summary: Summary) -> None:
        nonlocal latest
        listener(latest := summary)

    def show() -> None:
        if summary := latest:
            counts = f"{summary.requests:,} requested, {summary.failed:,} failed"
            with suppress(httpx.HTTPError):  # the next update makes up for it
                update_progress_artifact(bar, percent(summary), f"{counts}, {summary.queued:,} due")

    def keep_showing() -> None:
        while not over.wait(_EVERY):
            show()
        show()

    thread = threading.Thread(target=copy_context().run, args=(keep_showing,), daemon=True)
    thread.start()
    try:
        yield listen
    finally:
        over.set()
        thread.join(_EVERY)


def percent(summary: Summary) -> float:
    """Of the work known so far, so it falls back when many new URLs are found."""
    if summary.outcome == "finished":
        return 100
    left = summary.queued
    if summary.seconds_left is not None and summary.seconds:  # this knows of the budgets
        left = round(summary.requests * summary.seconds_left / summary.seconds)
    return min(99, round(100 * summary.requests / max(1, summary.requests + left)))
