"""A crawl as the Prefect UI shows it: its progress, its artifacts and events, and how it ended."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from datetime import UTC, datetime
from typing import cast
from uuid import UUID

import httpx
from prefect import State
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import ArtifactFilter
from prefect.client.schemas.objects import Artifact
from prefect.exceptions import ObjectNotFound
from prefect.runtime import deployment, flow_run

from nightcrawl.flows.run.ending import Ending
from nightcrawl.flows.run.health import collapses
from nightcrawl.flows.run.queue import Listener
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.summary import Summary
from nightcrawl.flows.ui import artifacts
from nightcrawl.flows.ui.events import emit
from nightcrawl.flows.ui.outcome import conclude
from nightcrawl.storage.store import Store


def shown_in_ui(
    request: Request, serve: Callable[[Listener], Summary], listener: Listener = lambda _: None
) -> Summary:
    """Call within a flow. `serve` carries out the request."""
    superseded = _earlier_artifacts()
    with progress_bar(request.kind, listener) as show:
        show(summary := serve(show))
    with Store(request.settings.store).connect(public=False) as con:
        collapsed = collapses(con, summary)
        pages = artifacts.pages(con, summary, collapsed, request)
    for collapse in collapsed:
        emit("site.collapsed", "site", collapse.host, vars(collapse) | {"run_id": summary.run_id})
    for name, markdown in pages.items():
        artifacts.publish(request.kind, name, markdown)
    # After Resume or Retry, the new artifacts cover the earlier attempts of the same run too.
    if any(summary.run_id in str(artifact.data) for artifact in superseded):
        with get_client(sync_client=True) as client:
            for artifact in superseded:
                with suppress(ObjectNotFound):
                    client.delete_artifact(artifact.id)
    return summary


def _earlier_artifacts() -> list[Artifact]:
    """Those of the flow run's earlier attempts. Only a deployment's run can have any."""
    if not deployment.id:
        return []
    ours = ArtifactFilter.model_validate({"flow_run_id": {"any_": [flow_run.id]}})
    with get_client(sync_client=True) as client:
        return client.read_artifacts(artifact_filter=ours)


def final_state(request: Request, summary: Summary) -> State[None]:
    assert summary.outcome != "running" and summary.explanation
    return conclude(Ending(summary.outcome, summary.explanation), request.settings.store)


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

    def show(ending: str = "") -> None:
        done = percent(latest) if latest else 0
        with suppress(httpx.HTTPError):  # the next update makes up for it
            update_progress_artifact(bar, done, ending + (caption(latest) if latest else ""))

    def keep_showing() -> None:
        while not over.wait(_EVERY):
            if latest:
                show()
        ended = latest and latest.outcome != "running"
        show("" if ended else "Ended by an error. ")

    thread = threading.Thread(target=copy_context().run, args=(keep_showing,), daemon=True)
    thread.start()
    try:
        yield listen
    finally:
        over.set()
        thread.join(_EVERY)


def caption(summary: Summary) -> str:
    """It includes the time, so that a stale page or a dead run can be recognised."""
    if not summary.seconds:
        return "Waiting for the run that holds the store"
    parts = [f"{summary.requests:,} requested, {summary.failed:,} failed, {summary.queued:,} due"]
    if summary.awaiting_text:
        parts.append(f"{summary.awaiting_text:,} to extract")
    state = "At" if summary.outcome == "running" else f"{summary.outcome.capitalize()} at"
    return f"{state} {datetime.now(UTC):%H:%M:%S} UTC: {', '.join(parts)}"


def percent(summary: Summary) -> float:
    """Of the work known so far, so it falls back when many new URLs are found."""
    if summary.outcome != "running" and summary.stop_reason not in ("interrupted", "error"):
        return 100
    left = summary.queued
    if summary.seconds_left is not None and summary.seconds:  # this knows of the budgets
        left = round(summary.requests * summary.seconds_left / summary.seconds)
    return min(99, round(100 * summary.requests / max(1, summary.requests + left)))
