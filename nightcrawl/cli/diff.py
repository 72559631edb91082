"""nightcrawl diff"""

import argparse
import json
import os
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING

from nightcrawl.api.reading import open_corpus
from nightcrawl.explore.output.terminal import counted, list_counts, moment, plain
from nightcrawl.storage.errors import InputError

if TYPE_CHECKING:
    from nightcrawl.explore.corpus_diff import PageDifference
    from nightcrawl.explore.words import Piece


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("url", nargs="?", metavar="URL", help="without one: every page that differs")
    add(
        "--from",
        dest="start",
        metavar="WHEN",
        help="a day, a time or a run_id; default for a URL: the version before the later one",
    )
    add("--to", dest="end", metavar="WHEN", help="default: the latest version")
    add("--site", action="append", default=[], help="a host with its subdomains, or a URL prefix")
    add("--tag", action="append", default=[], help="the sites that have this tag")
    add("--full", action="store_true", help="print the unchanged text too")
    add("--json", action="store_true", help="without a URL: one object a line")


def run(args: argparse.Namespace) -> None:
    if args.url is not None:
        if args.site or args.tag or args.json:
            raise InputError("--site, --tag and --json are for every page. Leave out the URL.")
        _one_page(args)
    elif args.start is not None:
        _every_page(args)
    else:
        raise InputError("Give a URL, or --from WHEN for every page that differs since then.")


def _one_page(args: argparse.Namespace) -> None:
    with open_corpus(args.store, args.config) as corpus:
        page = corpus.difference(args.url, args.start, args.end)
    if page.after and page.before == page.after:
        print(f"{plain(page.url)} has not changed since {moment(page.after.since)}.")
        return
    print(f"{plain(page.url)}\n{_dates(page)}\n")
    print(_words(page, full=args.full) or "The two versions have the same words.")


def _every_page(args: argparse.Namespace) -> None:
    from nightcrawl.api.corpus import Filters

    counts = Counter(new=0, changed=0, gone=0)
    filters = Filters(site=args.site, tag=args.tag, since=args.start, until=args.end)
    with open_corpus(args.store, args.config) as corpus:
        for page in corpus.differences(filters):
            counts[page.kind] += 1
            print(_as_json(page, full=args.full) if args.json else _as_text(page, full=args.full))
    sys.stdout.flush()
    total = counts.total()
    said = f"{counted(total, 'page')} differ{'s' * (total == 1)}: {list_counts(counts)}."
    print(said if total else "No page differs.", file=sys.stderr)


def _as_text(page: "PageDifference", *, full: bool) -> str:
    heading = f"{page.kind} {plain(page.url)}"
    if page.kind == "changed":
        heading += f"\n{_dates(page)}"
    elif page.moved_to:
        heading += f" (moved to {plain(page.moved_to)})"
    elif page.reason not in (None, "gone"):
        heading += f" ({page.reason})"
    # Indented, so that no crawled line can pass for a page's heading.
    lines = (f"    {line}" if line else "" for line in _words(page, full=full).splitlines())
    return "\n".join([heading, *lines, ""])


def _as_json(page: "PageDifference", *, full: bool) -> str:
    from nightcrawl.explore.corpus_diff import CONTEXT
    from nightcrawl.explore.words import abridged

    def listed(pieces: Sequence["Piece"]) -> list[dict[str, str]]:
        return [{"kind": piece.kind, "text": piece.text} for piece in pieces]

    row = {
        "kind": page.kind,
        "url": page.url,
        "before": page.before and asdict(page.before),
        "after": page.after and asdict(page.after),
        "reason": page.reason,
        "moved_to": page.moved_to,
        "facts": {label: listed(pieces) for label, pieces in page.facts},
        "passages": list(map(listed, [page.body] if full else abridged(page.body, CONTEXT))),
    }
    return json.dumps(row, default=datetime.isoformat)  # ASCII, so safe for a terminal


def _dates(page: "PageDifference") -> str:
    times = (version and version.since for version in (page.before, page.after))
    old, new = (moment(time) if time else "before retention" for time in times)
    return f"[-{old}-] {{+{new}+}}"


def _words(page: "PageDifference", *, full: bool) -> str:
    return page.words(full=full, colour=sys.stdout.isatty() and not os.environ.get("NO_COLOR"))
