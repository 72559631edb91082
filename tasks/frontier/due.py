"""Run the queries that find which URLs of the frontier are due for a run."""

import hashlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.table import REAL, TEXT, Table
from nightcrawl.tasks.frontier.budget import Budget
from nightcrawl.tasks.frontier.routine import Routine, define_macros, routine_sql
from nightcrawl.tasks.frontier.rules import Rules
from nightcrawl.tasks.frontier.seeds.site import Site
from nightcrawl.tasks.web.urls.normalize import host_of

# A run waits this long for a retry, or for a host that asked for a pause. The rest is left
# for a later run.
MAX_WAIT = timedelta(seconds=90)
_DAY = timedelta(days=1)
_BOUNDS = Table("revisit_bounds", {"place": TEXT, "most": REAL, "soonest": REAL})


@dataclass(frozen=True)
class DueQuery:
    rules: Rules
    budget: Budget
    started_at: datetime
    refresh: bool
    max_revisit: timedelta
    min_revisit: timedelta = _DAY
    routine: Routine = field(default_factory=Routine)
    extracts: bool = True  # whether the run will extract the captures that are queued
    source: str = "(SELECT *, 0 AS slice FROM stored.frontier)"  # SQL for the rows to look at

    @property
    def digest(self) -> str:
        """Equal for two queries if they give each URL the same `due_at`."""
        starts = self.rules.scopes.table
        scopes = np.bitwise_xor.reduce(starts["scope_digest"].to_numpy()), starts.num_rows
        given = self._parameters(), self._revisit_bounds().to_pylist(), scopes
        return hashlib.sha256(
            (load(__file__, "due") + routine_sql() + repr(given)).encode()
        ).hexdigest()

    def ask(
        self,
        con: DuckDBPyConnection,
        name: str,
        now: datetime,
        tables: dict[str, pa.Table] | None = None,
        *,
        hosts: Collection[str] | None = None,
        with_later: bool = False,
        **parameters: object,
    ) -> pa.Table:
        """Run the query `name`.sql, which continues due.sql, for these hosts or for all."""
        rules = self.rules
        con.execute(load(__file__, "visit_value"))
        define_macros(con)
        due = load(__file__, "due").format(source=self.source, routine=routine_sql())
        given = {
            "revisit_bounds": self._revisit_bounds(),
            "start_urls": rules.scopes.table,
            "hosts_given": pa.table({"host": pa.array(hosts or (), TEXT)}),
        }
        with _join_order_as_written(con):
            return query(
                con,
                due + load(__file__, name),
                given | (tables or {}),
                now=now,
                every_host=hosts is None,
                started_at=self.started_at,
                with_later=with_later,
                **self._parameters(),
                **parameters,
            )

    def _parameters(self) -> dict[str, object]:
        return {
            "max_wait": MAX_WAIT.total_seconds(),
            "refresh_before": self.started_at if self.refresh else None,
            "general_digest": self.rules.general_digest,
            "early": self.rules.settings.schedule_gap.total_seconds() / 2,
            "max_days": self.max_revisit / _DAY,
            "soonest": self._soonest(),
            "min_days": self.min_revisit / _DAY,
            "extracts": self.extracts,
        } | (Routine() if self.refresh else self.routine).parameters

    def _revisit_bounds(self) -> pa.Table:
        """Each site's longest and shortest wait between visits, by seed and by host."""
        sites, days = self.rules.settings.site, dict[str, tuple[float, float | None]]()
        if any(site.max_revisit or site.min_revisit or site.max_pages for site in sites):
            for site in reversed(sites):  # the first site with a seed or host wins
                wait = max(site.max_revisit or self.max_revisit, site.min_revisit or timedelta(0))
                places = (*site.seeds, *map(host_of, site.seeds))
                days |= dict.fromkeys(places, (wait / _DAY, self._soonest(site)))
        rows = ({"place": p, "most": most, "soonest": least} for p, (most, least) in days.items())
        return _BOUNDS.rows(rows)

    def _soonest(self, site: Site | None = None) -> float | None:
        """The days before a budget may be spent on a page again, or None if there is no budget."""
        if not (self.rules.settings.max_pages or (site and site.max_pages)):
            return None
        return ((site and site.min_revisit) or self.min_revisit) / _DAY


@contextmanager
def _join_order_as_written(con: DuckDBPyConnection) -> Iterator[None]:
    """Keep the query's join order. DuckDB underestimates a host's rows, and would hash millions."""
    con.execute("SET disabled_optimizers = 'build_side_probe_side,join_order,common_subplan'")
    try:
        yield
    finally:
        con.execute("RESET disabled_optimizers")
