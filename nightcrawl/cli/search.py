"""nightcrawl search"""

import argparse
import json
import os
import sys
from typing import TYPE_CHECKING, Any

from nightcrawl.cli import existing_store
from nightcrawl.explore.output.terminal import counted, plain
from nightcrawl.storage.errors import InputError

if TYPE_CHECKING:
    from nightcrawl.search.find import Page, Results
    from nightcrawl.search.snippets import Snippet

_NOTICEABLE = 500  # pages


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="WORDS", help='any text; "quotes" make a phrase')
    add("--like", metavar="URL", action="append", default=[], help="favour pages like this one")
    add("--rebuild", action="store_true", help="build the index afresh from the store")
    add_options(parser)


def run(args: argparse.Namespace) -> None:
    from nightcrawl.search import find
    from nightcrawl.search.index import current_searcher
    from nightcrawl.storage.search import discard_index

    if not (args.words or args.like or args.rebuild):
        raise InputError("Give some words to search for, or a page with --like URL.")
    store = existing_store(args)
    like = [find.example(store, url).page for url in args.like]
    if args.rebuild:
        discard_index(store)
    searcher = current_searcher(store, announce)
    if not (args.words or like):
        print(f"Indexed {counted(searcher.num_docs - 1, 'page')}.", file=sys.stderr)  # and a marker
        return
    results = find.search(searcher, " ".join(args.words), args.limit, like)
    if results.relaxed:
        print("No page has all of these words. These have some.", file=sys.stderr)
    if args.json:
        print_json([_as_object(*hit) for hit in results.hits])
    else:
        _print_text(results)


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


def title_line(page: "Page") -> str:
    return plain(" ".join(page.title.split())[:200]) or "(no title)"


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"give a whole number from 1 up, not {text!r}")
    return int(text)


def _as_object(score: float, page: "Page", snippet: "Snippet") -> dict[str, Any]:
    return {
        "url": page.url,
        "title": page.title,
        "score": round(score, 4),
        "snippet": snippet.text,
        "highlights": snippet.highlights,
        "page_id": page.page_id,
    }


def _print_text(results: "Results") -> None:
    for rank, (_, page, snippet) in enumerate(results.hits, 1):
        print(f"{rank:>2}. {title_line(page)}\n    {plain(page.url)}\n    {_marked(snippet)}\n")
    sys.stdout.flush()
    found = f"{len(results.hits):,} of {counted(results.total, 'page')}."
    print(found if results.hits else "No page matches.", file=sys.stderr)


def _marked(snippet: "Snippet") -> str:
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return plain(snippet.text)
    text, line, done = snippet.text, "", 0
    for start, end in snippet.highlights:
        line += f"{plain(text[done:start])}\x1b[1;33m{plain(text[start:end])}\x1b[0m"
        done = end
    return line + plain(text[done:])
