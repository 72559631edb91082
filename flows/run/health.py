"""Whether a run that came to its end went badly all the same."""

from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.summary import Summary
from nightcrawl.storage.sql import load, query
from nightcrawl.tasks.web.reasons import Reason

_FEW = 5
_COLLAPSE = 0.8  # the share of a site's revisited pages that must be lost


@dataclass(frozen=True)
class Collapse:
    host: str
    tried: int  # pages that were sound at their last visit, and that the run went back to
    lost: int
    reason: str  # the commonest


def failure_of(request: Request, summary: Summary) -> str | None:
    """Why the run counts as Failed, if it does."""
    if summary.outcome != "finished":
        return summary.error
    failed, tried = summary.failed + summary.unreachable, summary.requests + summary.unreachable
    if not failed or failed < request.settings.failed_run_share * tried:
        return None
    # On a quiet night, all that is due may be a second look at a few dead links.
    if not request.seeds and summary.failures.get(Reason.NOT_FOUND) == failed < _FEW:
        return None
    reasons = summary.failures | {Reason.ROBOTS_UNREACHABLE: summary.unreachable}
    commonest = max(reasons, key=reasons.__getitem__)
    return f"{failed:,} of {tried:,} pages failed, most often with {commonest}."


def collapses(con: DuckDBPyConnection, summary: Summary) -> list[Collapse]:
    sql, since = load(__file__, "collapses"), summary.started_at
    rows = query(con, sql, {}, run_id=summary.run_id, since=since, share=_COLLAPSE)
    return [Collapse(**row) for row in rows.to_pylist()]
