"""Turn what a batch found and visited into rows of the frontier."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from nightcrawl.storage.key_ranges import EVERY_KEY, KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import FOUND, FRONTIER
from nightcrawl.storage.tables.revisit import SMALL_HOSTS
from nightcrawl.storage.tables.table import TEXT
from nightcrawl.tasks.entry import BASE_SCORE, SEED_SCORE, VISITS
from nightcrawl.tasks.frontier.rules import Rules

_STARTS_AT_ONCE = 100_000
_COUNTED_AS = {"page": "skipped", "requisite": "requisite"}
_TARGETS = """
    SELECT redirects_to AS key FROM near.frontier SEMI JOIN sources USING (key)
    WHERE redirects_to <> key
"""


@dataclass(frozen=True, slots=True)
class Merged:
    fresh: pa.Table  # URLs that the frontier did not know
    updated: pa.Table

    @property
    def skips(self) -> Counter[str]:
        """New URLs that were rejected on discovery. A lease counts those that it rejects later."""
        rows = self.fresh.filter((pc.field("state") == "skipped") & pc.field("unvisited"))
        groups = rows.group_by(["role", "reason"]).aggregate([([], "count_all")]).to_pylist()
        return Counter(
            {
                f"{prefix}:{group['reason']}": group["count_all"]
                for group in groups
                if (prefix := _COUNTED_AS.get(group["role"]))
            }
        )


def merge(reader: Reader, found: pa.Table, visits: pa.Table) -> Merged:
    """Each key may appear once in `found` and once in `visits`."""
    dated = found["hinted_at"].null_count < found.num_rows
    trusted = pa.table({"host": pa.array(trusted_hosts(reader.con) if dated else [], TEXT)})
    tables = {"found": found, "visits": visits, "trusted": trusted}
    near = KeyRanges.of_keys(found["key"], visits["key"])
    rows = reader.query(load(__file__, "merge"), tables, near=near, base_score=BASE_SCORE)
    return Merged(rows.filter(rows["fresh"]), rows.filter(pc.invert(rows["fresh"])))


def reopen(reader: Reader, hosts: list[str]) -> pa.Table:
    """Frontier rows that queue these hosts' postponed URLs, to be checked again at once."""
    sql = """SELECT * REPLACE ('queued' AS state, NULL AS reason, NULL AS detail, NULL AS rules)
        FROM near.frontier WHERE list_contains($hosts, host)
            AND (reason = 'junk' OR reason = 'trap' AND rules IS NULL)"""
    return reader.query(sql, {}, near=KeyRanges.of_hosts(hosts), hosts=hosts)


def render_again(reader: Reader, needs_rendering: list[tuple[str, str]]) -> pa.Table:
    """Frontier rows that queue unrendered pages whose scripts are now known to add text."""
    sql = """SELECT * REPLACE ('queued' AS state, NULL AS scripts) FROM near.frontier
        SEMI JOIN wanted USING (host, scripts) WHERE state = 'fetched' AND needs IS NULL"""
    hosts, scripts = zip(*needs_rendering, strict=True)
    tables = {"wanted": pa.table({"host": hosts, "scripts": scripts})}
    return reader.query(sql, tables, near=KeyRanges.of_hosts(hosts))


def trusted_hosts(con: DuckDBPyConnection) -> list[str]:
    """Visited hosts where at least half the changes that a sitemap or feed announced were real.

    Each host is allowed three false announcements at first.
    """
    sql = "SELECT host FROM stored.host_estimates WHERE false_hints <= true_hints + 3 ORDER BY host"
    return [host for (host,) in con.execute(sql).fetchall() if host != SMALL_HOSTS]


def admit(reader: Reader, rules: Rules, now: datetime) -> Iterator[Merged]:
    """Frontier rows for a run's start URLs, in batches."""
    con, given = reader.con, rules.scopes.given
    given = given.append_column("number", pa.array(np.arange(given.num_rows)))
    tables = {"given": given, "policies": rules.scopes.policies}
    sql, near = load(__file__, "unmerged_starts"), reader.near(FRONTIER, given["key"])
    numbers = reader.query(sql, tables, near=near, seed_score=SEED_SCORE)["number"]
    for first in range(0, len(numbers), _STARTS_AT_ONCE):
        some = tables | {"given": given.take(numbers[first : first + _STARTS_AT_ONCE])}
        found = query(con, load(__file__, "start_rows"), some, seed_score=SEED_SCORE, now=now)
        yield merge(reader, FOUND.conform(found), VISITS.rows([]))


def along_redirects(reader: Reader, keys: pa.ChunkedArray) -> str:
    """SQL for a part of the frontier that has these keys, and all that they redirect to."""
    near, seen = reader.near(FRONTIER, keys), set[str]()
    while near is not EVERY_KEY and len(keys):
        found = reader.query(_TARGETS, {"sources": pa.table({"key": keys})}, near=near)
        keys = pa.array(new := set(found["key"].to_pylist()) - seen, TEXT)
        seen |= new
        near |= KeyRanges.of_keys(keys)
    return reader.narrow("near.frontier", near)


def follow_moved_starts(
    con: DuckDBPyConnection, rules: Rules, frontier: str = "stored.frontier"
) -> Rules:
    """The rules, extended along the redirects that their seeds were last seen to make."""
    sql = load(__file__, "start_redirects").format(frontier=frontier)
    moves = query(con, sql, {"start_urls": rules.scopes.table})
    return rules.following(
        move
        for batch in moves.to_batches(_STARTS_AT_ONCE)
        for move in zip(*(column.to_pylist() for column in batch.columns), strict=True)
    )
