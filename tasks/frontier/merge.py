"""Turn what a batch found and visited into rows of the frontier."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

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
    Found,
    Role,
    to_rows,
)
from nightcrawl.tasks.frontier.rules import Rules
from nightcrawl.tasks.web.urls import domain_of, host_of, identity

# A page that redirects while its site is down has not moved.
_MOVES = """SELECT key, redirects_to FROM stored.frontier SEMI JOIN starts USING (key)
    WHERE redirects_to IS NOT NULL AND NOT (
        capture_id IS NOT NULL AND regexp_extract(key, '^[^/]*//[^/]*') IN (
            SELECT origin FROM stored.outages WHERE state = 'collapsed' AND len(redirected) > 0))
    ORDER BY key"""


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


def trusted_hosts(con: DuckDBPyConnection) -> list[str]:
    """Visited hosts where at least half the changes that a sitemap or feed announced were real.

    Each starts with credit for three false ones: its chance to prove itself.
    """
    sql = "SELECT host FROM stored.host_estimates WHERE false_hints <= true_hints + 3 ORDER BY host"
    return [host for (host,) in con.execute(sql).fetchall()]


def admit(con: DuckDBPyConnection, urls: Iterable[str], rules: Rules, now: datetime) -> Merged:
    """Rows for the URLs that a run was asked for by name."""
    found: dict[str, Found] = {}
    for url in urls:
        key, host = identity(url), host_of(url)
        scope = rules.starts[key]
        # A page wanted only for itself is no seed: to other runs it is as if one link away.
        seed, depth = (scope.seed, 0) if scope else (None, 1)
        found[key] = Found(key, url, host, domain_of(host), Role.PAGE, seed, depth, now)
        found[key].gain = SEED_SCORE * scope.weight if scope else 0.0
    return merge(con, to_rows(FOUND, list(found.values())), VISITS.rows([]))


def follow_moved_starts(con: DuckDBPyConnection, rules: Rules) -> None:
    """Extend the rules along the redirects that their seeds were last seen to make."""
    keys = list(rules.starts)
    while keys:
        starts = pa.table({"key": pa.array(keys, TEXT)})
        moves = query(con, _MOVES, {"starts": starts}).to_pylist()
        keys = [m["redirects_to"] for m in moves if rules.follow_start(m["key"], m["redirects_to"])]
