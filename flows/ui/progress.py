"""A run's progress in the Prefect UI."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import cast
from uuid import UUID

import httpx
from prefect.artifacts import create_progress_artifact, update_progress_artifact

from nightcrawl.flows.run.queue import Listener
from nightcrawl.flows.run.summary import Summary

_EVERY = 5.0  # seconds


@contextmanager
def progress_bar(kind: str) -> Iterator[Listener]:
    """Updates go out from a thread of their own, so a slow server never holds up the crawl."""
    bar = cast(UUID, create_progress_artifact(0, key=f"{kind}-progress", description="Starting"))
    latest: Summary | None = None
    over = threading.Event()

    def listen(summary: Summary) -> None:
        nonlocal latest
        latest = summary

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
