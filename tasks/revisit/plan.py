"""Decide when each visited page is next due, and the rate by which due pages are ranked.

A plan takes no account of a budget. Under one, pop takes any page that `min_revisit` allows, in
order of `visit_value`. So one run's budget, large or small, has no effect on the runs that follow.
"""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nightcrawl.storage.key_ranges import KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load
from nightcrawl.storage.tables.revisit import ESTIMATES, HOST_ESTIMATES
from nightcrawl.storage.tables.table import LONG, REAL, TEXT, TIME, Table
from nightcrawl.tasks.entry import EARLIER_VISITS
from nightcrawl.tasks.revisit.intervals import days_for_freshness
from nightcrawl.tasks.revisit.learn import learn
from nightcrawl.tasks.revisit.policies import POLICIES
from nightcrawl.tasks.revisit.rates import Flags, Floats
from nightcrawl.tasks.revisit.settings import RevisitSettings

SCHEDULE = pa.schema(
    {"key": TEXT, "change_rate": REAL, "planning_rate": REAL, "next_visit_at": TIME}
)

_DAY = timedelta(days=1)
_LINK_MEMORY = 0.7  # the weight that a visit's yield of links keeps after each later visit
_HUB_VISITS = 1.4  # a hub has yielded links on about two of its last three visits
_HUB_RATE = 0.5


@dataclass(frozen=True)
class Plan:
    rows: dict[Table, pa.Table]
    schedule: pa.Table
    host_signals: pa.Table | None = None  # for siblings.sql


def plan_visits(
    reader: Reader, visits: pa.Table, settings: RevisitSettings, earlier: pa.Table | None = None
) -> Plan:
    """Learn from `visits` and schedule their pages.

    `visits` has key, host, role, fetched_at, changed (null on a first visit), new_links, score,
    hinted_at, min_days and max_days (null for the settings' bounds). It has one visit of a page at
    most, and any before that are in `earlier`.
    """
    if not visits.num_rows:
        return Plan({}, SCHEDULE.empty_table())
    visits = reader.query(
        load(__file__, "history"),
        {"new_visits": visits, "earlier": earlier or EARLIER_VISITS.rows([])},
        near=KeyRanges.of_keys(visits["key"]),
        link_memory=_LINK_MEMORY,
        min_days=settings.min_revisit / _DAY,
        max_days=settings.max_revisit / _DAY,
    )
    estimates = learn(reader.con, visits)
    interval = np.maximum(_floats(visits, "days"), _floats(visits, "min_days"))
    rate = POLICIES[settings.policy](estimates.posterior, interval, _floats(visits, "draw"))

    # A new link is as good a reason to come back as new text.
    link_visits = _floats(estimates.pages, "link_visits")
    link_rate = link_visits / _floats(visits, "link_days").clip(min=1e-9)
    rate = np.maximum(rate + estimates.extra_rate, link_rate)
    days = _intervals(visits, rate, settings.freshness_target)
    days = np.where(_is_main_feed(reader, visits) & estimates.trusted, 0, days)
    days = np.minimum(np.maximum(days, _floats(visits, "min_days")), _floats(visits, "max_days"))
    # Links are found however soon the page changes again, so a hub is never too fast to visit.
    rate = np.where(link_visits >= _HUB_VISITS, np.minimum(rate, _HUB_RATE), rate)

    next_visit = visits["visited_at"].cast(LONG).to_numpy() + np.rint(days * 86400e6).astype(int)
    columns = [
        visits["key"],
        _rounded(_floats(estimates.pages, "change_rate")),
        _rounded(rate),
        pa.array(next_visit, TIME),
    ]
    pages = estimates.pages.drop_columns("planned_at").append_column("planned_at", columns[-1])
    rows = {ESTIMATES: ESTIMATES.conform(pages), HOST_ESTIMATES: estimates.hosts}
    return Plan(rows, pa.table(columns, schema=SCHEDULE), estimates.host_signals)


def _intervals(visits: pa.Table, rate: Floats, target: float) -> Floats:
    score = _floats(visits, "score")
    # The best interval goes as 1 / √importance. No page is allowed over twice the staleness.
    days = days_for_freshness(rate, 1 - (1 - target) / np.sqrt(score.clip(min=0.25)))
    # A young page's estimate is mostly its host's. Test it before leaving the page for long,
    # and not on the same night as all the others that were found with it.
    days = np.minimum(days, (1 + _floats(visits, "stagger")) * _floats(visits, "watched_days"))
    return np.where(np.isnan(rate), 0, days)


def _is_main_feed(reader: Reader, visits: pa.Table) -> Flags:
    """Which visits are to a host's main sitemaps and feeds, which announce its changes."""
    feeds = visits.select(["host"]).filter(pc.invert(visits["is_page"]))
    if not feeds.num_rows:
        return np.zeros(visits.num_rows, dtype=bool)
    near = KeyRanges.of_hosts(feeds["host"].unique().to_pylist())
    chosen = reader.query(load(__file__, "main_feeds"), {"feeds": feeds}, near=near)
    return np.asarray(pc.is_in(visits["key"], chosen["key"]))


def _rounded(rates: Floats) -> pa.Array:
    """Drop the digits that vary by row and by CPU, so that pages with the same past tie."""
    return pa.array(rates.astype(np.float32), mask=np.isnan(rates)).cast(REAL)


def _floats(table: pa.Table, column: str) -> Floats:
    return np.asarray(table[column].to_numpy(), dtype=np.float64)
