"""A simulated web, and ways to revisit it. Pages are numbers, and night N is day N of 1970."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.storage.tables.outage import OUTAGES
from nightcrawl.storage.tables.revisit import ESTIMATES, HOST_ESTIMATES
from nightcrawl.storage.tables.table import FLAG, LONG, REAL, TEXT, TIME
from nightcrawl.tasks.frontier.budget import Budget
from nightcrawl.tasks.frontier.due import DueQuery
from nightcrawl.tasks.frontier.rules import Rules
from nightcrawl.tasks.frontier.seeds.scope import Scope
from nightcrawl.tasks.frontier.settings import FrontierSettings
from nightcrawl.tasks.revisit import plan
from nightcrawl.tasks.revisit.rates import Floats
from nightcrawl.tasks.revisit.settings import RevisitSettings
from tests.memory_store import memory_store, upsert

Pages = NDArray[np.int64]
Changes = NDArray[np.bool_] | None

_DAY = 86_400_000_000
PAGES, HOSTS, NIGHTS = 20_000, 200, 120
_SEED = "http://web.test/"


class Revisitor(Protocol):
    def choose(self, night: int) -> Pages: ...

    def record(self, night: int, pages: Pages, changed: Changes) -> None: ...


class Production:
    """nightcrawl's own planner, and pop's queries for what is due and best, over one queue."""

    def __init__(self, host: Pages, score: Floats, budget: int | None, policy: Any) -> None:
        self.host, self.score, self.budget = host, score, budget
        self.settings = RevisitSettings(policy=policy)
        self.visited, self.due = np.zeros((2, len(score)), dtype=np.int64)
        self.rate = np.zeros(len(score))
        self.con = memory_store(ESTIMATES, HOST_ESTIMATES, OUTAGES)
        self.keys = pa.array(np.arange(len(score))).cast(TEXT)
        self.rules = Rules(FrontierSettings(), [Scope(_SEED)], today=datetime.now(UTC).date())

    def choose(self, night: int) -> Pages:
        self._store_frontier()
        now, most = datetime.fromtimestamp(night * 86400, UTC), self.budget or len(self.score)
        budget = Budget(self.rules.settings, {})
        due = DueQuery(self.rules, budget, now, False, self.settings.max_revisit)
        wanted = pa.table({"host": ["web.test"], "lane": ["revisit"], "urls": [most]})
        taken = due.ask(self.con, "take", now, {"wanted": wanted}, most=most)
        return np.asarray(taken["key"].cast(LONG))

    def _store_frontier(self) -> None:
        count = len(self.score)
        same = {"host": "web.test", "seed": _SEED, "role": "page", "state": "fetched"}
        same |= {"capture_id": "stored", "bucket": 0, "failures": 0}
        rows = FRONTIER.rows([same]).take(np.zeros(count, dtype=int))
        columns = dict(zip(rows.column_names, rows.columns, strict=True)) | {
            "key": self.keys,
            "score": self.score,
            "visited_at": pa.array(self.visited, TIME),
            "next_visit_at": pa.array(self.due, TIME),
            "planning_rate": pa.array(self.rate, mask=np.isnan(self.rate)),
        }
        self.con.register("simulated", pa.table(columns))
        self.con.execute("CREATE OR REPLACE VIEW stored.frontier AS FROM simulated")

    def record(self, night: int, pages: Pages, changed: Changes) -> None:
        count = len(pages)
        visits = {
            "key": pa.array(pages).cast(TEXT),
            "host": pa.array(self.host[pages]).cast(TEXT),
            "fetched_at": pa.array(np.full(count, night * _DAY), TIME),
            "changed": pa.nulls(count, FLAG) if changed is None else changed,
            "new_links": np.zeros(count, dtype=int),
            "score": self.score[pages],
            "hinted_at": pa.nulls(count, TIME),
            "min_days": pa.nulls(count, REAL),
            "max_days": pa.nulls(count, REAL),
        }
        planned = plan.plan_visits(self.con, pa.table(visits), self.settings, budget=self.budget)
        for table, rows in planned.rows.items():
            upsert(self.con, table, rows)
        scheduled = planned.schedule["key"].cast(LONG).to_numpy()
        self.visited[scheduled] = night * _DAY
        self.due[scheduled] = planned.schedule["next_visit_at"].cast(LONG).to_numpy()
        self.rate[scheduled] = planned.schedule["planning_rate"].to_numpy()


class Oracle:
    """Knows tonight's true rates, and is free to abandon a page for good."""

    def __init__(self, rates: Floats, score: Floats, budget: int) -> None:
        self.rates, self.score, self.budget = rates, score, budget
        self.visited = np.zeros(len(score))

    def choose(self, night: int) -> Pages:
        rate = self.rates[night]
        changes = rate * (night - self.visited)
        value = self.score * (-np.expm1(-changes) - changes * np.exp(-changes)) / rate
        return np.argsort(-value)[: self.budget]

    def record(self, night: int, pages: Pages, changed: Changes) -> None:
        self.visited[pages] = night


@dataclass(frozen=True)
class World:
    host: np.ndarray
    importance: Floats
    rates: Floats  # by night and page
    first_change: Floats  # days from each night to the page's next change


def make_world(seed: int, *, equal: bool = False, restless: bool = False) -> World:
    chance = np.random.default_rng(seed)
    host = np.arange(PAGES) % HOSTS
    log_rate = chance.normal(np.log(1 / 30), 1.3, HOSTS)[host] + chance.normal(0, 1.3, PAGES)
    importance = 1 + chance.pareto(1.5, PAGES)
    rates = np.tile(np.exp(log_rate), (NIGHTS, 1))
    if restless:
        # Each page's log rate drifts by 0.1 a night. A host bursts to ten times its rates about
        # once in a hundred nights, for five.
        rates *= np.exp(chance.normal(0, 0.1, rates.shape).cumsum(axis=0))
        for night, bursting in zip(*np.nonzero(chance.random((NIGHTS, HOSTS)) < 0.01), strict=True):
            rates[night : night + 5, host == bursting] *= 10
    importance = np.ones(PAGES) if equal else importance / importance.mean()
    return World(host, importance, rates, chance.exponential(1 / rates))


def simulate(world: World, revisitor: Revisitor) -> tuple[float, float]:
    """Return the freshness, and the share of pages fetched a night."""
    stale = np.zeros(PAGES, dtype=bool)
    revisitor.record(0, np.arange(PAGES), None)
    freshness, fetched = [], []
    for night in range(1, NIGHTS):
        stale |= world.first_change[night - 1] < 1
        chosen = revisitor.choose(night)
        revisitor.record(night, chosen, stale[chosen])
        stale[chosen] = False
        current = ~stale * world.first_change[night].clip(max=1)
        freshness.append(np.average(current, weights=world.importance))
        fetched.append(len(chosen) / PAGES)
    return float(np.mean(freshness[-60:])), float(np.mean(fetched[-60:]))
