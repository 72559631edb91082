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
from nightcrawl.tasks.frontier.entry import SEED_SCORE, Entry
from nightcrawl.tasks.outage.error_pages import judge_postponed
from nightcrawl.tasks.outage.groups import group
from nightcrawl.tasks.outage.hold import REDIRECT
from nightcrawl.tasks.outage.signature import Row
from nightcrawl.tasks.outage.verdict import PROBES, RELAUNCH, Occasion, Site
from nightcrawl.tasks.web.probes import PROBE
from nightcrawl.tasks.web.urls import domain_of, host_of, identity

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
    run = {"run_id": at.run_id, "last": at.last, "started_at": at.started_at}
    stored = query(con, load(__file__, "sites"), {}, **run)
    before = {row["origin"]: row for row in stored.to_pylist()}
    if not before:
        return Review()
    sites = _gather(con, before, at)
    for site in sites:
        group(site.holds)
        site.judge(at)
        if at.last and site.outage["state"] in (None, "over") and not site.wanted:
            judge_postponed(site, at)
            is_settled = not (site.wanted or site.absent or site.in_state("released"))
            if is_settled and site.outage["run_id"] != at.run_id:
                site.note_losses(at)
    settled = [hold for site in sites for hold in site.holds if hold["state"] != hold["was"]]
    changed = [s for s in sites if s.outage["state"] and s.outage != before[s.outage["origin"]]]
    dropped = [h for s in sites if s.outage["state"] == "over" for h in s.in_state("dropped")]
    redirects = (hold for hold in dropped if hold["trouble"] == REDIRECT)
    targets = {identity(hold[url]) for hold in redirects for url in ("canonical", "target")}
    ended = {"ended": OUTAGES.rows(site.outage for site in sites if site.ended)}
    keys = {
        "wanted": _keys(key for site in sites for key in site.wanted),
        "stand_ins": _keys(h["key"] for h in dropped if not h["trouble"] and h["key"] in targets),
    }
    absent = FRONTIER.rows(_queued(*probe, at) for site in sites for probe in site.absent.items())
    rows = {HELD: HELD.rows(settled), OUTAGES: OUTAGES.rows(site.outage for site in changed)}
    if keys["wanted"].num_rows or ended["ended"].num_rows or absent.num_rows:
        due = query(con, load(__file__, "requeue"), keys | ended, now=at.now)
        rows[FRONTIER] = pa.concat_tables([FRONTIER.conform(due), absent])
        rows[ROBOTS] = query(con, _STALE_ROBOTS, ended, now=at.now)
    queue = PENDING.rows(hold for hold in settled if hold["state"] == "released")
    return Review(
        rows,
        [queue[start : start + _ROWS_A_FILE] for start in range(0, len(queue), _ROWS_A_FILE)],
        [site.outage for site in changed if site.ended or _has_collapsed(site, before)],
    )


def _has_collapsed(site: Site, before: dict[str, Row]) -> bool:
    return bool(site.outage["state"] == "collapsed" != before[site.outage["origin"]]["state"])


def _gather(con: DuckDBPyConnection, outages: dict[str, Row], at: Occasion) -> list[Site]:
    holds = _by_origin(query(con, load(__file__, "holds"), {}, last=at.last))
    given = [
        {"origin": origin, "host": host_of(origin), "has_holds": at.last and origin in holds}
        | {"is_down": row["state"] == "collapsed"}
        for origin, row in outages.items()
    ]
    sites = {"sites": pa.Table.from_pylist(given)}
    run = {"last": at.last, "started_at": at.started_at}
    losses = _by_origin(query(con, load(__file__, "losses"), sites, **run))
    limits = {"most": PROBES, "relaunch": RELAUNCH, "probe": PROBE.pattern}
    facts = _by_origin(query(con, load(__file__, "facts"), sites, **limits, **run))
    return [
        Site(row | {"host": host_of(origin)}, facts[origin][0], losses[origin], holds[origin])
        for origin, row in outages.items()
    ]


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
