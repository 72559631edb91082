"""A simulated web, and ways to revisit it. Pages are numbers, and night N is day N of 1970."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nightcrawl.storage.sql import registered
from nightcrawl.storage.tables.crawl import FRONTIER, PAGE_TOTALS
from nightcrawl.storage.tables.crawl import HOSTS as HOSTS_TABLE
from nightcrawl.storage.tables.outage import OUTAGES
from nightcrawl.storage.tables.revisit import ESTIMATES, HOST_ESTIMATES
from nightcrawl.storage.tables.table import FLAG, LONG, REAL, TEXT, TIME
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.tasks.frontier.allocation import is_enough_for_each
from nightcrawl.tasks.frontier.budget import Budget
from nightcrawl.tasks.frontier.due import DueQuery
from nightcrawl.tasks.frontier.routine import Routine
from nightcrawl.tasks.frontier.rules import Rules
from nightcrawl.tasks.frontier.seeds.scope import Scope
from nightcrawl.tasks.frontier.settings import FrontierSettings
from nightcrawl.tasks.revisit.rates import Floats
from nightcrawl.tasks.revisit.settings import RevisitSettings
from nightcrawl.tasks.revisit.task import revisit
from tests.memory_store import memory_store, reader, upsert

Pages = NDArray[np.int64]
Changes = NDArray[np.bool_] | None

PAGES, HOSTS, NIGHTS = 20_000, 200, 120
_SEED = "http://web.test/"


class Revisitor(Protocol):
    def choose(self, night: int) -> Pages: ...

    def record(self, night: int, pages: Pages, changed: Changes) -> None: ...


class Production:
    """nightcrawl's own planner, and pop's rules for what is due and for sharing a budget."""

    def __init__(self, host: Pages, score: Floats, budget: int | None, policy: Any) -> None:
        self.host, self.settings = host, RevisitSettings(policy=policy)
        self.con = memory_store(
            FRONTIER, HOSTS_TABLE, ESTIMATES, HOST_ESTIMATES, OUTAGES, PAGE_TOTALS, PENDING
        )
        limits = FrontierSettings(max_pages=budget)
        self.rules = Rules(limits, [Scope(_SEED)], today=datetime.now(UTC).date())
        same = {"seed": _SEED, "role": "page", "state": "fetched", "capture_id": "stored"}
        same |= {"failures": 0, "misses": 0}
        rows = (
            same | {"key": str(page), "host": f"h{at}.test", "domain": f"h{at}.test", "score": own}
            for page, (at, own) in enumerate(zip(host, score, strict=True))
        )
        upsert(self.con, FRONTIER, FRONTIER.rows(rows))

    def choose(self, night: int) -> Pages:
        """The winners of the budget. With no links to find, all of it goes to revisits."""
        now, budget = _date(night), Budget(self.rules.settings, {})
        bounds = self.settings.max_revisit, self.settings.min_revisit
        due, left = DueQuery(self.rules, budget, now, False, *bounds), budget.left or len(self.host)
        each_host = is_enough_for_each(left, len(np.unique(self.host)))
        winners = due.ask(self.con, "best_revisits", now, revisits=left, each_host=each_host)
        keys = pc.list_flatten(winners["keys"])
        self._fetch(night, keys)
        return np.sort(keys.cast(LONG).to_numpy())

    def record(self, night: int, pages: Pages, changed: Changes) -> None:
        count, keys = len(pages), pa.array(pages).cast(TEXT)
        if changed is None:
            self._fetch(night, keys)
        visits = {
            "key": keys,
            "host": pa.array([f"h{at}.test" for at in self.host[pages]], TEXT),
            "fetched_at": pa.repeat(pa.scalar(_date(night), TIME), count),
            "changed": pa.nulls(count, FLAG) if changed is None else changed,
            "new_links": np.zeros(count, dtype=int),
            "min_days": pa.nulls(count, REAL),
            "max_days": pa.nulls(count, REAL),
        }
        revised = revisit.fn(reader(self.con), pa.table(visits), self.settings, Routine())
        for table, rows in revised.items():
            upsert(self.con, table, rows)

    def _fetch(self, night: int, keys: pa.Array | pa.ChunkedArray) -> None:
        with registered(self.con, fetched=pa.table({"key": keys})):
            self.con.execute(
                "UPDATE stored.frontier SET visited_at = $now, next_visit_at = $now "
                "WHERE key IN (FROM fetched)",
                {"now": _date(night)},
            )


def _date(night: int) -> datetime:
    return datetime.fromtimestamp(night * 86400, UTC)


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
    first_change: Floats  # days from each night to each page's next change
    rates: Floats | None = None  # by night and page, where they are known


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
    return World(host, importance, chance.exponential(1 / rates), rates)


def simulate(world: World, revisitor: Revisitor, scored: int = 60) -> tuple[float, float]:
    """Return the freshness, and the share of pages fetched a night, over the last nights."""
    nights, pages = world.first_change.shape
    stale = np.zeros(pages, dtype=bool)
    revisitor.record(0, np.arange(pages), None)
    freshness, fetched = [], []
    for night in range(1, nights):
        stale |= world.first_change[night - 1] <= 1
        chosen = revisitor.choose(night)
        revisitor.record(night, chosen, stale[chosen])
        stale[chosen] = False
        current = ~stale * world.first_change[night].clip(max=1)
        freshness.append(np.average(current, weights=world.importance))
        fetched.append(len(chosen) / pages)
    return float(np.mean(freshness[-scored:])), float(np.mean(fetched[-scored:]))
