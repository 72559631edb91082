"""Decide when each visited page is next due, and the rate by which due pages are ranked.

Being due makes a page a candidate. Under a budget, pop then takes candidates in order of
`visit_value`. So a budget only ever brings a date forward: a tight one is enforced by that order,
and one small trial run cannot put pages off for the runs that follow.
"""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.revisit import ESTIMATES, HOST_ESTIMATES
from nightcrawl.storage.tables.table import LONG, REAL, TEXT, TIME, Table
from nightcrawl.tasks.revisit.intervals import clearing_price, days_for_freshness, days_until_worth
from nightcrawl.tasks.revisit.learn import learn
from nightcrawl.tasks.revisit.policies import POLICIES
from nightcrawl.tasks.revisit.rates import Floats
from nightcrawl.tasks.revisit.settings import RevisitSettings

SCHEDULE = pa.schema(
    {"key": TEXT, "change_rate": REAL, "planning_rate": REAL, "next_visit_at": TIME}
)

_DAY = timedelta(days=1)
_OVERBOOKING = 1.5  # more is due than fits, so pop has a choice when a host is at its capacity
_FRESH_ENOUGH = 0.995  # budget to spare is not spent on pages that are as fresh as this
_LINK_MEMORY = 0.7  # the weight that a visit's yield of links keeps after each later visit
_HUB_VISITS = 1.4  # a hub has yielded links on about two of its last three visits
_HUB_RATE = 0.5


@dataclass(frozen=True)
class Plan:
    rows: dict[Table, pa.Table]
    schedule: pa.Table


def plan_visits(
    con: DuckDBPyConnection, visits: pa.Table, settings: RevisitSettings, *, budget: int | None
) -> Plan:
    """Learn from `visits` and schedule their pages. `budget` is taken to be a night's pages.

    `visits` has key, host, fetched_at, changed (null on a first visit), new_links, score,
    hinted_at, min_days and max_days (null for the settings' bounds).
    """
    if not visits.num_rows:
        return Plan({}, SCHEDULE.empty_table())
    bounds = settings.min_revisit / _DAY, settings.max_revisit / _DAY
    visits = query(
        con,
        load(__file__, "history"),
        {"new_visits": visits},
        link_memory=_LINK_MEMORY,
        min_days=bounds[0],
        max_days=bounds[1],
    )
    lesson = learn(con, visits)
    interval = np.maximum(_floats(visits, "days"), _floats(visits, "min_days"))
    rate = POLICIES[settings.policy](lesson.belief, interval, _floats(visits, "luck"))

    # A new link is as good a reason to come back as new text.
    link_visits = _floats(visits, "link_visits")
    rate = np.maximum(rate, link_visits / _floats(visits, "link_days").clip(min=1e-9))
    price = _price(con, lesson.pages, budget, bounds) if budget else None
    days = _intervals(visits, rate, settings.freshness_target, price)
    # Links are found however soon the page changes again, so a hub is never too fast to visit.
    rate = np.where(link_visits >= _HUB_VISITS, np.minimum(rate, _HUB_RATE), rate)

    next_visit = visits["visited_at"].cast(LONG).to_numpy() + np.rint(days * 86400e6).astype(int)
    columns = [
        visits["key"],
        lesson.pages["change_rate"],
        pa.array(rate, mask=np.isnan(rate)),
        pa.array(next_visit, TIME),
    ]
    rows = {ESTIMATES: lesson.pages, HOST_ESTIMATES: lesson.hosts}
    return Plan(rows, pa.table(columns, schema=SCHEDULE))


def _intervals(visits: pa.Table, rate: Floats, target: float, price: float | None) -> Floats:
    score = _floats(visits, "score")
    # The best interval goes as 1 / √importance. No page is allowed over twice the staleness.
    days = days_for_freshness(rate, 1 - (1 - target) / np.sqrt(score.clip(min=0.25)))
    if price is not None:
        affordable = days_until_worth(price, rate, score)
        days = np.minimum(days, np.maximum(affordable, days_for_freshness(rate, _FRESH_ENOUGH)))
    # A young page's estimate is mostly its host's. Test it before leaving the page for long.
    days = np.minimum(days, 2 * _floats(visits, "watched_days"))
    days = np.where(np.isnan(rate), 0, days)
    return np.minimum(np.maximum(days, _floats(visits, "min_days")), _floats(visits, "max_days"))


def _price(
    con: DuckDBPyConnection, planned: pa.Table, budget: int, bounds: tuple[float, float]
) -> float:
    sample = query(con, load(__file__, "sample"), {"planned": planned})
    share = sample.num_rows / sample["population"][0].as_py()
    rate, score = _floats(sample, "change_rate"), _floats(sample, "score")
    return clearing_price(rate, score, budget * _OVERBOOKING * share, bounds)


def _floats(table: pa.Table, column: str) -> Floats:
    return np.asarray(table[column].to_numpy(), dtype=np.float64)
