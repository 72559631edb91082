"""Keep `next_visit_at` in step with routine checks, so that it tells when a page is really due."""

import pyarrow as pa

from nightcrawl.storage.key_ranges import KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.tasks.frontier.routine import Routine, define_macros, routine_sql

# Hosts whose pages must be counted. A large store's totals spare its large hosts from that.
_UNCOUNTED = """
    SELECT DISTINCT host FROM written WHERE next_visit_at > visited_at + to_seconds($gap)
        AND host NOT IN (
            SELECT host FROM stored.page_totals SEMI JOIN written USING (host)
            WHERE documents >= 2 * $fewest
        )
"""
_NOW_TRUTHFUL = """
    SELECT host FROM hosts WHERE is_truthful(true_hints, false_hints, owed_hints) AND host NOT IN (
        SELECT host FROM stored.host_estimates SEMI JOIN hosts USING (host)
        WHERE is_truthful(true_hints, false_hints, owed_hints)
    )
"""


def with_checks(reader: Reader, written: pa.Table, hosts: pa.Table, routine: Routine) -> pa.Table:
    """Revise `written`, the frontier rows that will be committed with the estimates `hosts`."""
    if not routine.gap:
        return written
    con, gap = reader.con, routine.gap.total_seconds()
    define_macros(con)
    given = {"written": written, "hosts": hosts}
    uncounted = query(con, _UNCOUNTED, given, gap=gap, fewest=routine.parameters["fewest"])
    written = reader.query(
        load(__file__, "check_sooner").format(routine=routine_sql("hosts")),
        given | {"uncounted": uncounted},
        near=KeyRanges.of_hosts(uncounted["host"].to_pylist()),
        **routine.parameters,
    )
    if spared := query(con, _NOW_TRUTHFUL, given):
        written = reader.query(
            load(__file__, "cancel_checks"),
            {"written": written, "spared": spared},
            near=KeyRanges.of_hosts(spared["host"].to_pylist()),
            gap=gap,
        )
    return FRONTIER.conform(written)
