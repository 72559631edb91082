"""nightcrawl show"""

import argparse
import json
import sys
from typing import TYPE_CHECKING

from nightcrawl import InputError, NightcrawlError
from nightcrawl.api.reading import open_corpus
from nightcrawl.cli import AT_HELP
from nightcrawl.explore.output.terminal import fields, moment, plain, size

if TYPE_CHECKING:
    from nightcrawl.tasks.web.http.replay import Replayed


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL")
    parser.add_argument("--at", metavar="WHEN", help=AT_HELP)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--markdown", action="store_true", help="with headings, lists, code and tables")
    add("--raw", action="store_true", help="the archived body, decompressed; exact when piped")
    add("--headers", action="store_true", help="the archived status line and headers")
    add("--select", metavar="SELECTOR", help="what a field's or a watch's selector finds in it")


def run(args: argparse.Namespace) -> None:
    with open_corpus(args.store, args.config) as corpus:
        if args.raw or args.headers:
            _print_raw(corpus.response(args.url, args.at), head=args.headers)
            return
        if args.select is not None:
            _print_matches(corpus.response(args.url, args.at), args.select)
            return
        page = corpus.show(args.url, args.at)
    about = [
        ("url", page.url),
        ("text of", moment(page.seen_at)),
        ("last visit", moment(page.fetched_at)),
        ("gone since", page.gone_since and moment(page.gone_since)),
    ]
    # On standard error, so that what is piped is the page alone.
    print(fields(about), end="\n\n", file=sys.stderr, flush=True)
    title, text = page.title, page.markdown if args.markdown else page.text
    titled = text.lstrip("# ").startswith(title)
    print(plain(text if titled else f"{'# ' if args.markdown else ''}{title}\n\n{text}"))


def _print_matches(response: "Replayed", written: str) -> None:
    """Print each match on its own line. A custom field would take the first."""
    from nightcrawl.tasks.web.charset import decode
    from nightcrawl.tasks.web.selector import root_of, selector

    try:
        chosen = selector(written)
    except ValueError as error:
        raise InputError(f"{error}.") from None
    root = root_of(decode(response.body, response.headers.get("content-type"))[0])
    values = list(chosen.values(root))
    if not values:
        raise NightcrawlError(f"{written} finds no value there. --raw shows the page's markup.")
    for value in values:
        print(plain(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)))


def _print_raw(response: "Replayed", *, head: bool) -> None:
    from nightcrawl.tasks.web.charset import decode

    data = response.head if head else response.body
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(data)
        return
    text = decode(data, None if head else response.headers.get("content-type"))[0]
    if "\0" in text or data.startswith(b"%PDF"):
        print(f"This is {size(len(data))} of binary data. Redirect it to a file with > FILE.")
    else:
        print(plain(text.replace("\r\n", "\n").rstrip("\n")))
