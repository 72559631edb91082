"""nightcrawl similar"""

import argparse
import sys

from nightcrawl.cli import existing_store
from nightcrawl.cli.search import add_options, announce, print_json, title_line
from nightcrawl.explore.output.terminal import plain


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL", help="a page in the store")
    add_options(parser)


def run(args: argparse.Namespace) -> None:
    from nightcrawl.fulltext import find
    from nightcrawl.fulltext.index import current_searcher

    store = existing_store(args)
    example = find.example(store, args.url, copies=args.limit)
    nearest = find.similar(current_searcher(store, announce), example, args.limit)
    if args.json:
        print_json(
            [
                {
                    "url": page.url,
                    "title": page.title,
                    "similarity": round(similarity, 4),
                    "duplicate_of": page.duplicate_of,
                    "page_id": page.page_id,
                }
                for similarity, page in nearest
            ]
        )
        return
    for similarity, page in nearest:
        note = "  (near-duplicate)" if page.duplicate_of else ""
        print(f"{similarity:.2f}  {title_line(page.title)}{note}\n      {plain(page.url)}")
    if not nearest:
        print("No other page shares its words.", file=sys.stderr)
