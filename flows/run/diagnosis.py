"""Complete a finished run's summary: what went wrong with its seeds and sites, and its outcome."""

from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.flows.run.ending import Seed, judge
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.summary import Summary
from nightcrawl.storage.key_ranges import EVERY_KEY
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.storage.tables.text import PAGES
from nightcrawl.tasks.changes.outages.wording import describe
from nightcrawl.tasks.web.reasons import Reason

_CLOSED = """
    SELECT url, detail FROM near.frontier
    WHERE state = 'fetched' AND reason IN ('noindex', 'nofollow') AND visited_at >= $since
        AND hash(key) IN (SELECT hash(key) FROM starts)
    ORDER BY url LIMIT 20
"""
_LOGGED_OUT = """
    SELECT DISTINCT host, detail FROM stored.frontier
    WHERE state = 'skipped' AND reason = 'login' AND visited_at >= $since ORDER BY host LIMIT 5
"""
_POSTPONED = "SELECT DISTINCT key FROM stored.held WHERE state = 'postponed' AND run_id = $run_id"
_COLLAPSED = "FROM stored.outages WHERE state = 'collapsed' AND checked_at >= $since ORDER BY since"
_REQUESTED = "SELECT key FROM stored.fetches WHERE run_id = $run_id AND role = 'page'"
_MOST_KEYS = 100_000  # of a run with more requests, the pages are not looked up by key


def diagnose(reader: Reader, request: Request, summary: Summary, starts: pa.Table) -> Summary:
    """`starts` are the run's seeds, and the URLs that they redirect to."""
    near = reader.near(FRONTIER, starts["key"])

    def ask(sql: str, **values: object) -> list[dict[str, Any]]:
        return list(reader.query(sql, {"starts": starts}, near=near, **values).to_pylist())

    since, error = summary.started_at, summary.error
    seeds = [Seed(**row) for row in ask(load(__file__, "seed_states"), started_at=since)]
    problems = [(seed.url, seed.problem) for seed in seeds if seed.problem]
    seeds = [seed for seed in seeds if not seed.elsewhere]  # no fault of this run
    if summary.skipped.get(Reason.LOGIN) and not error:
        logged_out = ask(_LOGGED_OUT, since=since)
        error = " ".join(f"{row['host']}: {row['detail']}." for row in logged_out) or None
    reached = summary.requests > summary.failed or not request.policy.fetches
    if not (error or reached) and seeds and all(seed.unreached for seed in seeds):
        error = "No seed could be reached."
    junk = ask(load(__file__, "junk"), since=since) if summary.skipped.get(Reason.JUNK) else []
    summary = summary.model_copy(
        update={
            "seed_problems": dict(problems[:20]),
            "closed_seeds": {row["url"]: row["detail"] for row in ask(_CLOSED, since=since)},
            "junk": {row["pattern"]: row["urls"] for row in junk},
            "postponed": len(ask(_POSTPONED, run_id=summary.run_id)),
            "without_text": _without_text(reader, request, summary),
            "unmatched_fields": _unmatched_fields(reader.con, request),
            "collapsed": {row["origin"]: describe(row) for row in ask(_COLLAPSED, since=since)},
            "error": error,
        }
    )
    return summary.model_copy(update=judge(request, summary, seeds)._asdict())


def _without_text(reader: Reader, request: Request, summary: Summary) -> dict[str, int]:
    if not (summary.requests and request.policy.follows_links and request.settings.extract):
        return {}
    near = EVERY_KEY
    if summary.requests <= _MOST_KEYS:
        near = reader.near(PAGES, query(reader.con, _REQUESTED, {}, run_id=summary.run_id)["key"])
    found = reader.query(load(__file__, "without_text"), {}, near=near, run_id=summary.run_id)
    return {row["quality"]: row["pages"] for row in found.to_pylist()}


def _unmatched_fields(con: DuckDBPyConnection, request: Request) -> dict[str, list[str]]:
    """By each site's first seed, the custom fields that none of its pages has a value for."""
    settings, found = request.settings, dict[tuple[str, str], bool]()
    if not (request.policy.reports and any(site.fields for site in settings.site)):
        return {}
    for row in query(con, load(__file__, "unmatched"), {}).to_pylist():
        if (site := settings.site_of(row["seed"] or "")) and row["name"] in site.fields:
            field = site.seeds[0], row["name"]
            found[field] = found.get(field) or row["found"]
    unmatched: dict[str, list[str]] = {}
    for seed, name in sorted(field for field in found if not found[field]):
        unmatched.setdefault(seed, []).append(name)
    return unmatched
