"""The monitor flow.

listing pages ─► entries ─► pages of new, changed and due items ─► events ─► commit ─► alerts
"""

import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from datetime import timedelta
from functools import partial

from prefect import flow
from prefect.client.schemas.objects import State

from nightcrawl.flows.crawl import carry_out
from nightcrawl.flows.run.queue import Listener
from nightcrawl.flows.run.rounds import Fetcher
from nightcrawl.flows.run.streaming import stream
from nightcrawl.flows.runtime.signals import stop_on_signals
from nightcrawl.flows.runtime.workers import Workers
from nightcrawl.flows.settings.model import Settings
from nightcrawl.flows.ui.alerts import AlertReport, raise_alerts
from nightcrawl.flows.ui.controls import Withdrawn, stop_on_request
from nightcrawl.flows.ui.outcome import conclude, hooks, raise_failure
from nightcrawl.flows.ui.pass_report import PassReport
from nightcrawl.storage.delivery import deliver
from nightcrawl.storage.locks import lock
from nightcrawl.tasks.watches.passes.preview import Preview, preview
from nightcrawl.tasks.watches.passes.watch_pass import WatchPass, WatchReport, WatchState


def monitor_pass(
    settings: Settings,
    stop: threading.Event,
    workers: Workers,
    *,
    names: Sequence[str] = (),
    clock_offset: timedelta = timedelta(0),
    listener: Listener = lambda _: None,
) -> PassReport:
    """Within a flow: one pass of the named watches, or of all."""
    watches = settings.watches_named(names)
    crawl = partial(carry_out, stop=stop, workers=workers, listener=listener)
    fetcher = Fetcher(settings, stop, workers, crawl, clock_offset)
    store, started_at, began = fetcher.store, fetcher.clock.now(), time.monotonic()
    busy = "another pass is at work on it"
    reports = {watch.name: WatchReport(watch.name, WatchState.BUSY, busy) for watch in watches}
    with ExitStack() as locks:
        # Two passes that began from the same items would both report each change.
        free = [w for w in watches if locks.enter_context(lock(store.files, f"watch {w.name}"))]
        with store.connect(public=False) as con:
            passes = [WatchPass(con, w, fetcher.parser, fetcher.clock).run() for w in free]
        for report, rows in fetcher.serve(passes):
            deliver(store, rows)
            reports[report.watch] = report
    alerts = AlertReport()
    if free:
        alerts = raise_alerts(settings, since=started_at, clock_offset=clock_offset)
    unsent = stream(settings) if free and not stop.is_set() else None
    done = tuple(reports.values()), alerts, fetcher.requests, time.monotonic() - began
    return PassReport(*done, stop.is_set(), unsent)


def run_monitor(
    settings: Settings,
    workers: Workers,
    names: Sequence[str] = (),
    clock_offset: timedelta = timedelta(0),
    listener: Listener = lambda _: None,
) -> PassReport:
    """Run a pass as a flow of its own."""
    reports = []

    @flow(name="monitor", persist_result=False, **hooks(settings.store))
    def run(names: Sequence[str]) -> State[None]:
        with stop_on_request() as stop:
            report = monitor_pass(
                settings, stop, workers, names=names, clock_offset=clock_offset, listener=listener
            )
            reports.append(report)
            return conclude(report.ending, settings.store)

    with suppress(Withdrawn):
        state = run(list(names), return_state=True)
        if not reports:
            raise_failure(state)
    return reports[0]


def dry_run(settings: Settings, workers: Workers, names: Sequence[str] = ()) -> list[Preview]:
    """Read one listing page and one item of each watch, into a store that is then thrown away."""
    watches = settings.watches_named(names)
    previews: list[Preview] = []

    @flow(name="monitor dry run", persist_result=False)
    def run() -> None:
        with tempfile.TemporaryDirectory(prefix="nightcrawl-") as store, stop_on_signals() as stop:
            temporary = settings.model_copy(update={"store": store, "extract": False})
            crawl = partial(carry_out, stop=stop, workers=workers, listener=lambda _: None)
            fetcher = Fetcher(temporary, stop, workers, crawl)
            previews.extend(fetcher.serve(preview(watch, fetcher.parser) for watch in watches))

    run()
    return sorted(previews, key=lambda one: watches.index(one.watch))
