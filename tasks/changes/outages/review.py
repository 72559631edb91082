"""Judge every site that is in doubt, and turn the verdicts into one commit."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import FRONTIER, ROBOTS
from nightcrawl.storage.tables.outage import HELD, OUTAGES
from nightcrawl.storage.tables.table import TEXT, Table
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.tasks.changes.outages.error_pages import judge_postponed
from nightcrawl.tasks.changes.outages.groups import group
from nightcrawl.tasks.changes.outages.hold import REDIRECT
from nightcrawl.tasks.changes.outages.signature import Row
from nightcrawl.tasks.changes.outages.verdict import PROBES, RELAUNCH, Occasion, Site
from nightcrawl.tasks.entry import SEED_SCORE, Entry
from nightcrawl.tasks.web.urls.normalize import domain_of, host_of, identity
from nightcrawl.tasks.web.urls.probes import PROBE

_ROWS_A_FILE = 150
# What answered for robots.txt during an outage was not the site's.
_STALE_ROBOTS = """
    SELECT * REPLACE (least(expires_at, $now) AS expires_at)
    FROM stored.robots SEMI JOIN (FROM ended WHERE state = 'over') USING (origin)
"""


@dataclass(frozen=True, slots=True)
class Review:
    rows: dict[Table, pa.Table] = field(default_factory=dict)
    released: list[pa.Table] = field(default_factory=list)  # files for the extract queue
    turned: list[Row] = field(default_factory=list)  # outages that began, expired or ended

    @property
    def has_work(self) -> bool:
        """Whether URLs have become due."""
        return FRONTIER in self.rows and bool(self.rows[FRONTIER].num_rows or self.turned)


def review(con: DuckDBPyConnection, at: Occasion) -> Review:
    if not (sites := _gather(con, at)):
        return Review()
    before = {site.outage["origin"]: site.outage.copy() for site in sites}
    for site in sites:
        group(site.holds)
        site.judge(at)
        if at.last and site.outage["state"] in (None, "over") and not site.wanted:
            judge_postponed(site, at)
            is_settled = not (site.wanted or site.probe_urls or site.in_state("released"))
            if is_settled and site.outage["run_id"] != at.run_id:
                site.note_losses(at)
    settled = [h for site in sites for h in site.holds if h["state"] != h["stored_state"]]
    changed = [s for s in sites if s.outage["state"] and s.outage != before[s.outage["origin"]]]
    rows = {HELD: HELD.rows(settled), OUTAGES: OUTAGES.rows(site.outage for site in changed)}
    rows |= _requeue(con, sites, at)
    queue = PENDING.rows(hold for hold in settled if hold["state"] == "released")
    return Review(
        rows,
        [queue[start : start + _ROWS_A_FILE] for start in range(0, len(queue), _ROWS_A_FILE)],
        [site.outage for site in sites if site.has_turned],
    )


def _requeue(con: DuckDBPyConnection, sites: list[Site], at: Occasion) -> dict[Table, pa.Table]:
    """Make due what the verdicts ask for, and what failed during an outage that has ended."""
    ended = [site for site in sites if site.has_turned and site.outage["state"] != "collapsed"]
    dropped = [h for s in ended if s.outage["state"] == "over" for h in s.in_state("dropped")]
    redirects = (hold for hold in dropped if hold["trouble"] == REDIRECT)
    targets = {identity(hold[url]) for hold in redirects for url in ("canonical", "target")}
    tables = {
        "ended": OUTAGES.rows(site.outage for site in ended),
        "wanted": _keys(key for site in sites for key in site.wanted),
        "parking": _keys(h["key"] for h in dropped if not h["trouble"] and h["key"] in targets),
    }
    probes = FRONTIER.rows(_queued(*url, at) for site in sites for url in site.probe_urls.items())
    if not (ended or tables["wanted"].num_rows or probes.num_rows):
        return {}
    due = FRONTIER.conform(query(con, load(__file__, "requeue"), tables, now=at.now))
    robots = query(con, _STALE_ROBOTS, tables, now=at.now)
    return {FRONTIER: pa.concat_tables([due, probes]), ROBOTS: robots}


def _gather(con: DuckDBPyConnection, at: Occasion) -> list[Site]:
    run = {"last": at.last, "started_at": at.started_at}
    stored = query(con, load(__file__, "sites"), {}, run_id=at.run_id, **run).to_pylist()
    if not stored:
        return []
    outages = {row["origin"]: row | {"host": host_of(row["origin"])} for row in stored}
    sites = {"sites": OUTAGES.rows(outages.values())}
    limits = {"most": PROBES, "relaunch": RELAUNCH, "probe": PROBE.pattern}
    facts = _by_origin(query(con, load(__file__, "facts"), sites, **limits, **run))
    losses = _by_origin(query(con, load(__file__, "losses"), sites, **run))
    holds = _by_origin(query(con, load(__file__, "holds"), {}, last=at.last))
    return [Site(row, facts[one][0], losses[one], holds[one]) for one, row in outages.items()]


def _queued(key: str, seed: str, at: Occasion) -> Row:
    host, entry = host_of(key), Entry(key, key, seed=seed, score=SEED_SCORE, next_visit_at=at.now)
    return entry._asdict() | {"host": host, "domain": domain_of(host), "discovered_at": at.now}


def _by_origin(rows: pa.Table) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows.to_pylist():
        groups[row["origin"]].append(row)
    return groups


def _keys(keys: Iterable[str]) -> pa.Table:
    return pa.table({"key": pa.array(list(keys), TEXT)})
