"""The Prefect task in front of revisit planning."""

from datetime import timedelta

import numpy as np
import pyarrow as pa
from prefect import task

from nightcrawl.storage.key_ranges import KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.storage.tables.revisit import HOST_ESTIMATES
from nightcrawl.storage.tables.table import Table
from nightcrawl.tasks.frontier.routine import Routine
from nightcrawl.tasks.revisit.checks import with_checks
from nightcrawl.tasks.revisit.intervals import days_for_freshness
from nightcrawl.tasks.revisit.plan import plan_visits
from nightcrawl.tasks.revisit.settings import RevisitSettings

_ENTRIES = "FROM near.frontier SEMI JOIN visits USING (key)"
# siblings.sql reads whole hosts, and acts on surprises in 3% of a host's pages. The totals of a
# large store rule out most hosts beforehand. They may be outdated, hence the lower share.
_STRONG_SIGNALS = """
    FROM host_signals WHERE lost_trust OR host NOT IN (
        SELECT host FROM stored.page_totals JOIN host_signals USING (host)
        WHERE surprises < 0.02 * documents
    )
"""


@task(persist_result=False)
def revisit(
    reader: Reader,
    visits: pa.Table,
    settings: RevisitSettings,
    routine: Routine,
    earlier: pa.Table | None = None,
) -> dict[Table, pa.Table]:
    """Learn from the visits, and revise the frontier's rows of their URLs and of their siblings."""
    entries = reader.query(_ENTRIES, {"visits": visits}, near=KeyRanges.of_keys(visits["key"]))
    known = entries.select(["key", "role", "score", "hinted_at"])
    visits = visits.join(known, "key", join_type="inner")
    plan = plan_visits(reader, visits, settings, earlier)
    given = {"entries": entries, "schedule": plan.schedule, "visits": visits}
    rows = [query(reader.con, load(__file__, "reschedule"), given)]
    given = {"host_signals": plan.host_signals}
    if plan.host_signals and (signals := query(reader.con, _STRONG_SIGNALS, given)):
        siblings = reader.query(
            load(__file__, "siblings"),
            {"host_signals": signals, "visits": visits},
            near=KeyRanges.of_hosts(signals["host"].to_pylist()),
            min_days=settings.min_revisit / timedelta(days=1),
            changes=days_for_freshness(np.ones(1), settings.freshness_target).item(),
        )
        rows.append(siblings)
    written = pa.concat_tables(map(FRONTIER.conform, rows))
    if plan.rows:
        written = with_checks(reader, written, plan.rows[HOST_ESTIMATES], routine)
    return plan.rows | {FRONTIER: written}
