"""nightcrawl import"""

import argparse

from nightcrawl.api import running
from nightcrawl.explore.output.terminal import complain


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="WARC, gzipped WARC or WACZ, in any order")
    add("--workers", metavar="N", help="processes for copying, and as many for extraction")
    add("--max-memory", metavar="SIZE", help="for all of its processes together, such as 4GB")
    add("--json", action="store_true", help="print the summary as JSON")


def run(args: argparse.Namespace) -> None:
    from nightcrawl.explore.output.imports import describe, progress_bar

    given = {"workers": args.workers, "max_memory": args.max_memory}
    request = running.import_request(args.files, running.load(given, args.store, args.config))
    with progress_bar() as show:
        summary = running.run(request, show)
    for problem in summary.unread_records:
        complain(f"{problem}.")
    print(summary.model_dump_json(indent=2) if args.json else describe(summary))
    running.checked(summary)
