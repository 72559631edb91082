"""Review every site that may be down, and turn the decisions into the rows of one commit."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa

from nightcrawl.storage import checkpoints
from nightcrawl.storage.host_groups import in_groups
from nightcrawl.storage.key_ranges import KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import FRONTIER, ROBOTS
from nightcrawl.storage.tables.outage import HELD, OUTAGES
from nightcrawl.storage.tables.table import TEXT, Table
from nightcrawl.storage.tables.text import PAGES, PENDING
from nightcrawl.tasks.changes.outages.error_pages import judge_postponed
from nightcrawl.tasks.changes.outages.groups import group
from nightcrawl.tasks.changes.outages.hold import REDIRECT
from nightcrawl.tasks.changes.outages.signature import MANY, Row
from nightcrawl.tasks.changes.outages.verdict import PROBES, RELAUNCH, ReviewContext, SiteReview
from nightcrawl.tasks.changes.reextraction.reasons import in_batches
from nightcrawl.tasks.entry import SEED_SCORE, Entry
from nightcrawl.tasks.web.urls.normalize import domain_of, host_of, identity
from nightcrawl.tasks.web.urls.probes import PROBE

_LARGEST_SAMPLE = 8500  # pages of one site, as facts.sql takes them
_HELD = """
    SELECT key, state = 'held' AND trouble = 'redirect' AS is_redirect FROM stored.held
    WHERE origin IN (SELECT origin FROM sites) OR is_redirect
"""
_NEWEST = """
    SELECT unnest(max_by(key, fetched_at, 20)) AS key FROM {written}
    WHERE host IN (SELECT host FROM sites)
        AND host NOT IN (SELECT host FROM sites WHERE state <> 'over')
    GROUP BY host
"""
# What answered for robots.txt during an outage was not the site's.
_STALE_ROBOTS = """
    SELECT * REPLACE (least(expires_at, $now) AS expires_at)
    FROM stored.robots SEMI JOIN (FROM ended WHERE state = 'over') USING (origin)
