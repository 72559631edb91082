"""nightcrawl diff"""

import argparse
import json
import os
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING

from nightcrawl.cli import existing_store
from nightcrawl.explore.output.terminal import counted, list_counts, moment, plain
from nightcrawl.storage.errors import InputError

if TYPE_CHECKING:
    from nightcrawl.explore.corpus_diff import PageDifference
    from nightcrawl.explore.words import Piece

_CONTEXT = 80  # characters


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("url", nargs="?", metavar="URL", help="without one: every page that differs")
    add(
        "--from",
        dest="start",
        metavar="WHEN",
        help="a day, a time or a run_id; default for a URL: the version before the later one",
    )
    add("--to", dest="end", metavar="WHEN", help="default: the latest version")
    add("--site", action="append", default=[], help="a host with its subdomains, or a URL prefix")
    add("--tag", action="append", default=[], help="the sites that have this tag")
    add("--full", action="store_true", help="print the unchanged text too")
    add("--json", action="store_true", help="without a URL: one object a line")


def run(args: argparse.Namespace) -> None:
    if args.url is not None:
        if args.site or args.tag or args.json:
            raise InputError("--site, --tag and --json are for every page. Leave out the URL.")
        _one_page(args)
    elif args.start is not None:
        _every_page(args)
    else:
        raise InputError("Give a URL, or --from WHEN for every page that differs since then.")


def _one_page(args: argparse.Namespace) -> None:
    from nightcrawl.explore import differences, history, when
    from nightcrawl.explore.address import locate
    from nightcrawl.explore.queries import open_for_reading

    with open_for_reading(existing_store(args), ()) as con:
        start, end = when.period(con, args.start, args.end)
        url = history.follow(con, locate(con, args.url), end)["url"]
        edits = history.edits(history.changes(con, url, end))
        earlier = [edit for edit in edits if edit["seen_at"] <= start] if args.start else edits[:-1]
        before, after = (earlier or edits[:1])[-1], edits[-1]
        if before is after:
            print(f"{plain(url)} has not changed since {moment(after['seen_at'])}.")
            return
        old, new = history.version(con, before), history.version(con, after)
    facts, body = differences.in_facts(old, new), differences.in_body(old, new)
    print(f"{plain(url)}\n{_dates(before['seen_at'], after['seen_at'])}\n")
    print(_words(facts, body, full=args.full) or "The two versions have the same words.")


def _every_page(args: argparse.Namespace) -> None:
    from nightcrawl.explore.corpus_diff import differing_pages
    from nightcrawl.explore.export import select

    counts = Counter(new=0, changed=0, gone=0)
    selection = select(args.site, args.tag)
    for page in differing_pages(existing_store(args), args.start, args.end, selection):
        counts[page.kind] += 1
        print(_as_json(page, full=args.full) if args.json else _as_text(page, full=args.full))
    sys.stdout.flush()
    total = counts.total()
    said = f"{counted(total, 'page')} differ{'s' * (total == 1)}: {list_counts(counts)}."
    print(said if total else "No page differs.", file=sys.stderr)


def _as_text(page: "PageDifference", *, full: bool) -> str:
    from nightcrawl.explore.words import Piece, opening

    heading = f"{page.kind} {plain(page.url)}"
    if page.before and page.after:
        heading += f"\n{_dates(page.before.since, page.after.since)}"
        words = _words(page.facts, page.body, full=full)
    else:
        if page.moved_to:
            heading += f" (moved to {plain(page.moved_to)})"
        elif page.reason not in (None, "gone"):
            heading += f" ({page.reason})"
        [whole], version = page.body, page.before or page.after
        title = version and version.title
        facts = [("Title", [Piece(whole.kind, title)])] if title else []
        words = _words(facts, [whole if full else opening(whole, 2 * _CONTEXT)], full=True)
    # Indented, so that no crawled line can pass for a page's heading.
    lines = (f"    {line}" if line else "" for line in words.splitlines())
    return "\n".join([heading, *lines, ""])


def _as_json(page: "PageDifference", *, full: bool) -> str:
    from nightcrawl.explore.words import abridged

    def listed(pieces: Sequence["Piece"]) -> list[dict[str, str]]:
        return [{"kind": piece.kind, "text": piece.text} for piece in pieces]

    row = {
        "kind": page.kind,
        "url": page.url,
        "before": page.before and asdict(page.before),
        "after": page.after and asdict(page.after),
        "reason": page.reason,
        "moved_to": page.moved_to,
        "facts": {label: listed(pieces) for label, pieces in page.facts},
        "passages": list(map(listed, [page.body] if full else abridged(page.body, _CONTEXT))),
    }
    return json.dumps(row, default=datetime.isoformat)  # ASCII, so safe for a terminal


def _dates(before: datetime | None, after: datetime | None) -> str:
    old, new = (moment(time) if time else "before retention" for time in (before, after))
    return f"[-{old}-] {{+{new}+}}"


def _words(facts: Sequence[tuple[str, list["Piece"]]], body: list["Piece"], *, full: bool) -> str:
    from nightcrawl.explore.words import abridged, marked

    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    lines = [f"{label}: {marked(pieces, colour=colour)}" for label, pieces in facts]
    passages = [body] if full else abridged(body, _CONTEXT)
    return "\n\n".join(lines + [marked(passage, colour=colour) for passage in passages])
