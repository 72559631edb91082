"""What the demo says. Every finding in it is read back from the store."""

import re
import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from duckdb import DuckDBPyConnection

from nightcrawl.demo.web import DemoWeb
from nightcrawl.explore.events import describe_event
from nightcrawl.explore.output.terminal import counted, fields, size
from nightcrawl.explore.queries import Row, rows
from nightcrawl.explore.words import abridged, compare, marked
from nightcrawl.flows.run.summary import Summary
from nightcrawl.storage.sql import load

Lines = Iterator[tuple[str, str]]

_QUERIES = (
    "SELECT host, language, count(*) AS pages FROM documents GROUP BY ALL ORDER BY ALL",
    "SELECT seen_at, kind, url FROM changes ORDER BY seen_at DESC LIMIT 10",
    "SELECT name, kind, old, new FROM events ORDER BY seen_at",
)
_REFUSED = """
SELECT reason, min(url) AS url, arg_min(detail, url) AS detail
FROM frontier WHERE reason IN ('robots', 'trap') GROUP BY reason ORDER BY reason"""
_DUPLICATES = """
SELECT url, duplicate_of FROM pages WHERE duplicate_of IS NOT NULL
ORDER BY host = 'mirror.localhost' DESC, url"""
# An article whose text changed, which makes a short diff.
_CORRECTED = """
SELECT url FROM changes JOIN pages USING (url)
WHERE kind = 'changed' ORDER BY page_type <> 'article', seen_at, url LIMIT 1"""
_SHORT_DIFF = 76  # characters
_ORIGIN = re.compile(r"http://([\w.]+):\d+")


def opening(web: DemoWeb, nights: int) -> str:
    return (
        f"Crawling a small web on this machine (port {web.port}) over {nights} simulated nights:\n"
        "a newspaper, a mirror of it, a shop and a Korean blog."
    )


def night(con: DuckDBPyConnection, number: int, began: datetime, summary: Summary) -> str:
    title = f"Night {number + 1}, {began:%a %d %b}: {counted(summary.requests, 'page')} requested"
    if spared := summary.outcomes.get("not_modified"):
        title += f", {spared} of them not modified"
    changes = rows(con, load(__file__, "changes"), since=began)
    lines = _later_night(con, changes, began) if number else _first_night(con, changes)
    return f"\n{title}, {size(summary.bytes)}\n{fields(lines) or '  nothing changed'}"


def closing(con: DuckDBPyConnection, place: str) -> str:
    commands = [
        "status",
        *(f'sql "{query}"' for query in _QUERIES),
        *(f"diff {shlex.quote(row['url'])}" for row in rows(con, _CORRECTED)),
        *(f"why {shlex.quote(row['url'])}" for row in rows(con, _REFUSED)[:1]),
        "report",
    ]
    program, store = _program(), f"--store {shlex.quote(place)}"
    return "\n".join(
        [
            "\nIt is all in the store now. Try:\n",
            *(f"  {program} {command} {store}" for command in commands),
            "\nTo crawl a site of your own:\n",
            f"  {program} crawl https://example.com/ --max-pages 100",
            "\nOr first search and read the demo's pages, and see what changed, in your browser:\n",
            f"  {program} browse {store}",
        ]
    )


def _program() -> str:
    """How to run this nightcrawl from the user's shell, whose PATH may not have it."""
    script, found = Path(sys.argv[0]), shutil.which("nightcrawl")
    if script.stem != "nightcrawl" or not script.is_file():
        return f"{shlex.quote(sys.executable)} -m nightcrawl"
    return "nightcrawl" if found and script.samefile(found) else shlex.quote(sys.argv[0])


def _first_night(con: DuckDBPyConnection, changes: list[Row]) -> Lines:
    hosts = Counter(change["host"].partition(".")[0] for change in changes)
    shares = ", ".join(f"{count} {name}" for name, count in hosts.most_common())
    yield "new", f"{counted(len(changes), 'page')}: {shares}"
    for row in rows(con, _REFUSED):
        yield row["reason"], f"kept out of {_short(row['url'])}"
        yield " ", f"because {_short(row['detail'])}"
    if copies := rows(con, _DUPLICATES):
        yield "duplicates", f"{len(copies)}, such as {_short(copies[0]['url'])}"
        yield " ", f"which copies {_short(copies[0]['duplicate_of'])}"
    for watch in rows(con, "FROM watches ORDER BY watch"):
        yield "watch", f"found {watch['found']} of the shop's {watch['advertised']} products"


def _later_night(con: DuckDBPyConnection, changes: list[Row], began: datetime) -> Lines:
    for change in changes:
        yield change["kind"], _short(change["url"]) + _gist(change)
    for event in rows(con, "FROM events WHERE seen_at >= $since ORDER BY kind, sku", since=began):
        yield "watch", f"{event['name']}: {describe_event(event)}"


def _gist(change: Row) -> str:
    """A new page's title, or the words that changed if they are few."""
    if change["kind"] != "changed":
        return f'  "{change["title"]}"'
    passages = abridged(compare(change["old"], change["new"]), 16)
    words = " ".join(" ".join(map(marked, passages)).split())
    return f"  {words}" if len(words) <= _SHORT_DIFF else ""


def _short(text: str) -> str:
    """Without the scheme and the port, which are the same throughout."""
    return _ORIGIN.sub(r"\1", text)
