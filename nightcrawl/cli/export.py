"""nightcrawl export"""

import argparse
import sys
from pathlib import Path

from nightcrawl.cli import AT_HELP, existing_store
from nightcrawl.explore.output.terminal import counted, plain, size
from nightcrawl.storage.errors import InputError

_ARCHIVES = ("cdxj", "wacz", "warc")
_FORMATS = ("jsonl", "json", "parquet", "csv", *_ARCHIVES)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--format", choices=_FORMATS, help="default: by the output's name, or jsonl")
    add("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    add("--site", action="append", default=[], help="a host with its subdomains, or a URL prefix")
    add("--tag", action="append", default=[], help="the sites that have this tag")
    add(
        "--since",
        metavar="CURSOR|DATE",
        help="documents: upserts and deletes since then; archives: captures from this date on",
    )
    add("--at", metavar="WHEN", help=AT_HELP)
    add("--until", metavar="DATE", help="archives: captures up to this date")
    add("--save-cursor", type=Path, metavar="FILE", help="documents: for a later --since FILE")
    add("--columns", metavar="A,B", help="documents: only these, after page_id; chunks: these too")
    add("--content-only", action="store_true", help="with --since: a revisit alone is no change")
    add("--chunks", action="store_true", help="split documents along their structure")
    add("--chunk-size", type=int, metavar="CHARS", help="the longest chunk (default: 2000)")


def run(args: argparse.Namespace) -> None:
    from nightcrawl.explore import export
    from nightcrawl.explore.address import select
    from nightcrawl.explore.when import parse_time, retained
    from nightcrawl.storage.export.shape import Shape

    output = None if args.output == Path("-") else args.output
    format = args.format or _format_of(output)
    store = existing_store(args)
    selection = select(args.site, args.tag)
    if format in _ARCHIVES:
        if args.save_cursor or args.columns:
            raise InputError(f"--save-cursor and --columns are for documents, not for {format}.")
        if args.chunks or args.chunk_size or args.content_only:
            raise InputError(f"--chunks and --content-only are for documents, not for {format}.")
        if args.until is not None and args.at is not None:
            raise InputError(f"For {format}, --at and --until mean the same. Give one of them.")
        until = retained(store, args.at) if args.until is None else parse_time(args.until)
        count = export.archive(store, selection, format, output, since=args.since, until=until)
        what = counted(count, "capture")
    else:
        if args.until:
            raise InputError("--until is for archives. For documents as of a date, give --at.")
        columns = tuple((args.columns or "").replace(",", " ").split())
        shape = Shape(columns, args.chunks, args.chunk_size, args.content_only)
        given = {"since": args.since, "save_cursor": args.save_cursor}
        at = retained(store, args.at)
        count = export.documents(store, selection, shape, format, output, at=at, **given)
        what = counted(count, "change" if args.since else "chunk" if args.chunks else "document")
    is_file = output and output.is_file()
    where = f" to {plain(output)} ({size(output.stat().st_size)})" if output and is_file else ""
    print(f"Exported {what}{where}.", file=sys.stderr)


def _format_of(output: Path | None) -> str:
    if output and output.name.lower().endswith(".warc.gz"):
        return "warc"
    suffix = output.suffix.lower().removeprefix(".") if output else "jsonl"
    if suffix == "warc":
        raise InputError(f"A WARC is written with gzip. Name it {output}.gz.")
    if suffix not in _FORMATS:
        raise InputError(
            f"The name {output} does not tell its format. Add --format {'|'.join(_FORMATS)}."
        )
    return suffix
