"""The sites that lost most of their pages in a run. `tasks/changes/outages` finds them."""

from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from nightcrawl.flows.run.summary import Summary

# A run that was cut short reports none. It does once it is resumed, or else the next run does.
_FOUND = """
    SELECT host, sum(tried)::INT, sum(lost)::INT AS lost, mode(reason) FROM stored.outages
    WHERE run_id = ?
        AND run_id NOT IN (SELECT run_id FROM stored.runs WHERE outcome = 'interrupted')
    GROUP BY host ORDER BY lost DESC, host
"""


@dataclass(frozen=True)
class Collapse:
    host: str
    tried: int  # pages that the run revisited, and that were fine at the visit before
    lost: int
    reason: str  # the commonest


def collapses(con: DuckDBPyConnection, summary: Summary) -> list[Collapse]:
    return [Collapse(*row) for row in con.execute(_FOUND, [summary.run_id]).fetchall()]
