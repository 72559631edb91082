"""nightcrawl search"""

import argparse
import os
import sys
from typing import TYPE_CHECKING

from nightcrawl.cli.common import existing_store
from nightcrawl.explore.output.terminal import counted, plain
from nightcrawl.search.command import add_options, announce, print_json
from nightcrawl.storage.errors import InputError

if TYPE_CHECKING:
    from nightcrawl.search.find import Results
    from nightcrawl.search.snippets import Snippet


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
    (_as_json if args.json else _as_text)(results)


def _as_json(results: "Results") -> None:
    print_json(
        [
            {
                "url": page.url,
                "title": page.title,
                "score": round(score, 4),
                "snippet": snippet.text,
                "highlights": snippet.highlights,
                "page_id": page.page_id,
            }
            for score, page, snippet in results.hits
        ]
    )


def _as_text(results: "Results") -> None:
    for rank, (_, page, snippet) in enumerate(results.hits, 1):
        title = plain(" ".join(page.title.split())[:200]) or "(no title)"
        print(f"{rank:>2}. {title}\n    {plain(page.url)}\n    {_marked(snippet)}\n")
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
