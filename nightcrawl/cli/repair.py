"""nightcrawl repair"""

import argparse
import json
from collections import defaultdict
from dataclasses import asdict
from typing import TYPE_CHECKING

from nightcrawl.explore.output.terminal import counted, fields, list_counts, plain
from nightcrawl.flows.settings.sources import load_settings

if TYPE_CHECKING:
    from nightcrawl.tasks.maintenance.repair.plan import Repair


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="do it; without, show the plan")
    parser.add_argument("--json", action="store_true", help="print the plan or result as JSON")


def run(args: argparse.Namespace) -> int:
    from nightcrawl.flows.runtime.workers import Workers
    from nightcrawl.fulltext.index import current_searcher
    from nightcrawl.storage import search
    from nightcrawl.storage.store import Store
    from nightcrawl.tasks.clock import Clock
    from nightcrawl.tasks.maintenance.repair.plan import plan
    from nightcrawl.tasks.maintenance.repair.repair import repair

    settings = load_settings({"store": args.store}, args.config)
    store = Store(settings.store)
    if args.yes:
        with Workers() as workers:
            done = repair(store, settings, workers.parsers, Clock().now(), settings.memory)
        if any(step.place == search.NAME for step in done.steps):
            current_searcher(store)
    else:
        done = plan(store)
    if args.json:
        print(json.dumps(asdict(done), indent=2))
    elif not done.steps:
        print("No damage, so there is nothing to repair.")
    else:
        _print_steps(done)
        if done.run_id:
            _print_result(done, store.location)
        else:
            print("Nothing was changed. `nightcrawl repair --yes` carries this out.")
    return 1 if done.remaining else 0


def _print_steps(done: "Repair") -> None:
    alike = defaultdict(list)
    for step in done.steps:
        alike[step.action, step.loss].append(f"DAMAGED  {step.place} {step.problem}")
    for (action, loss), findings in alike.items():
        print(*map(plain, findings), f"Repair: {action}.", sep="\n")
        print(f"Cannot be brought back: {loss}.\n" if loss else "")


def _print_result(done: "Repair", location: str) -> None:
    from nightcrawl.storage.own_files import SET_ASIDE

    def amount(name: str, noun: str, more: str = "") -> str | None:
        return counted(done.counts[name], noun) + more if name in done.counts else None

    rebuilt = {name[8:]: n for name, n in done.counts.items() if name.startswith("rebuilt:")}
    rows = [
        ("Rows rebuilt", list_counts(rebuilt)),
        ("Lost", amount("captures_lost", "capture")),
        ("Without text", amount("pages_lost", "page")),
        ("Due again", amount("to_fetch_again", "URL", ", for the next crawl to fetch whole")),
        ("Set aside", amount("set_aside", "file", f", in {location}/{SET_ASIDE}")),
    ]
    print(*filter(None, [fields(row for row in rows if row[1])]), sep="\n")
    for damage in done.remaining:
        print(plain(f"STILL DAMAGED  {damage.place} {damage.problem}"))
    print("Restore those from a backup." if done.remaining else "Repaired: the store verifies.")
