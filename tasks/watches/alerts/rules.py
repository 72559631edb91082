"""Evaluate the alert rules on the rows that they have not yet seen."""

import uuid
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

import duckdb
import pyarrow as pa

from nightcrawl.storage.sql import query, registered
from nightcrawl.storage.tables.watch import ALERTS, JUDGED, RULES
from nightcrawl.storage.writer import Rows
from nightcrawl.tasks.watches.conditions import explain, subjects
from nightcrawl.tasks.watches.settings import BROKEN, Rule

Row = dict[str, Any]

_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_URL, "nightcrawl:alert")
_SHOWN = {
    "events": "row_id, watch, url, kind, seen_at, name, sku, field, old, new, new_price, "
    "currency, change_percent",
    "changes": "row_id, url, kind, seen_at, title AS name",
}
# A watch's first pass raises no alerts, not even for being broken.
_BROKEN_WATCHES = """
    SELECT watch, listing AS url, 'broken' AS kind, problem, broken_since AS seen_at,
        concat_ws(' ', watch, epoch_us(broken_since)) AS row_id
    FROM stored.watches WHERE state = 'broken' AND passes > 1
"""
# The passes or crawls with rows that a rule has not seen.
_UNSEEN = """
    SELECT $rule AS rule, batch, rows
    FROM (SELECT batch, count(*) AS rows FROM subjects WHERE seen_at >= $since GROUP BY batch) now
    ANTI JOIN (FROM stored.judged WHERE rule = $rule) judged USING (batch, rows)
"""


def judge(
    con: duckdb.DuckDBPyConnection, rules: Sequence[Rule], now: datetime, since: datetime | None
) -> tuple[Rows, list[str]]:
    """Return the rows to commit, including new alerts, and an error for each rule that failed.

    A new rule starts at `since`, or else at the latest crawl, so that old rows raise no alerts. A
    rule that fails keeps its position, and catches up once it is fixed.
    """
    crawls = """SELECT arg_max(started_at, updated_at) FROM stored.runs
        WHERE kind NOT IN ('monitor', 'import') AND signature IS NOT NULL"""
    [(latest,)] = con.sql(crawls).fetchall()
    starts = dict(con.sql("SELECT rule, since FROM stored.rules").fetchall())
    new = {rule.name: since or latest or now for rule in rules if rule.name not in starts}
    broken = query(con, _BROKEN_WATCHES, {}).to_pylist()
    matches = [_alert(BROKEN, row, f"{row['watch']}: {row['problem']}", now) for row in broken]
    judged: list[Row] = []
    problems = []
    for rule in rules:
        try:
            batches, rows = _matches(con, rule, (starts | new)[rule.name])
        except (duckdb.DataError, duckdb.ProgrammingError) as error:
            problems.append(f"The rule {rule.name!r} failed: {explain(error)}")
            continue
        judged += batches
        matches += [_alert(rule.name, row, describe(row), now) for row in rows]
    distinct = ALERTS.rows({alert["alert_id"]: alert for alert in matches}.values())
    unraised = "FROM matches ANTI JOIN stored.alerts USING (alert_id) ORDER BY seen_at, url"
    return {
        ALERTS: query(con, unraised, {"matches": distinct}),
        RULES: RULES.rows({"rule": name, "since": start} for name, start in new.items()),
        JUDGED: JUDGED.rows(judged),
    }, problems


def _matches(
    con: duckdb.DuckDBPyConnection, rule: Rule, since: datetime
) -> tuple[list[Row], list[Row]]:
    rows = subjects(con, rule.on)
    rows.create_view("subjects")
    batches = query(con, _UNSEEN, {}, rule=rule.name, since=since)
    if not batches.num_rows:
        return [], []
    with registered(con, unjudged=pa.table({"batch": batches["batch"]})):
        recent = duckdb.ColumnExpression("seen_at") >= duckdb.ConstantExpression(since)
        fresh = rows.filter("batch IN (FROM unjudged)").filter(recent)
        found = fresh.filter(rule.when).select(_SHOWN[rule.on]).to_arrow_table()
    return batches.to_pylist(), found.to_pylist()


def describe(row: Row) -> str:
    """An event or a change, on one line."""
    what, currency = row["kind"].replace("_", " "), row.get("currency") or ""
    if row["kind"] in ("price", "quantity", "detail"):
        what = f"{row['field']} {_cut(row['old'])} → {_cut(row['new'])}"
    if row["kind"] == "price":
        what += f" {currency}".rstrip()
        what += "" if row["change_percent"] is None else f" ({row['change_percent']:+.1f}%)"
    elif row["kind"] == "new" and isinstance(price := row.get("new_price"), Decimal):
        what += f" at {price:.{2 if price % 1 else 0}f} {currency}".rstrip()
    return f"{_cut(row['name'] or row.get('sku') or 'Untitled')}: {what}"


def _cut(text: str | None) -> str:
    line = " ".join((text or "none").split())
    return line if len(line) <= 100 else line[:99] + "…"


def _alert(rule: str, row: Row, message: str, now: datetime) -> Row:
    return row | {
        "alert_id": str(uuid.uuid5(_NAMESPACE, f"{rule}\n{row['row_id']}")),
        "rule": rule,
        "message": message,
        "raised_at": now,
        "state": "pending",
        "attempts": 0,
        "reached": [],
    }
