"""Time `--at` and `diff` on a synthetic store with a history.

    python -m benchmarks.time_travel [--pages 100000] [--nights 30] [--store FOLDER]

Every page has 5 KB of text in paragraphs, and is visited each night. Each night, one page in 200
has a few words edited, and one in 2,000 goes for good. A store that is there already is used again.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa

from benchmarks.large_store import texts, with_nulls
from benchmarks.timing import nightcrawl
from nightcrawl.storage.search import discard_index
from nightcrawl.storage.sql import query
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import FETCHES
from nightcrawl.storage.tables.text import CHANGES, EXCLUSIONS, FINGERPRINTS, PAGES, TEXTS
from nightcrawl.storage.writer import Writer

START = datetime(2026, 3, 1, tzinfo=UTC)
_AT_ONCE = 10_000  # texts
_VISITS = """
    CREATE TABLE visits AS
    SELECT n, night, printf('site%03d.example.test', n // 1000) AS host,
        printf('https://%s/articles/%09d-%x', host, n, hash(n) >> 16) AS key, key AS url,
        $start + to_days(night::INT) + to_milliseconds(n) AS fetched_at,
        printf('%08x-%04x-7000-8000-%012x', night, n >> 16, n) AS fetch_id,
        CASE
            WHEN night = 0 THEN 'new'
            WHEN night = hash(n) % 2000 THEN 'gone'
            WHEN hash(n::VARCHAR || night) % 200 = 0 THEN 'changed'
        END AS kind
    FROM range($pages) p(n), range($nights) d(night)
    WHERE night <= hash(n) % 2000 OR hash(n) % 2000 = 0
"""
_STEPS = """
    CREATE TABLE steps AS SELECT *, fetched_at AS seen_at,
        max(fetch_id) FILTER (kind <> 'gone') OVER so_far AS version_id,
        lag(fetch_id) OVER so_far AS previous_version_id
    FROM visits WHERE kind NOTNULL WINDOW so_far AS (PARTITION BY key ORDER BY night)
"""
_ROWS = {
    FETCHES: """
        SELECT *, 'page' AS role, md5(key) AS payload_digest,
            CASE WHEN kind ISNULL THEN 'not_modified' WHEN kind = 'gone' THEN 'failed' ELSE 'ok' END
                AS outcome
        FROM visits ORDER BY key, night""",
    CHANGES: "FROM steps ORDER BY key, night",
    PAGES: """
        SELECT key, url, host, 'ok' AS quality, false AS noindex, false AS noai, false AS ai_barred,
            max(fetch_id) FILTER (kind <> 'gone') AS version_id,
            bool_or(kind IS NOT DISTINCT FROM 'gone') AS gone, min(fetched_at) AS first_seen_at,
            max(fetched_at) FILTER (kind <> 'gone') AS last_changed_at,
            max(fetched_at) FILTER (kind IS DISTINCT FROM 'gone') AS fetched_at
        FROM visits GROUP BY key, url, host ORDER BY key""",
    FINGERPRINTS: "SELECT key, url, hash(key) AS simhash FROM steps WHERE night = 0 ORDER BY key",
    EXCLUSIONS: "SELECT key, seen_at AS since, kind AS reason FROM steps WHERE kind = 'gone'",
}


def fill(writer: Writer, pages: int, nights: int) -> None:
    con = writer.con
    con.execute(_VISITS, {"start": START, "pages": pages, "nights": nights})
    con.execute(_STEPS)
    for rows in _texts(writer):
        writer.commit(fresh={TEXTS: rows})
    for table, sql in _ROWS.items():
        writer.commit(fresh={table: with_nulls(table, query(con, sql, {}))})


def _texts(writer: Writer) -> Iterator[pa.Table]:
    versions = query(writer.con, "FROM steps WHERE kind <> 'gone' ORDER BY version_id", {})
    for start in range(0, len(versions), _AT_ONCE):
        rows = versions[start : start + _AT_ONCE].to_pylist()
        for row in rows:
            words = texts()[row["n"] % len(texts())].as_py().split()
            words[400:403] = "edited", "on", f"night{row['night']}"
            paragraphs = [" ".join(words[n : n + 85]) for n in range(0, len(words), 85)]
            row["title"], row["text"] = f"Article {row['n']}", "\n".join(paragraphs)
            row["markdown"] = "\n\n".join([f"# {row['title']}", *paragraphs])
        yield TEXTS.rows(rows)


def measure(name: str, store: Path, *args: object) -> None:
    began, spent = time.monotonic(), _cpu()
    command = list(map(str, nightcrawl(*args, "--store", store)))
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    said = " ".join(done.stderr.split())
    print(
        f"{name:36} {time.monotonic() - began:6.1f} s {_cpu() - spent:6.1f} s CPU  {said}",
        flush=True,
    )


def _cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--nights", type=int, default=30)
    parser.add_argument("--store", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.store or Path(scratch, "store")
        if not (store := Store(folder)).manifest().number:
            with Writer.open(store) as writer:
                fill(writer, args.pages, args.nights)
        discard_index(store)
        first, middle, last = (
            (START + timedelta(days=night)).date()
            for night in (0, args.nights // 2, args.nights - 2)
        )
        count = "SELECT count(*), sum(length(text)) FROM documents"
        for name, *command in (
            ("sql, now", "sql", count),
            ("sql --at", "sql", count, "--at", middle),
            ("export, now", "export"),
            ("export --at", "export", "--at", middle),
            ("diff, the last night", "diff", "--from", last),
            ("diff, all the nights", "diff", "--from", first),
            ("search, now, with no index", "search", "night0"),
            ("search, now", "search", "night0"),
            ("search --at, the last night but one", "search", "night0", "--at", last),
            ("search --at, the middle night", "search", "night0", "--at", middle),
            ("the same again", "search", "night0", "--at", middle),
        ):
            measure(name, folder, *command)


if __name__ == "__main__":
    main()