"""


@dataclass(frozen=True, slots=True)
class Review:
    rows: dict[Table, pa.Table] = field(default_factory=dict)
    released: list[pa.Table] = field(default_factory=list)  # batches for the extraction queue
    transitions: list[Row] = field(default_factory=list)  # outages that began, expired or ended

    @property
    def has_work(self) -> bool:
        """Whether URLs have become due."""
        return FRONTIER in self.rows and bool(self.rows[FRONTIER].num_rows or self.transitions)


def review(reader: Reader, context: ReviewContext, after_commit: int = -1) -> Review:
    """The visits that may be news were written after the commit `after_commit`.

    For a run's last review those are all its own, and otherwise those since the review before.
    """
    if not (sites := _gather(reader, context, after_commit)):
        return Review()
    before = {site.outage["origin"]: site.outage.copy() for site in sites}
    for site in sites:
        group(site.holds)
        site.judge(context)
        if context.last and site.outage["state"] in (None, "over") and not site.wanted:
            judge_postponed(site, context)
            is_settled = not (site.wanted or site.probe_urls or site.in_state("released"))
            if is_settled and site.outage["run_id"] != context.run_id:
                site.note_losses(context)
    settled = [h for site in sites for h in site.holds if h["state"] != h["stored_state"]]
    changed = [s for s in sites if s.outage["state"] and s.outage != before[s.outage["origin"]]]
    rows = {HELD: HELD.rows(settled), OUTAGES: OUTAGES.rows(site.outage for site in changed)}
    rows |= _make_due(reader, sites, context)
    queue = PENDING.rows(hold for hold in settled if hold["state"] == "released")
    return Review(
        rows,
        list(in_batches(queue)),
        [site.outage for site in sites if site.has_transition],
    )


def _make_due(
    reader: Reader, sites: list[SiteReview], context: ReviewContext
) -> dict[Table, pa.Table]:
    """Make due the URLs that the review wants, and those that failed in an ended outage."""
    ended = [site for site in sites if site.has_transition and site.outage["state"] != "collapsed"]
    dropped = [h for s in ended if s.outage["state"] == "over" for h in s.in_state("dropped")]
    redirects = (hold for hold in dropped if hold["trouble"] == REDIRECT)
    targets = {identity(hold[url]) for hold in redirects for url in ("canonical", "target")}
    tables = {
        "ended": OUTAGES.rows(site.outage for site in ended),
        "wanted": _keys(key for site in sites for key in site.wanted),
        "parking": _keys(h["key"] for h in dropped if not h["trouble"] and h["key"] in targets),
    }
    probes = FRONTIER.rows(
        _queued(*url, context) for site in sites for url in site.probe_urls.items()
    )
    if not (ended or tables["wanted"].num_rows or probes.num_rows):
        return {}
    near = KeyRanges.of_hosts(site.outage["host"] for site in ended)
    near |= KeyRanges.of_keys(tables["wanted"]["key"])
    due = FRONTIER.conform(
        reader.query(load(__file__, "make_due"), tables, near=near, now=context.now)
    )
    robots = query(reader.con, _STALE_ROBOTS, tables, now=context.now)
    return {FRONTIER: pa.concat_tables([due, probes]), ROBOTS: robots}


def _gather(reader: Reader, context: ReviewContext, after_commit: int) -> list[SiteReview]:
    run = {"last": context.last, "started_at": context.started_at}
    written = reader.written_since(
        FRONTIER, after_commit if context.last else reader.manifest.number
    )
    sql = load(__file__, "sites").format(written=written)
    stored = query(reader.con, sql, {}, run_id=context.run_id, **run).to_pylist()
    if not stored:
        return []
    outages = {row["origin"]: row | {"host": host_of(row["origin"])} for row in stored}
    sites = {"sites": OUTAGES.rows(outages.values())}
    held = query(reader.con, _HELD, sites)
    # A redirect may lead anywhere.
    frontier = "stored.frontier" if any(held["is_redirect"].to_pylist()) else "near.frontier"
    sql, near = load(__file__, "holds").format(frontier=frontier), KeyRanges.of_keys(held["key"])
    holds = _by_origin(reader.query(sql, {}, near=near, last=context.last))
    may_be_quick = checkpoints.is_large(reader.manifest) and not context.last
    up = _plainly_up(reader, context, after_commit, sites["sites"], holds) if may_be_quick else {}
    facts, losses = dict(up), dict[str, list[Row]]()
    others = defaultdict(list)
    for origin in sorted(outages.keys() - up):
        others[outages[origin]["host"]].append(outages[origin])
    for hosts in in_groups(reader, others, sample=_LARGEST_SAMPLE):
        sites = {"sites": OUTAGES.rows(row for host in hosts for row in others[host])}
        near = KeyRanges.of_hosts(hosts)
        facts |= _facts(reader, context, sites["sites"], near)
        losses |= _by_origin(reader.query(load(__file__, "losses"), sites, near=near, **run))
    return [
        SiteReview(row, facts[one], losses.get(one, []), holds[one]) for one, row in outages.items()
    ]


def _plainly_up(
    reader: Reader,
    context: ReviewContext,
    after_commit: int,
    sites: pa.Table,
    holds: dict[str, list[Row]],
) -> dict[str, Row]:
    """The facts of the sites that their newest pages show to be up, and that need no probe.

    This spares a pass over their hosts, which may have millions of pages.
    """
    sql = _NEWEST.format(written=reader.written_since(PAGES, after_commit))
    newest = query(reader.con, sql, {"sites": sites})
    found = _facts(reader, context, sites, KeyRanges.of_keys(newest["key"]), newest)
    up = {}
    for origin, facts in found.items():
        troubles = [hold for hold in holds[origin] if hold["state"] == "held" and hold["trouble"]]
        is_served = facts["up_at"] and len(facts["probes"]) >= MANY
        if is_served and sum(hold["fetched_at"] > facts["up_at"] for hold in troubles) < MANY:
            up[origin] = facts
    return up


def _facts(
    reader: Reader,
    context: ReviewContext,
    sites: pa.Table,
    near: KeyRanges,
    newest: pa.Table | None = None,
) -> dict[str, Row]:
    """By origin. With `newest`, only those pages are looked at."""
    rows = reader.query(
        load(__file__, "facts"),
        {"sites": sites, "newest": _keys(()) if newest is None else newest},
        near=near,
        every_page=newest is None,
        most=PROBES,
        relaunch=RELAUNCH,
        probe=PROBE.pattern,
        last=context.last,
        started_at=context.started_at,
    )
    return {row["origin"]: row for row in rows.to_pylist()}


def _queued(key: str, seed: str, context: ReviewContext) -> Row:
    host, entry = (
        host_of(key),
        Entry(key, key, seed=seed, score=SEED_SCORE, next_visit_at=context.now),
    )
    return entry._asdict() | {"host": host, "domain": domain_of(host), "discovered_at": context.now}


def _by_origin(rows: pa.Table) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows.to_pylist():
        groups[row["origin"]].append(row)
    return groups


def _keys(keys: Iterable[str]) -> pa.Table:
    return pa.table({"key": pa.array(list(keys), TEXT)})
