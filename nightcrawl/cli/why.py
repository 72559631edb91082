"""nightcrawl why"""

import argparse
from datetime import UTC, datetime

from nightcrawl.cli import existing_store


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL")
    parser.add_argument("--all", action="store_true", help="list every step, link and request")


def run(args: argparse.Namespace) -> None:
    from nightcrawl.explore.address import locate
    from nightcrawl.explore.queries import open_for_reading
    from nightcrawl.explore.why import explain_url

    store = existing_store(args)
    with open_for_reading(store, ("runs", "seeds")) as con:
        url = locate(con, args.url)
        print(explain_url(store, con, url, datetime.now(UTC), config=args.config, whole=args.all))
