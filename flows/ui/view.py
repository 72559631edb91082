"""A crawl as the Prefect UI shows it: its progress, its artifacts and events, and how it ended."""

from collections.abc import Callable

from prefect import State
from prefect.states import Cancelled, Completed, Failed

from nightcrawl.flows.run.health import collapses, failure_of
from nightcrawl.flows.run.queue import Listener
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.summary import Summary
from nightcrawl.flows.ui import artifacts
from nightcrawl.flows.ui.events import site_collapsed
from nightcrawl.flows.ui.progress import progress_bar
from nightcrawl.storage.store import Store


def in_view(
    request: Request, serve: Callable[[Listener], Summary], listener: Listener = lambda _: None
) -> Summary:
    """Call within a flow. `serve` carries out the request."""
    with progress_bar(request.kind) as show:

        def tell(summary: Summary) -> None:
            show(summary)
            listener(summary)

        show(summary := serve(tell))
    with Store(request.settings.store).connect(public=False) as con:
        collapsed = collapses(con, summary)
        pages = artifacts.pages(con, summary, failure_of(request, summary), collapsed)
    for collapse in collapsed:
        site_collapsed(collapse, summary.run_id)
    for name, markdown in pages.items():
        artifacts.publish(request.kind, name, markdown)
    return summary


def final_state(request: Request, summary: Summary) -> State[None]:
    if summary.outcome == "interrupted":
        return Cancelled(message="Stopped on request. What was fetched is committed.")
    if failure := failure_of(request, summary):
        return Failed(message=failure)
    return Completed(message=f"{summary.requests:,} page requests; {summary.stop_reason}.")
