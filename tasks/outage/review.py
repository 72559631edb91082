"""Judge every site that is in doubt, and turn the verdicts into one commit."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import FRONTIER, ROBOTS
from nightcrawl.storage.tables.outage import HELD, OUTAGES
from nightcrawl.storage.tables.table import TEXT, Table
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.tasks.outage.hold import REDIRECT, Row
from nightcrawl.tasks.outage.verdict import PROBES, Occasion, Site
from nightcrawl.tasks.web.urls import host_of, identity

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


def review(con: DuckDBPyConnection, at: Occasion, started_at: datetime) -> Review:
    """`started_at` is when the run began."""
    stored = query(con, load(__file__, "sites"), {}, last=at.last, started_at=started_at)
    if not stored.num_rows:
        return Review()
    before = {row["origin"]: row for row in stored.to_pylist()}
    sites = _gather(con, before, at, started_at)
    for site in sites:
        site.judge(at)
    settled = [hold for site in sites for hold in site.holds if hold["state"] != "held"]
    changed = [s for s in sites if s.outage["state"] and s.outage != before[s.outage["origin"]]]
    dropped = [hold for hold in settled if hold["state"] == "dropped"]
    targets = {identity(hold["canonical"]) for hold in dropped if hold["trouble"] == REDIRECT}
    ended = {"ended": OUTAGES.rows(site.outage for site in sites if site.ended)}
    keys = {
        "wanted": _keys(key for site in sites for key in site.wanted),
        "stand_ins": _keys(
            hold["key"]
            for site in sites
            for hold in site.holds
            if site.outage["state"] == "over" and hold["state"] == "dropped"
            if not hold["trouble"] and hold["key"] in targets
        ),
    }
    rows = {HELD: HELD.rows(settled), OUTAGES: OUTAGES.rows(site.outage for site in changed)}
    if keys["wanted"].num_rows or ended["ended"].num_rows:
        rows[FRONTIER] = query(con, load(__file__, "requeue"), keys | ended, now=at.now)
        rows[ROBOTS] = query(con, _STALE_ROBOTS, ended, now=at.now)
    queue = PENDING.rows(hold for hold in settled if hold["state"] == "released")
    return Review(
        rows,
        [queue[start : start + _ROWS_A_FILE] for start in range(0, len(queue), _ROWS_A_FILE)],
        [site.outage for site in changed if site.ended or _has_collapsed(site, before)],
    )


def _has_collapsed(site: Site, before: dict[str, Row]) -> bool:
    return bool(site.outage["state"] == "collapsed" != before[site.outage["origin"]]["state"])


def _gather(
    con: DuckDBPyConnection, outages: dict[str, Row], at: Occasion, started_at: datetime
) -> list[Site]:
    holds = _by_origin(query(con, load(__file__, "holds"), {}))
    # A collapsed site is probed at other pages each night.
    salts = {o: at.run_id if row["state"] == "collapsed" else "" for o, row in outages.items()}
    sites = pa.Table.from_pylist(
        [{"origin": origin, "host": host_of(origin), "salt": salts[origin]} for origin in outages]
    )
    run_ids = {at.run_id, *(hold["run_id"] for some in holds.values() for hold in some)}
    tables = {"sites": sites, "runs": pa.table({"run_id": pa.array(run_ids, TEXT)})}
    asked = query(con, load(__file__, "visits"), tables, run_id=at.run_id, started_at=started_at)
    visits = _by_origin(asked)
    chosen = query(con, load(__file__, "probes"), {"sites": sites}, most=PROBES).to_pylist()
    probes = {row["origin"]: row["keys"] for row in chosen}
    return [
        Site(row | {"host": host_of(origin)}, visits[origin], holds[origin], probes.get(origin, []))
        for origin, row in outages.items()
    ]


def _by_origin(rows: pa.Table) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows.to_pylist():
        groups[row["origin"]].append(row)
    return groups


def _keys(keys: Iterable[str]) -> pa.Table:
    return pa.table({"key": pa.array(list(keys), TEXT)})
