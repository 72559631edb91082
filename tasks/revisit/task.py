"""The Prefect task in front of revisit planning."""

import pyarrow as pa
from duckdb import DuckDBPyConnection
from prefect import task

from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.storage.tables.table import Table
from nightcrawl.tasks.revisit.plan import plan_visits
from nightcrawl.tasks.revisit.settings import RevisitSettings


@task(persist_result=False)
def revisit(
    con: DuckDBPyConnection, visits: pa.Table, settings: RevisitSettings, budget: int | None
) -> dict[Table, pa.Table]:
    """Learn from the visits, and give their URLs' rows of the frontier a next visit."""
    entries = query(con, "FROM stored.frontier SEMI JOIN visits USING (key)", {"visits": visits})
    visits = visits.join(entries.select(["key", "score", "hinted_at"]), "key", join_type="inner")
    plan = plan_visits(con, visits, settings, budget=budget)
    given = {"entries": entries, "schedule": plan.schedule, "visits": visits}
    return plan.rows | {FRONTIER: query(con, load(__file__, "reschedule"), given)}
