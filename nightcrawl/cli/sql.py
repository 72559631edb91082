"""nightcrawl sql"""

import argparse
import re
import sys
from pathlib import Path

from nightcrawl.cli import AT_HELP, existing_store
from nightcrawl.explore.output.terminal import counted, plain
from nightcrawl.storage.errors import InputError

_ENDINGS = {
    ".txt": "table",
    ".csv": "csv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}
# Only a query about the views themselves can see their comments, which are slow to add.
_INTROSPECTION = re.compile(r"duckdb_|information_schema|pg_|describe|show|export", re.IGNORECASE)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("query", nargs="?", metavar="QUERY", help="without one: a prompt, or standard input")
    add("--at", metavar="WHEN", help=AT_HELP)
    formats = list(dict.fromkeys(_ENDINGS.values()))
    add("--format", choices=formats, help="default: by the ending of --output, else table")
    add("--output", metavar="FILE", type=Path, help="write here, not to standard output")


def run(args: argparse.Namespace) -> None:
    from nightcrawl.explore.queries import open_for_reading
    from nightcrawl.explore.statements import execute
    from nightcrawl.explore.when import retained
    from nightcrawl.storage import catalog

    output = None if str(args.output) == "-" else args.output
    format, store = args.format or _format_of(output), existing_store(args)
    query, at = args.query, retained(store, args.at)
    if query is None and sys.stdin.isatty():
        from nightcrawl.explore.prompt import Prompt

        if output:
            raise InputError('--output needs a query, as in `nightcrawl sql "FROM pages"`.')
        Prompt(store, format, at).run()
        return
    if query in (None, "-"):
        query = _piped()
    connect = catalog.connect if _INTROSPECTION.search(query) else open_for_reading
    with connect(store, at=at) as con:
        count = execute(con, query, format, output)
    if output:
        print(f"Wrote {counted(count or 0, 'row')} to {plain(output)}.", file=sys.stderr)


def _format_of(output: Path | None) -> str:
    if output is None:
        return "table"
    if format := _ENDINGS.get(output.suffix.lower()):
        return format
    raise InputError(
        f"The name {output.name} does not tell its format. "
        f"End it with one of {', '.join(_ENDINGS)}, or give --format."
    )


def _piped() -> str:
    data = sys.stdin.buffer.read()
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("The query on standard input is not UTF-8. Save it as UTF-8.") from None
