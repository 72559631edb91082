"""nightcrawl serve"""

import argparse
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from nightcrawl.explore.output.terminal import duration, fields
from nightcrawl.flows.runtime.listening import local_url
from nightcrawl.flows.settings.sources import PREFIX, config_path, load_settings

if TYPE_CHECKING:
    from nightcrawl.flows.runtime.service.plan import Deployment


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--host",
        metavar="ADDRESS",
        help="default: 127.0.0.1; any but loopback needs PREFECT_SERVER_API_AUTH_STRING",
    )
    parser.add_argument("--port", type=int, help="default: 4200; 0 picks a free one")


def run(args: argparse.Namespace) -> None:
    from nightcrawl.flows.runtime.embedded import NO_ANALYTICS
    from nightcrawl.flows.runtime.signals import stop_on_signals

    settings = load_settings({"store": args.store}, args.config)
    config = config_path(args.config)
    # Runs read their settings afresh, so they are told only where to look.
    named = {"STORE": args.store, "CONFIG": config}
    variables = {PREFIX + name: str(value) for name, value in named.items() if value}
    os.environ.update(NO_ANALYTICS)
    from nightcrawl.browse.server import browsing
    from nightcrawl.flows.runtime.service.plan import deployments
    from nightcrawl.flows.runtime.service.serve import Ready, Service, serve
    from nightcrawl.storage.store import Store

    @contextmanager
    def browse(listener: socket.socket, password: str | None) -> Iterator[dict[str, str]]:
        with browsing(Store(settings.store), args.config, listener, password):
            yield {} if settings.browse_url else {f"{PREFIX}BROWSE_URL": local_url(listener)}

    def announce(ready: Ready) -> None:
        plans = deployments(settings)
        rows = [(one.name, _when(one, one.name in ready.switched_off)) for one in plans]
        rows += [("config", str(config or "none; `nightcrawl init URL` writes one"))]
        rows += [("store", settings.store), ("browse it", ready.browse_url)]
        print(f"Prefect UI: {ready.prefect_url}\n{fields(rows)}\nCtrl-C stops it.", flush=True)

    folder = config.parent if config else Path.cwd()
    service = Service(folder, args.host, args.port, variables, browse)
    with stop_on_signals() as stop:
        serve(service, stop, announce)


def _when(plan: "Deployment", is_off: bool) -> str:
    from cronsim import CronSim

    if is_off and (plan.cron or plan.interval):
        return "Not scheduled: it is switched off in the UI, under Deployments"
    if plan.cron:
        schedule = CronSim(plan.cron, datetime.now(ZoneInfo(plan.timezone or "UTC")))
        return f"{schedule.explain()} ({plan.timezone}); next on {next(schedule):%a %d %b}"
    if plan.interval:
        return f"Every {duration(plan.interval.total_seconds()).removesuffix(' 0 s')}"
    return "On request: Deployments, then Run"
