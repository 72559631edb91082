"""nightcrawl diff"""

import argparse
import os
import sys

from nightcrawl.cli import existing_store
from nightcrawl.explore.output.terminal import moment, plain
from nightcrawl.storage.errors import InputError

_CONTEXT = 80  # characters


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("url", metavar="URL")
    add("--from", dest="start", metavar="DATE", help="default: the version before the later one")
    add("--to", dest="end", metavar="DATE", help="default: the latest version")
    add("--full", action="store_true", help="print the unchanged text too")


def run(args: argparse.Namespace) -> None:
    from nightcrawl.explore import differences, history
    from nightcrawl.explore.address import locate
    from nightcrawl.explore.queries import open_for_reading
    from nightcrawl.explore.words import abridged, marked

    start, end = history.parse_time(args.start), history.parse_time(args.end)
    if args.start and start > end:
        raise InputError("--from is later than --to. Swap them.")
    with open_for_reading(existing_store(args), ()) as con:
        url = history.follow(con, locate(con, args.url), end)["url"]
        edits = history.edits(history.changes(con, url, end))
        earlier = [edit for edit in edits if edit["seen_at"] <= start] if args.start else edits[:-1]
        before, after = (earlier or edits[:1])[-1], edits[-1]
        if before is after:
            print(f"{plain(url)} has not changed since {moment(after['seen_at'])}.")
            return
        old, new = history.version(con, before), history.version(con, after)
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    facts, body = differences.in_facts(old, new), differences.in_body(old, new)
    lines = [f"{label}: {marked(pieces, colour=colour)}" for label, pieces in facts]
    passages = [body] if args.full else abridged(body, _CONTEXT)
    lines += [marked(passage, colour=colour) for passage in passages]
    print(f"{plain(url)}\n[-{moment(before['seen_at'])}-] {{+{moment(after['seen_at'])}+}}\n")
    print("\n\n".join(lines) or "The two versions have the same words.")
