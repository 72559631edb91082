"""nightcrawl search"""

import argparse
import json
import os
import sys
from typing import Any

from nightcrawl import Hit, Hits, InputError, search
from nightcrawl.cli import AT_HELP, existing_store
from nightcrawl.explore.output.terminal import counted, plain

_NOTICEABLE = 500  # pages
_AS_GIVEN = ("store", "config", "site", "tag", "like", "language", "since", "until", "at")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="WORDS", help='any text; "quotes" make a phrase')
    add("--like", metavar="URL", action="append", default=[], help="favour pages like this one")
    add("--site", action="append", default=[], help="a host with its subdomains, or a URL prefix")
    add("--tag", action="append", default=[], help="the sites that have this tag")
    add("--language", action="append", default=[], metavar="CODE", help="such as en")
    add("--since", metavar="WHEN", help="published then or later; without a date, first seen")
    add("--until", metavar="WHEN", help="published then or earlier")
    add("--at", metavar="WHEN", help=AT_HELP)
    add("--rebuild", action="store_true", help="build the index afresh from the store")
    add_options(parser)


def run(args: argparse.Namespace) -> None:
    if not (args.words or args.like or args.rebuild):
        raise InputError("Give some words to search for, or a page with --like URL.")
    if args.rebuild:
        from nightcrawl.fulltext.index import current_searcher
        from nightcrawl.storage.search import discard_index

        discard_index(store := existing_store(args))
        pages = current_searcher(store, announce).num_docs - 1  # one document is the index's marker
        if not (args.words or args.like):
            print(f"Indexed {counted(pages, 'page')}.", file=sys.stderr)
            return
    given = {name: getattr(args, name) for name in _AS_GIVEN}
    hits = search(" ".join(args.words), limit=args.limit, on_indexing=announce, **given)
    if hits.relaxed:
        print("No page has all of these words. These have some.", file=sys.stderr)
    if args.json:
        print_json([hit._asdict() for hit in hits])
    else:
        _print_text(hits)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--limit", type=_positive, default=10, metavar="N", help="pages to list (default: 10)")
    add("--json", action="store_true", help="print an array of objects")


def announce(pages: int) -> None:
    if pages >= _NOTICEABLE:
        print(f"Indexing {counted(pages, 'page')}…", file=sys.stderr)


def print_json(rows: list[dict[str, Any]]) -> None:
    # Escapes keep the JSON valid in any locale, and its control characters off a terminal.
    text = json.dumps(rows, indent=2, ensure_ascii=False)
    readable = text.replace("\n", "").isprintable() and sys.stdout.encoding.lower() == "utf-8"
    print(text if readable else json.dumps(rows, indent=2))


def title_line(title: str) -> str:
    return plain(" ".join(title.split())[:200]) or "(no title)"


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"give a whole number from 1 up, not {text!r}")
    return int(text)


def _print_text(hits: Hits) -> None:
    for rank, hit in enumerate(hits, 1):
        print(f"{rank:>2}. {title_line(hit.title)}\n    {plain(hit.url)}\n    {_marked(hit)}\n")
    sys.stdout.flush()
    found = f"{len(hits):,} of {counted(hits.total, 'page')}."
    print(found if hits else "No page matches.", file=sys.stderr)


def _marked(hit: Hit) -> str:
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return plain(hit.snippet)
    text, line, done = hit.snippet, "", 0
    for start, end in hit.highlights:
        line += f"{plain(text[done:start])}\x1b[1;33m{plain(text[start:end])}\x1b[0m"
        done = end
    return line + plain(text[done:])
