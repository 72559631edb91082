"""Four nights of the demo's web, through the same flows as any other crawl."""

import os
from datetime import UTC, datetime, timedelta

from nightcrawl.demo import narration
from nightcrawl.demo.web import DemoWeb
from nightcrawl.explore.output.progress import live_progress
from nightcrawl.explore.queries import open_for_reading
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.runtime.embedded import prefect_server
from nightcrawl.flows.runtime.workers import Workers
from nightcrawl.flows.settings.model import Settings
from nightcrawl.flows.settings.validation import validate
from nightcrawl.storage.errors import NightcrawlError
from nightcrawl.storage.store import Store

NIGHTS = 4
_WATCHED = (0, 2)  # a baseline, and one pass that finds a price drop and a sell-out


def run_demo(store: Store, place: str) -> None:
    """`place` is the store as the user would type it."""
    # The demo stays on this machine, whatever Prefect server or proxy is set up for real work.
    os.environ.update(PREFECT_API_URL="", no_proxy="*")
    with DemoWeb() as web, Workers() as workers:
        print(narration.opening(web, NIGHTS), flush=True)
        web.started -= timedelta(days=NIGHTS - 1)
        settings = _settings(store, web)
        workers.fetchers.prepare(1)
        workers.parsers.prepare(1)
        with prefect_server():
            for web.night in range(NIGHTS):
                _night(store, web, settings, workers)
    with open_for_reading(store) as con:
        print(narration.closing(con, place))


def _night(store: Store, web: DemoWeb, settings: Settings, workers: Workers) -> None:
    from nightcrawl.flows.crawl import crawl
    from nightcrawl.flows.monitor import run_monitor

    offset = timedelta(days=web.night - (NIGHTS - 1))
    began = datetime.now(UTC) + offset
    with live_progress() as show:
        seeds = () if web.night else tuple(web.seeds)  # the store remembers them
        summary = crawl(Request(settings=settings, seeds=seeds, clock_offset=offset), workers, show)
        if summary.outcome == "interrupted":
            raise KeyboardInterrupt
        if summary.outcome == "failed":
            raise NightcrawlError(f"The demo's crawl failed. {summary.explanation}")
        if (
            web.night in _WATCHED
            and run_monitor(settings, workers, clock_offset=offset).interrupted
        ):
            raise KeyboardInterrupt
    with open_for_reading(store) as con:
        print(narration.night(con, web.night, began, summary), flush=True)


def _settings(store: Store, web: DemoWeb) -> Settings:
    values = {
        "store": store.location,
        "allow_private": True,
        "delay": 0.01,
        "workers": 1,  # starting a process costs more than these few pages do
        "max_revisit": "1d",  # four nights are too few to learn which pages may wait
        "watch": [{"name": "chandlery", "listing": web.shop_listing}],
    }
    return validate({"the demo": values})
