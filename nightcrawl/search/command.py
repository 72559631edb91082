"""What `search` and `similar` share on the command line."""

import argparse
import json
import sys
from typing import Any

from nightcrawl.explore.output.terminal import counted

_NOTICEABLE = 500  # pages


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


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"give a whole number from 1 up, not {text!r}")
    return int(text)
