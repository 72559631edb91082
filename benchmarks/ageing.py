"""How fast a store still answers after a year of nights.

    python -m benchmarks.ageing [--nights 365] [--pages 20000] [--visits 2000] [--store FOLDER]

The rows are synthetic, and no WARC file is written. The commits are a crawl's: one for each
batch's fetches and one for its text, through the real writer, merge policy and sweep. One visit
in ten finds a change. The store is timed as the nights left it, and again after `compact`.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa

from nightcrawl.storage.ids import new_id
from nightcrawl.storage.rewrite import merge
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.store import Store
from nightcrawl.storage.sweep import sweep
from nightcrawl.storage.tables.crawl import FETCHES, FRONTIER, HOSTS, LINKS, RUNS
from nightcrawl.storage.tables.revisit import ESTIMATES
from nightcrawl.storage.tables.table import Table
from nightcrawl.storage.tables.text import CHANGES, FINGERPRINTS, PAGES, PENDING, TEXTS
from nightcrawl.storage.writer import Writer

BATCH = 500
REPEATS = 5
URL = "https://site7.test/articles/7"
LINKS_OF = """
SELECT fetch_id, key AS source_key, seed || 'articles/' || hash(key, n) % $pages AS target_key,
    target_key AS target, role, 'read more' AS anchor, false AS nofollow
FROM changed, range(40) r(n)
"""


def fit(table: Table, rows: pa.Table) -> pa.Table:
    """The table's columns, with nulls for those that `rows` lacks."""
    nulls = pa.nulls(rows.num_rows)
    return pa.table({n: rows[n] if n in rows.column_names else nulls for n in table.columns})


def commit_batch(writer: Writer, visits: pa.Table, pages: int, *, first: bool) -> None:
    changed = visits.filter(visits["changed"])
    links = query(writer.con, LINKS_OF, {"changed": changed}, pages=pages)
    hosts = visits.group_by("host").aggregate([])
    queued = writer.write(PENDING, fit(PENDING, visits), may_replace=False)
    frontier = {FRONTIER: fit(FRONTIER, visits)}
    writer.commit(
        {HOSTS: fit(HOSTS, hosts)} | ({} if first else frontier),
        fresh={FETCHES: fit(FETCHES, visits), LINKS: links} | (frontier if first else {}),
        add=[queued],
    )
    seen = {PAGES: visits, ESTIMATES: visits, FRONTIER: visits, FINGERPRINTS: changed}
    writer.commit(
        {table: fit(table, rows) for table, rows in seen.items()},
        fresh={table: fit(table, changed) for table in (TEXTS, CHANGES)},
        drop=[queued],
    )
    merge.merge_files(writer, threading.Event())


def live_through(store: Store, nights: int, pages: int, visits: int) -> None:
    chance, today = random.Random(0), datetime.now(UTC)
    with Writer.open(store) as writer:
        for night in range(nights):
            now, run_id, first = today - timedelta(days=nights - night), new_id(), night == 0
            due = list(range(pages)) if first else chance.sample(range(pages), min(visits, pages))
            run = {"run_id": run_id, "kind": "nightly", "started_at": now, "updated_at": now}
            writer.commit({RUNS: RUNS.rows([run | {"outcome": "running", "counts": "{}"}])})
            for start in range(0, len(due), BATCH):
                values = {"pages": due[start : start + BATCH], "run_id": run_id, "now": now}
                rows = query(writer.con, load(__file__, "ageing"), {}, first=first, **values)
                commit_batch(writer, rows, pages, first=first)
            # Simulated nights pass in no time, so only the last is left in its grace period.
            if night < nights - 1:
                sweep(writer, timedelta(0))
            counts = json.dumps({"requests": len(due)})
            end = {"outcome": "finished", "stop_reason": "done", "seconds": 600, "counts": counts}
            writer.commit({RUNS: RUNS.rows([run | end])})
            print(f"night {night + 1} of {nights}", end="\r", file=sys.stderr)


def timed(store: Store, *args: str) -> tuple[float, str]:
    command = [sys.executable, "-m", "nightcrawl", *args, "--store", store.location]
    began = time.perf_counter()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return time.perf_counter() - began, output


def report(store: Store, label: str) -> None:
    point = "sql", f"SELECT title, text FROM pages WHERE url = '{URL}'", "--format", "json"
    assert [row["title"] for row in json.loads(timed(store, *point)[1])] == ["Article 7"]
    status, lookup = (
        statistics.median(timed(store, *command)[0] for _ in range(REPEATS))
        for command in (["status"], point)
    )
    parts = store.manifest().parts
    size = sum(part.size for part in parts) / 1e6
    print(f"| {label} | {len(parts)} | {size:,.0f} MB | {status:.2f} s | {lookup:.2f} s |")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time a store after many simulated nights.")
    parser.add_argument("--nights", type=int, default=365)
    parser.add_argument("--pages", type=int, default=20_000)
    parser.add_argument("--visits", type=int, default=2_000, help="each night")
    parser.add_argument("--store", type=Path, help="a new folder in which to keep the store")
    options = parser.parse_args()
    if options.store and options.store.exists():
        parser.error(f"{options.store} exists; name a new folder")
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(options.store or scratch)
        live_through(store, options.nights, options.pages, options.visits)
        print(f"\n{store.manifest().number:,} commits. Whole processes, median of {REPEATS}.\n")
        print("| store | Parquet files | size | `status` | point query |\n|---|---|---|---|---|")
        report(store, f"after {options.nights} nights")
        seconds, _ = timed(store, "compact", "--now")
        report(store, f"after `compact`, which took {seconds:.1f} s")


if __name__ == "__main__":
    main()
