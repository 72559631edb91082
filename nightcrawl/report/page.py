"""Gather what the report shows, and fill its template."""

from datetime import datetime

from duckdb import DuckDBPyConnection

from nightcrawl.explore import differences
from nightcrawl.explore.queries import Row, named, rows
from nightcrawl.explore.status import read_status
from nightcrawl.report import charts
from nightcrawl.report.templating import environment
from nightcrawl.storage.sql import load
from nightcrawl.storage.store import Store

_EVENTS = """
FROM events
QUALIFY row_number() OVER (PARTITION BY watch ORDER BY seen_at DESC, event_id) <= 8
ORDER BY seen_at DESC, event_id"""
_MOVED_PRICES = f"""
FROM ({named("price_histories")}) WHERE moved_at NOTNULL
QUALIFY row_number() OVER (PARTITION BY watch ORDER BY moved_at DESC, item_id) <= 6
ORDER BY moved_at DESC"""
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
    template = environment().get_template("report.html")
    return template.render(
        now=now,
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
        prices=[
            row | {"line": charts.steps(row["history"], now)} for row in rows(con, _MOVED_PRICES)
        ],
    )


def _edit(row: Row) -> Row:
    passages, more = differences.excerpts(row["old"], row["new"])
    return row | {"passages": passages, "more": more}
