"""Time each page of `nightcrawl browse` on a synthetic store with a history.

    python -m benchmarks.browse [--pages 100000] [--store FOLDER]

The store is that of benchmarks.time_travel, with a frontier and 30 links a page. Each page is timed
on the store at rest, and then as during a crawl: just after a commit that rewrote 200 pages.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

import httpx

from benchmarks import time_travel
from benchmarks.large_store import texts, with_nulls
from nightcrawl.storage.search import discard_index
from nightcrawl.storage.sql import query
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import FRONTIER, LINKS
from nightcrawl.storage.tables.text import PAGES, TEXTS
from nightcrawl.storage.writer import Writer

_TIMES = 5
_ROWS = {
    FRONTIER: """
        SELECT key, url, host, 'page' AS role, 'fetched' AS state, version_id AS capture_id,
            first_seen_at AS discovered_at, fetched_at AS visited_at, 1 AS score
        FROM stored.pages ORDER BY key""",
    LINKS: """
        WITH pages AS (SELECT *, row_number() OVER (ORDER BY key) - 1 AS n FROM stored.pages)
        SELECT source.version_id AS fetch_id, source.key AS source_key, target.key AS target_key,
            target.url AS target, 'page' AS role, 'Article' AS anchor, false AS nofollow
        FROM pages source, range(30) l(link), pages target
        WHERE target.n = source.n // 1000 * 1000 + if(link < 20, link, hash(source.n, link) % 1000)
        ORDER BY target_key""",
}
_EDITED = (
    "SELECT url FROM stored.changes WHERE kind = 'changed' GROUP BY url ORDER BY count(*) DESC"
)
_REWRITTEN = "FROM stored.pages ORDER BY key LIMIT 200 OFFSET $n * 200"


def fill(writer: Writer, pages: int) -> None:
    time_travel.fill(writer, pages, nights=30)
    for table, sql in _ROWS.items():
        writer.commit(fresh={table: with_nulls(table, query(writer.con, sql, {}))})


def addresses(writer: Writer) -> dict[str, str]:
    url = query(writer.con, f"{_EDITED} LIMIT 1", {})["url"][0].as_py()
    words, host = " ".join(texts()[0].as_py().split()[:2]), url.split("/")[2]
    domain = host.partition(".")[2]
    pages = {
        "sites": ("/", {}),
        "search": ("/search", {"q": words}),
        "search in one site": ("/search", {"q": words, "site": host}),
        "search in all, by date": ("/search", {"q": words, "site": domain, "since": "2026-03-05"}),
        "a page": ("/page", {"url": url}),
        "an unknown URL": ("/page", {"url": f"{url}/x"}),
        "a diff": ("/diff", {"url": url}),
        "changes": ("/changes", {}),
        "changes of one site": ("/changes", {"site": host}),
        "coverage": ("/site", {"host": host}),
        "a site's documents": ("/site", {"host": host, "reason": "document"}),
    }
    return {name: f"{path}?{urlencode(given)}" for name, (path, given) in pages.items()}


def rewrite_some(writer: Writer) -> None:
    pages = query(writer.con, _REWRITTEN, {}, n=writer.manifest.number % 5)
    writer.commit({PAGES: pages, TEXTS: writer.look_up(TEXTS, pages["version_id"].to_pylist())})


def seconds(client: httpx.Client, address: str, before: Callable[[], None]) -> float:
    def once() -> float:
        before()
        return client.get(address).raise_for_status().elapsed.total_seconds()

    return median(once() for _ in range(_TIMES))


def measure(writer: Writer) -> None:
    discard_index(writer.store)
    line = [sys.executable, "-m", "nightcrawl", "browse", "--store", writer.store.location]
    with subprocess.Popen([*line, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            origin, began = server.stdout.readline().split()[-1], time.monotonic()
            client = httpx.Client(base_url=origin, trust_env=False, timeout=60)
            while client.get("/search?q=a").status_code == 503:
                time.sleep(1)
            print(f"the first index: {time.monotonic() - began:.0f} s", flush=True)
            pages = addresses(writer)
            at_rest = {name: seconds(client, one, lambda: None) for name, one in pages.items()}
            for name, address in pages.items():
                busy = seconds(client, address, lambda: rewrite_some(writer))
                print(f"{name}: {at_rest[name]:.2f} s; after a commit {busy:.2f} s", flush=True)
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--store", type=Path, help="where to keep it, to build it once")
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Writer.open(Store(args.store or folder)) as writer,
    ):
        if not writer.size(PAGES):
            fill(writer, args.pages)
        measure(writer)


if __name__ == "__main__":
    main()
