"""nightcrawl why"""

import argparse

from nightcrawl.api.reading import open_corpus


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL")
    parser.add_argument("--all", action="store_true", help="list every step, link and request")


def run(args: argparse.Namespace) -> None:
    with open_corpus(args.store, args.config) as corpus:
        print(corpus.why(args.url, whole=args.all))
