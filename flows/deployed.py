"""The flows behind the deployments. Each run reads nightcrawl.toml afresh.

Their docstrings are their descriptions in the UI.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial, wraps
from pathlib import Path
from typing import ParamSpec

from cronsim import CronSimError
from prefect import State, flow
from prefect.client.orchestration import get_client
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule
from prefect.runtime import deployment
from pydantic import MISSING

from nightcrawl.flows.crawl import carry_out
from nightcrawl.flows.maintenance import maintain
from nightcrawl.flows.monitor import monitor_pass
from nightcrawl.flows.run.ending import Ending
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.runtime.workers import Workers
from nightcrawl.flows.settings.model import Settings
from nightcrawl.flows.settings.schedule import shortest_gap
from nightcrawl.flows.settings.sources import load_settings
from nightcrawl.flows.ui import form
from nightcrawl.flows.ui.artifacts import publish
from nightcrawl.flows.ui.controls import stop_on_request
from nightcrawl.flows.ui.outcome import conclude, hooks
from nightcrawl.flows.ui.view import final_state, shown_in_ui
from nightcrawl.storage.errors import NightcrawlError

P = ParamSpec("P")
# Without it, Prefect loads the profile's default block for results, which a server may not have.
_UNUSED = Path("results")


def _without_traceback(body: Callable[P, State[None]]) -> Callable[P, State[None]]:
    """Make a NightcrawlError fail the flow run with its message, and no traceback."""

    @wraps(body)
    def run(*args: P.args, **kwargs: P.kwargs) -> State[None]:
        try:
            return body(*args, **kwargs)
        except NightcrawlError as error:
            return conclude(Ending("failed", str(error)))

    return run


@flow(persist_result=False, result_storage=_UNUSED, **hooks())
@_without_traceback
def nightly(refresh: form.NightlyRefresh = False) -> State[None]:
    """Crawl whatever is new or due under the remembered seeds, within the night's time budget."""
    settings = for_the_night(load_settings({}), _deployed_gap())
    return _crawl(Request(settings=settings, kind="nightly", refresh=refresh))


@flow(persist_result=False, result_storage=_UNUSED, **hooks())
@_without_traceback
def adhoc(
    seeds: form.Seeds,
    remember: form.Remember = False,
    max_pages: form.MaxPages = 1000,
    max_time: form.MaxTime = "1h",
    refresh: form.Refresh = False,
    scope: form.Scope = form.AS_CONFIGURED,
    max_depth: form.MaxDepth = MISSING,
    include: form.Include = [],  # noqa: B006 - the form shows this default; it is never changed
    exclude: form.Exclude = [],  # noqa: B006
    delay: form.Delay = MISSING,
    render: form.Render = form.AS_CONFIGURED,
) -> State[None]:
    """Crawl some URLs now, ahead of any nightly crawl that is under way."""
    fields = {
        "max_pages": max_pages,
        "max_time": max_time,
        "scope": scope,
        "max_depth": max_depth,
        "include": [pattern for pattern in include if pattern],
        "exclude": [pattern for pattern in exclude if pattern],  # a blank matches all
        "delay": delay,
        "render": render,
    }
    given = form.read_settings(fields)
    request = Request(
        settings=load_settings(given),
        kind="adhoc",
        seeds=form.read_seeds(seeds),
        given=frozenset(given),
        once=not remember,
        refresh=refresh,
    )
    return _crawl(request)


@flow(persist_result=False, result_storage=_UNUSED, **hooks())
@_without_traceback
def maintenance() -> State[None]:
    """Compact the store and verify it, once no crawl is writing to it."""
    with stop_on_request() as stop:
        report = maintain(load_settings({}), stop)
        publish("maintenance", "summary", report.markdown())
        return conclude(report.ending)


@flow(persist_result=False, result_storage=_UNUSED, **hooks())
@_without_traceback
def monitor() -> State[None]:
    """Make one pass of every watch in nightcrawl.toml."""
    with stop_on_request() as stop, Workers() as workers:
        report = monitor_pass(settings := load_settings({}), stop, workers)
        markdown = report.markdown(lambda name: settings.browse_link("/watch", name=name))
        publish("monitor", "summary", markdown)
        return conclude(report.ending)


def for_the_night(settings: Settings, deployed_gap: timedelta | None) -> Settings:
    """Apply the night's time budget, and take `schedule_gap` from the schedule unless it is set."""
    budget = settings.nightly_max_time
    update = {"max_time": min(budget, settings.max_time or budget)}
    if "schedule_gap" not in settings.model_fields_set:
        update["schedule_gap"] = deployed_gap or shortest_gap(settings.nightly_cron)
    return settings.model_copy(update=update)


def _deployed_gap() -> timedelta | None:
    """The schedule in force may have come from prefect.yaml, or have been edited in the UI."""
    if not deployment.id:
        return None
    with get_client(sync_client=True) as client:
        entries = client.read_deployment(deployment.id).schedules
    match [entry.schedule for entry in entries if entry.active]:
        case [IntervalSchedule(interval=gap)]:
            return gap
        case [CronSchedule(cron=cron)]:
            with suppress(CronSimError, ValueError):  # Prefect knows a few more forms
                return shortest_gap(cron)
    return None


def _crawl(request: Request) -> State[None]:
    with stop_on_request() as stop, Workers() as workers:
        return final_state(
            request, shown_in_ui(request, partial(carry_out, request, stop, workers))
        )
