"""nightcrawl monitor"""

import argparse
import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING

from nightcrawl import RunError, monitor
from nightcrawl.api.running import running
from nightcrawl.explore.output.terminal import complain, counted, duration, fields, moment, plain
from nightcrawl.flows.settings.sources import load_settings

if TYPE_CHECKING:
    from nightcrawl.flows.settings.model import Settings
    from nightcrawl.flows.ui.pass_report import PassReport
    from nightcrawl.tasks.watches.passes.preview import Preview

_SETTINGS = ("store", "delay", "timeout", "allow_private", "contact", "workers")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="the watches; without any, all of them")
    add("--dry-run", action="store_true", help="show what one listing page and one item yield")
    add("--delay", metavar="SECONDS", help="between requests to a host (default: 1)")
    add("--timeout", metavar="SECONDS", help="for a whole response (default: 30)")
    add("--allow-private", action="store_const", const=True, help="fetch from private addresses")
    add("--contact", metavar="URL", help="where site owners can reach you; sent in User-Agent")
    add("--workers", metavar="N", help="processes for each of fetching and extraction")
    add("--json", action="store_true", help="print the result as JSON")


def run(args: argparse.Namespace) -> int:
    from nightcrawl.explore.output.progress import live_progress

    given = {name: getattr(args, name) for name in _SETTINGS}
    if args.dry_run:
        problems = _dry_run(load_settings(given, args.config), args)
    else:
        try:
            with live_progress() as show:
                report = monitor(args.names, config=args.config, progress=show, **given)
        except RunError as error:
            report = error.summary
        print(_json(asdict(report)) if args.json else describe(report))
        problems = ["Interrupted."] if report.interrupted else report.problems
    for problem in problems:
        complain(problem)
    return 1 if problems else 0


def _dry_run(settings: "Settings", args: argparse.Namespace) -> list[str]:
    settings.watches_named(args.names)  # check the names before Prefect starts
    with running() as workers:
        from nightcrawl.flows.monitor import dry_run

        previews = dry_run(settings, workers, args.names)
    rows = [asdict(one) | {"watch": one.watch.name} for one in previews]
    print(_json(rows) if args.json else "\n\n".join(map(describe_preview, previews)))
    return [f"The watch {one.watch.name!r}: {one.problem}." for one in previews if one.problem]


def describe(report: "PassReport") -> str:
    from nightcrawl.flows.ui.pass_report import ALERTS_SHOWN, alerts, coverage, events

    lines = []
    for one in report.watches:
        read = (
            f"{counted(one.listing_pages, 'listing page')}, {counted(one.item_pages, 'item page')}"
        )
        read += f" ({one.unread_pages:,} failed)" if one.unread_pages else ""
        update = one.next_update_at and f"around {moment(one.next_update_at)}"
        if update and one.expected_events:
            update += f", with about {counted(round(one.expected_events), 'event')}"
        seconds = one.expected_pass_seconds
        rows = {
            "Problem": one.problem,
            "Items": coverage(one),
            "Read": read if one.listing_pages else None,
            "Events": events(one),
            "Next update": update,
            "Next pass": f"should take {duration(seconds)}" if seconds else None,
        }
        lines += [f"{plain(one.watch)}: {one.state}", fields(rows.items()), ""]
    if told := alerts(report.alerts):
        shown = report.alerts.raised[:ALERTS_SHOWN]
        lines += [f"Alerts: {told}", *(f"  {plain(' | '.join(alert))}" for alert in shown), ""]
    lines += [plain(report.stream_problem), ""] if report.stream_problem else []
    requests = counted(report.requests, "page request")
    return "\n".join([*lines, f"{requests} in {duration(report.seconds)}."])


def describe_preview(preview: "Preview") -> str:
    watch, page, entry = preview.watch, preview.page, preview.entry
    lines = [f"{plain(watch.name)}: {page.url if page else watch.starts[0]}"]
    if page:
        further = preview.further_pages
        rows = {
            "Items on this page": len(page.entries),
            "Advertised": "no total found" if page.total is None else f"{page.total:,}",
            "Further pages": f"{len(further):,}, from {further[0]}" if further else "none found",
        }
        lines.append(fields(rows.items()))
    if entry:
        lines += [f"Its first entry: {plain(entry.url or entry.code)}"]
        lines += [_values(entry.facts, watch.listing_fields)]
    if preview.detailed is not None:
        lines += ["That item's page:", _values(preview.detailed, watch.detail_fields)]
    return "\n".join(lines)


def _values(facts: Mapping[str, str], asked: Mapping[str, str]) -> str:
    unmatched = {
        name: f"(no value from {written})"
        for name, written in asked.items()
        if name not in ("sold_out", "sale_price")  # these show as other values
    }
    shown = {plain(name): value[:200] for name, value in {**unmatched, **facts}.items()}
    return fields(shown.items()) or "  no values"


def _json(value: object) -> str:
    from pydantic import TypeAdapter

    adapter = TypeAdapter(object, config={"ser_json_inf_nan": "constants"})
    return json.dumps(adapter.dump_python(value, mode="json"), indent=2)
