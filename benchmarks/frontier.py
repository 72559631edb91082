"""A pop and a commit of 10,000 URLs, as the frontier grows.

python -m benchmarks.frontier [MILLIONS...]
"""

import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pyarrow as pa

from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.state import Run
from nightcrawl.flows.settings.model import Settings
from nightcrawl.storage.rewrite.merge import rewrite, tidy
from nightcrawl.storage.sql import query
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.storage.tables.table import Table
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.frontier.entry import FOUND, VISITS
from nightcrawl.tasks.frontier.grants import grant
from nightcrawl.tasks.frontier.lease import Lease
from nightcrawl.tasks.frontier.merge import merge
from nightcrawl.tasks.frontier.pop import partition, write_leases

SEED = "http://127.0.0.1/"  # no request is made: the leases are written, and never worked
BATCH = 10_000
_QUEUED = """
    SELECT *, 'https://' || host || '/articles/' || md5(n::TEXT)[:12] || '/' || n AS key,
        key AS url, host AS domain,
        (md5_number_lower(host) % 256)::UTINYINT AS bucket, 'page' AS role,
        $seed AS seed, 'queued' AS state, 3 AS depth, 0 AS hops, 0 AS failures, 0 AS misses,
        0.15 + (hash(n) % 1000) / 100 AS score, $now AS discovered_at, $now AS next_visit_at
    FROM (SELECT n, 'site' || n // 1000 || '.test' AS host FROM range($start, $stop) r(n))
    ORDER BY bucket, host, key
"""
_VISITED = """
    SELECT * REPLACE ('fetched' AS state, $now AS visited_at,
        $now + INTERVAL 1 DAY AS next_visit_at)
    FROM urls
"""
# Each visited page names one URL that is new, and one that is known.
_FOUND = """
    SELECT * REPLACE (key || suffix AS key, url || suffix AS url, url AS discovered_from),
        0.1 AS gain, NULL AS min_days
    FROM urls, (VALUES (''), ('/more')) s(suffix)
"""


def fill(writer: Writer, table: Table, sql: str, count: int, **parameters: object) -> None:
    """Store `count` rows, merged as `compact` leaves them. `sql` makes those in a range."""
    for start in range(0, count, 10**6):
        stop = min(start + 10**6, count)
        rows = query(writer.con, sql, {}, start=start, stop=stop, **parameters)
        writer.commit(fresh={table: with_nulls(table, rows)})
    parts = writer.manifest.of(table.name)
    writer.commit(add=rewrite(writer, table, parts), drop=parts)


def with_nulls(table: Table, rows: pa.Table) -> pa.Table:
    for name in table.columns.keys() - set(rows.column_names):
        rows = rows.append_column(name, pa.nulls(rows.num_rows, table.columns[name]))
    return table.conform(rows)


@contextmanager
def store_of(urls: int) -> Iterator[Writer]:
    with tempfile.TemporaryDirectory() as folder, Writer.open(Store(folder)) as writer:
        fill(writer, FRONTIER, _QUEUED, urls, seed=SEED, now=datetime.now(UTC) - timedelta(hours=1))
        yield writer


def start_run(writer: Writer, max_pages: int | None = None) -> Run:
    settings = Settings(store=writer.store.location, scope="any", max_pages=max_pages)
    return Run(writer, Request(settings=settings, seeds=(SEED,)))


def pop(writer: Writer, run: Run, now: datetime) -> pa.Table:
    def lease(domains: frozenset[str], hosts: dict) -> Lease:
        times = {"ends_at": now, "expires_at": now}
        return Lease(id="l", run_id="r", domains=domains, hosts=hosts, address_slots=8, **times)

    found = run.survey(now, ready_by=now, busy=(), most_hosts=250)
    grants = grant(writer.con, run.due, now, found.ready, most_urls=BATCH)
    for one in grants:  # as when a lease ends
        run.charge({one.work.host: sum(one.urls.values()) - one.allowance})
    [written] = write_leases(writer, run.due, now, partition(grants, 1), lease)
    return written.scratch(writer.store).get_table("urls")


def commit(writer: Writer, urls: pa.Table, now: datetime) -> None:
    visits = VISITS.conform(query(writer.con, _VISITED, {"urls": urls}, now=now))
    merged = merge(writer.con, FOUND.conform(query(writer.con, _FOUND, {"urls": urls})), visits)
    writer.commit({FRONTIER: merged.updated}, fresh={FRONTIER: merged.fresh})
    tidy(writer, threading.Event())


def measure(writer: Writer, run: Run, rounds: int = 10) -> str:
    popping = committing = taken = 0.0
    for _ in range(rounds):
        now, began = datetime.now(UTC), time.monotonic()
        batch = pop(writer, run, now)
        popped = time.monotonic()
        commit(writer, batch, now)
        popping, committing = popping + popped - began, committing + time.monotonic() - popped
        taken += batch.num_rows
    return (
        f"pop of {taken / rounds:,.0f} in {popping / rounds:.2f} s, "
        f"commit in {committing / rounds:.2f} s (mean of {rounds} rounds)"
    )


def sizes() -> list[int]:
    return [int(float(millions) * 10**6) for millions in sys.argv[1:] or (1, 3, 10)]


if __name__ == "__main__":
    for urls in sizes():
        with store_of(urls) as writer:
            for name, budget in (("no budget", None), ("max_pages", 10**7)):
                print(f"{urls:>10,} URLs, {name}: {measure(writer, start_run(writer, budget))}")
