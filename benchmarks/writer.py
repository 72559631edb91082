"""All that a store's one writer does for 10,000 new pages, as the store grows.

python -m benchmarks.writer [MILLIONS...]

The store holds that many pages, and as many URLs in its frontier. No page is fetched or parsed:
that is the workers' part.
"""

import threading
import time
from collections import Counter
from datetime import UTC, datetime
from random import Random

import pyarrow as pa

from benchmarks import frontier
from nightcrawl.flows.run.state import Run
from nightcrawl.flows.runtime.embedded import prefect_server
from nightcrawl.storage.rewrite import merge
from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.revisit import ESTIMATES
from nightcrawl.storage.tables.text import FINGERPRINTS, PAGES
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.dedup.fingerprint import SKETCH_BYTES
from nightcrawl.tasks.extract.task import EXTRACTED

ROUNDS = 3
_STORED = """
    SELECT 'https://site' || n // 1000 || '.test/old/' || md5(n::TEXT)[:12] AS key, key AS url,
        md5(key) AS version_id, md5(key) AS digest, 'ok' AS quality, $now AS fetched_at,
        $now AS visited_at, hash(n) AS simhash, true AS eligible, 1.0 AS score, 0.1 AS change_rate
    FROM range($start, $stop) r(n)
"""
_SIGHTS = """
    SELECT key, url, host, seed, md5(key) AS fetch_id, $run AS run_id, 'page' AS role,
        $now AS fetched_at, 'body' AS sight, false AS repeat, false AS noindex, false AS noai,
        false AS ai_barred, 1 AS new_links, md5(key) AS digest, 'ok' AS quality,
        hash(key) AS simhash
    FROM urls
"""


def extracted(writer: Writer, run: Run, urls: pa.Table, now: datetime) -> pa.Table:
    """Unrelated pages, each with 5 KB of text and as much Markdown, like the public articles."""
    rows, chance = query(writer.con, _SIGHTS, {"urls": urls}, run=run.id, now=now), Random(0)
    words = [chance.randbytes(chance.randint(1, 4)).hex() for _ in range(5000)]
    texts = [" ".join(chance.choices(words, k=850)) for _ in range(rows.num_rows)]
    sketches = [chance.randbytes(SKETCH_BYTES) for _ in texts]
    for name, values in {"text": texts, "markdown": texts, "sketch": sketches}.items():
        rows = rows.append_column(name, pa.array(values))
    return frontier.with_nulls(EXTRACTED, rows)


def measure(writer: Writer, run: Run) -> Counter[str]:
    from nightcrawl.flows.run.extracting import ROWS_A_COMMIT, commit_text
    from nightcrawl.tasks.dedup.task import dedup
    from nightcrawl.tasks.extract.compare import compare
    from nightcrawl.tasks.revisit.task import revisit

    seconds: Counter[str] = Counter()
    for _ in range(ROUNDS):
        now, began = datetime.now(UTC), time.monotonic()
        frontier.commit(writer, urls := frontier.pop(writer, run, now), now)
        seconds["pop and commit"] += time.monotonic() - began
        rows = extracted(writer, run, urls, now)
        began = time.monotonic()
        for start in range(0, rows.num_rows, ROWS_A_COMMIT):
            text = compare(writer.con, rows[start : start + ROWS_A_COMMIT])
            verdicts = dedup(writer.con, text.moved, run.settings)
            plan = revisit(writer.con, text.visits, run.settings)
            commit_text(writer, run, [run], [], rows, text, verdicts, plan)
            merge.tidy(writer, threading.Event())
        seconds["text commits"] += time.monotonic() - began
    return seconds


def main() -> None:
    for size in frontier.sizes():
        with frontier.store_of(size) as writer:
            for table in (PAGES, FINGERPRINTS, ESTIMATES):
                frontier.fill(writer, table, _STORED, size, now=datetime.now(UTC))
            seconds = measure(writer, frontier.start_run(writer))
        parts = ", ".join(f"{name} {total / ROUNDS:.1f} s" for name, total in seconds.items())
        rate = ROUNDS * frontier.BATCH / seconds.total()
        print(f"{size:>10,} pages stored: {parts}; at most {rate:,.0f} pages/s", flush=True)


if __name__ == "__main__":
    with prefect_server():
        main()
