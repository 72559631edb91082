"""Gather what the report shows, and fill its template."""

import re
from datetime import datetime
from functools import partial
from urllib.parse import unquote

from duckdb import DuckDBPyConnection
from jinja2 import Environment, PackageLoader, StrictUndefined

from nightcrawl.explore import differences
from nightcrawl.explore.events import describe_event, money
from nightcrawl.explore.output import terminal
from nightcrawl.explore.queries import Row, rows
from nightcrawl.explore.status import read_status
from nightcrawl.explore.status_text import ending
from nightcrawl.explore.words import Piece, abridged
from nightcrawl.report import charts
from nightcrawl.storage.sql import load
from nightcrawl.storage.store import Store

_CONTEXT = 90  # characters on either side of a change
_PASSAGES = 3
_PIECES = 24
_LONGEST_PIECE = 280
_EVENTS = """
FROM events
QUALIFY row_number() OVER (PARTITION BY watch ORDER BY seen_at DESC, event_id) <= 8
ORDER BY seen_at DESC, event_id"""
_SKIPS = """
SELECT reason, count(*) AS urls, min_by({'url': url, 'detail': detail}, url, 2) AS examples
FROM stored.frontier WHERE state = 'skipped' AND reason <> 'trap' AND role = 'page'
GROUP BY reason ORDER BY urls DESC, reason"""
_TRAPS = """
SELECT host AS reason, count(*) AS urls, min_by({'url': url, 'detail': detail}, url, 2) AS examples
FROM stored.frontier WHERE reason = 'trap'
GROUP BY host ORDER BY urls DESC, host LIMIT 8"""


def render(store: Store, con: DuckDBPyConnection, now: datetime) -> str:
    def ask(name: str, **values: object) -> list[Row]:
        return rows(con, load(__file__, f"sql/{name}"), **values)

    days, hosts = ask("days", now=now), ask("hosts", now=now)
    edits = load(__file__, "sql/edits").format(columns=", ".join(differences.COLUMNS))
    template = _environment(now).get_template("report.html")
    return template.render(
        status=read_status(store, con, now, runs=8),
        name=store.location.rstrip("/").rpartition("/")[2],
        days=days,
        growth=charts.growth(days),
        activity=charts.activity(days),
        hosts=[host for host in hosts if host["host"]],
        whole=next(host for host in hosts if not host["host"]),
        edits=[_edit(row) for row in rows(con, edits)],
        arrivals=ask("arrivals"),
        failures=ask("failures"),
        skips=rows(con, _SKIPS),
        traps=rows(con, _TRAPS),
        clusters=ask("clusters"),
        events=rows(con, _EVENTS),
        prices=[row | {"line": charts.steps(row["history"], now)} for row in ask("prices")],
    )


def _edit(row: Row) -> Row:
    facts = differences.in_facts(row["old"], row["new"])
    passages = abridged(differences.in_body(row["old"], row["new"]), _CONTEXT)
    passages += [[Piece("same", f"{label}: "), *pieces] for label, pieces in facts]
    shown = [_opening(passage) for passage in passages[:_PASSAGES]]
    return row | {"passages": shown, "more": len(passages) - len(shown)}


def _opening(passage: list[Piece]) -> list[Piece]:
    rest = [Piece("same", " …")] if passage[_PIECES:] else []
    return [*map(_cut, passage[:_PIECES]), *rest]


def _cut(piece: Piece) -> Piece:
    """A passage runs on as one paragraph, with a dot where a line ended."""
    text = piece.shown
    if len(text) > _LONGEST_PIECE:
        text = text[:_LONGEST_PIECE].rstrip() + " … "
    return Piece(piece.kind, re.sub(r"\s*\n\s*(?=\S)", " · ", text))


def _environment(now: datetime) -> Environment:
    templates = Environment(
        loader=PackageLoader("nightcrawl.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_escape_controls,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "number": "{:,}".format,
        "percent": "{:.0%}".format,
        "day": lambda day: f"{day.day} {day:%b %Y}",
        "relative": partial(terminal.relative, now=now),
        "moment": terminal.moment,
        "size": terminal.size,
        "duration": terminal.duration,
        "counted": terminal.counted,
        "ending": ending,
        "event": describe_event,
        "money": money,
        "address": lambda url: unquote(re.sub(r"^https?://", "", url)),
    }
    templates.tests["web"] = lambda url: str(url).startswith(("http://", "https://"))
    return templates


def _escape_controls(value: object) -> object:
    """Escape control characters, which HTML escaping keeps. Some would reverse a line of text."""
    is_text = isinstance(value, str) and not hasattr(value, "__html__")  # not a macro's output
    return terminal.plain(value) if is_text else value
