"""Turn what a batch found and visited into rows of the frontier."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.table import TEXT
from nightcrawl.tasks.frontier.entry import (
    BASE_SCORE,
    BUCKETS,
    FOUND,
    SEED_SCORE,
    VISITS,
)
from nightcrawl.tasks.frontier.rules import Rules

_STARTS_AT_ONCE = 100_000


@dataclass(frozen=True, slots=True)
class Merged:
    fresh: pa.Table  # URLs that the frontier did not know
    updated: pa.Table


def merge(con: DuckDBPyConnection, found: pa.Table, visits: pa.Table) -> Merged:
    """Each key may appear once in `found` and once in `visits`."""
    dated = found["hinted_at"].null_count < found.num_rows
    trusted = pa.table({"host": pa.array(trusted_hosts(con) if dated else [], TEXT)})
    tables = {"found": found, "visits": visits, "trusted": trusted}
    rows = query(con, load(__file__, "merge"), tables, base_score=BASE_SCORE, buckets=len(BUCKETS))
    return Merged(rows.filter(rows["fresh"]), rows.filter(pc.invert(rows["fresh"])))


def reopen(con: DuckDBPyConnection, hosts: list[str]) -> pa.Table:
    """Rows that have these hosts' junk judged again at once."""
    sql = """SELECT * REPLACE ('queued' AS state, NULL AS reason, NULL AS detail, NULL AS rules)
        FROM stored.frontier WHERE reason = 'junk' AND list_contains($hosts, host)"""
    return query(con, sql, {}, hosts=hosts)


def render_again(con: DuckDBPyConnection, proved: list[tuple[str, str]]) -> pa.Table:
    """Rows that make due the pages that were kept plain before their code was known to matter."""
    sql = """SELECT * REPLACE ('queued' AS state, NULL AS scripts) FROM stored.frontier
        SEMI JOIN proved USING (host, scripts) WHERE state = 'fetched' AND needs IS NULL"""
    return query(
        con, sql, {"proved": pa.table(list(zip(*proved, strict=True)), ["host", "scripts"])}
    )


def trusted_hosts(con: DuckDBPyConnection) -> list[str]:
    """Visited hosts where at least half the changes that a sitemap or feed announced were real.

    Each starts with credit for three false ones: its chance to prove itself.
    """
    sql = "SELECT host FROM stored.host_estimates WHERE false_hints <= true_hints + 3 ORDER BY host"
    return [host for (host,) in con.execute(sql).fetchall()]


def admit(con: DuckDBPyConnection, rules: Rules, now: datetime) -> Iterator[Merged]:
    """Rows for the URLs that a run was asked for by name, some at a time."""
    given = rules.scopes.given
    given = given.append_column("number", pa.array(np.arange(given.num_rows)))
    tables = {"given": given, "policies": rules.scopes.policies}
    numbers = query(con, load(__file__, "unsettled"), tables, seed_score=SEED_SCORE)["number"]
    for first in range(0, len(numbers), _STARTS_AT_ONCE):
        some = tables | {"given": given.take(numbers[first : first + _STARTS_AT_ONCE])}
        found = query(con, load(__file__, "named"), some, seed_score=SEED_SCORE, now=now)
        yield merge(con, FOUND.conform(found), VISITS.rows([]))


def follow_moved_starts(con: DuckDBPyConnection, rules: Rules) -> Rules:
    """The rules, extended along the redirects that their seeds were last seen to make."""
    moves = query(con, load(__file__, "moves"), {"starts": rules.scopes.table})
    return rules.following(
        move
        for batch in moves.to_batches(_STARTS_AT_ONCE)
        for move in zip(*(column.to_pylist() for column in batch.columns), strict=True)
    )
