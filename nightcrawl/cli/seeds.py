"""nightcrawl seeds"""

import argparse
import json
from datetime import datetime
from typing import Any, Literal

from nightcrawl.explore.output.terminal import plain, table
from nightcrawl.flows.settings.sources import load_settings
from nightcrawl.storage.errors import InputError

_ACTIONS: dict[str, tuple[Literal["active", "paused", "removed"], str, str]] = {
    "pause": ("paused", "Paused", "Runs that start from now on leave paused seeds out."),
    "resume": ("active", "Resumed", "The next run does what has come due."),
    "remove": ("removed", "Removed", "What was crawled stays; `nightcrawl purge` erases it."),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("action", nargs="?", choices=["list", *_ACTIONS], default="list", help="default: list")
    add("urls", nargs="*", metavar="URL", help="a seed, or a host name for all its seeds")
    add("--json", action="store_true", help="print the list as JSON")


def run(args: argparse.Namespace) -> None:
    from nightcrawl.storage import catalog
    from nightcrawl.storage.store import Store
    from nightcrawl.tasks.clock import Clock
    from nightcrawl.tasks.maintenance.seeds import list_seeds, set_state

    if args.action == "list" and args.urls:
        raise InputError("`nightcrawl seeds list` takes no URL.")
    if args.action != "list" and not args.urls:
        raise InputError(f"Name the seeds to {args.action}. `nightcrawl seeds list` shows them.")
    settings = load_settings({"store": args.store}, args.config)
    store = Store(settings.store)
    if store.manifest().number or not settings.site:  # [[site]] tables need no store yet
        catalog.connect(store).close()
    if args.action == "list":
        seeds = list_seeds(store, settings, Clock().now())
        as_json = json.dumps(seeds, indent=2, default=datetime.isoformat)
        print(as_json if args.json else _as_table(seeds))
        return
    state, done, consequence = _ACTIONS[args.action]
    for url in set_state(store, settings, args.urls, state, Clock().now()):
        print(done, plain(url))
    print(consequence)


def _as_table(seeds: list[dict[str, Any]]) -> str:
    if not seeds:
        return "There are no seeds. `nightcrawl crawl URL` adds one."
    columns = ["url", "state", "source", "pages"]
    rows = [[*(seed[name] for name in columns), ", ".join(seed["tags"] or ())] for seed in seeds]
    return table([*columns, "tags"], rows, widest=2048)
