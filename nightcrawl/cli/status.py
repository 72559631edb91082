"""nightcrawl status"""

import argparse
import json
from dataclasses import asdict
from datetime import UTC, datetime

from nightcrawl.cli import existing_store


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print it as JSON")


def run(args: argparse.Namespace) -> None:
    from nightcrawl.explore.queries import open_for_reading
    from nightcrawl.explore.status import VIEWS, read_status
    from nightcrawl.explore.status_text import describe

    store = existing_store(args)
    with open_for_reading(store, VIEWS) as con:
        status = read_status(store, con, datetime.now(UTC))
    if args.json:
        print(json.dumps(asdict(status), indent=2, default=datetime.isoformat))
    else:
        print(describe(status))
