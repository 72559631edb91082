"""nightcrawl report"""

import argparse
import sys
from datetime import UTC, datetime
from pathlib import Path

from nightcrawl.cli import existing_store
from nightcrawl.explore.output.terminal import plain


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--output",
        metavar="FILE",
        type=Path,
        default=Path("report.html"),
        help="default: ./report.html; - is standard output",
    )


def run(args: argparse.Namespace) -> None:
    from nightcrawl.explore.output.atomic import replacing
    from nightcrawl.explore.queries import open_for_reading
    from nightcrawl.report.page import render

    store = existing_store(args)
    with open_for_reading(store) as con:
        page = render(store, con, datetime.now(UTC)).encode()
    if str(args.output) == "-":
        sys.stdout.buffer.write(page)
        return
    with replacing(args.output) as temporary:
        temporary.write_bytes(page)
    print(f"Wrote {plain(args.output)}. Open {args.output.expanduser().absolute().as_uri()}")
