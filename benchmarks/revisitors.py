"""The contenders in the freshness benchmark. Pages are numbers, and night N is day N of 1970."""

from datetime import timedelta
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from benchmarks.memory_store import memory_store, upsert
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.revisit import ESTIMATES, HOST_ESTIMATES
from nightcrawl.storage.tables.table import FLAG, LONG, REAL, TEXT, TIME
from nightcrawl.tasks.revisit import plan
from nightcrawl.tasks.revisit.rates import Floats
from nightcrawl.tasks.revisit.settings import RevisitSettings

Pages = NDArray[np.int64]
Changes = NDArray[np.bool_] | None

_DAY = 86_400_000_000
# The frontier's rule for revisits, without its leases and its share for discovery.
_POP = """
    SELECT page FROM known
    WHERE $now >= due - least((due - visited) / 2, 0.5)
    ORDER BY $now - visited >= $longest DESC, visit_value(score, rate, $now - visited) DESC, page
    LIMIT $budget
"""


class Revisitor(Protocol):
    def choose(self, night: int) -> Pages: ...

    def record(self, night: int, pages: Pages, changed: Changes) -> None: ...


class Production:
    """nightcrawl's own planner and ranking."""

    def __init__(self, host: Pages, score: Floats, budget: int | None, policy: Any) -> None:
        self.host, self.score, self.budget = host, score, budget
        self.settings = RevisitSettings(policy=policy)
        self.visited, self.due, self.rate = np.zeros((3, len(score)))
        self.con = memory_store(ESTIMATES, HOST_ESTIMATES)
        self.con.execute(load(plan.__file__, "value"))

    def choose(self, night: int) -> Pages:
        known = {"page": np.arange(len(self.score)), "score": self.score, "due": self.due}
        known |= {"visited": self.visited, "rate": pa.array(self.rate, mask=np.isnan(self.rate))}
        longest = self.settings.max_revisit / timedelta(days=1)
        limits = {"now": night, "longest": longest, "budget": self.budget}
        return np.asarray(query(self.con, _POP, {"known": pa.table(known)}, **limits)["page"])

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
        self.visited[scheduled] = night
        self.due[scheduled] = planned.schedule["next_visit_at"].cast(LONG).to_numpy() / _DAY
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


class Nutch:
    """Wait 40% longer after no change and 20% less after one; take due pages by importance."""

    def __init__(self, score: Floats, budget: int) -> None:
        self.by_score, self.budget = np.argsort(-score, kind="stable"), budget
        self.visited = np.zeros(len(score))
        self.interval = np.full(len(score), len(score) / budget)

    def choose(self, night: int) -> Pages:
        due = self.visited + self.interval <= night + 0.5
        return self.by_score[due[self.by_score]][: self.budget]

    def record(self, night: int, pages: Pages, changed: Changes) -> None:
        self.visited[pages] = night
        if changed is not None:
            self.interval[pages] = (self.interval[pages] * np.where(changed, 0.8, 1.4)).clip(1, 60)
