"""The sites whose yield collapsed in a run."""

from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from nightcrawl.flows.run.summary import Summary
from nightcrawl.storage.sql import load, query

_COLLAPSE = 0.8  # the share of a site's revisited pages that must be lost


@dataclass(frozen=True)
class Collapse:
    host: str
    tried: int  # pages that were sound at their last visit, and that the run went back to
    lost: int
    reason: str  # the commonest


def collapses(con: DuckDBPyConnection, summary: Summary) -> list[Collapse]:
    sql, since = load(__file__, "collapses"), summary.started_at
    rows = query(con, sql, {}, run_id=summary.run_id, since=since, share=_COLLAPSE)
    return [Collapse(**row) for row in rows.to_pylist()]
