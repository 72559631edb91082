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
    from nightcrawl.explore import history
    from nightcrawl.explore.address import locate
    from nightcrawl.explore.ask import reading
    from nightcrawl.explore.words import abridged, compare, marked

    start, end = history.parse_time(args.start), history.parse_time(args.end)
    if args.start and start > end:
        raise InputError("--from is later than --to. Swap them.")
    with reading(existing_store(args), ()) as con:
        url = history.follow(con, locate(con, args.url), end)["url"]
        edits = history.edits(history.changes(con, url, end))
        earlier = [edit for edit in edits if edit["seen_at"] <= start] if args.start else edits[:-1]
        before, after = (earlier or edits[:1])[-1], edits[-1]
        if before is after:
            print(f"{plain(url)} has not changed since {moment(after['seen_at'])}.")
            return
        old, new = history.version(con, before), history.version(con, after)
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    pieces = compare(old.text, new.text)
    passages = [pieces] if args.full else abridged(pieces, _CONTEXT)
    lines = [marked(passage, colour=colour) for passage in passages]
    if old.title != new.title:
        lines.insert(0, f"Title: {marked(compare(old.title, new.title), colour=colour)}")
    print(f"{plain(url)}\n[-{moment(old.seen_at)}-] {{+{moment(new.seen_at)}+}}\n")
    print("\n\n".join(lines) or "The two versions have the same words.")
