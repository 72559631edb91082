"""Accuracy and cost of near-duplicate detection.

    python -m benchmarks.duplicates [--stored 1000000] [--cluster 50000] [--only PART]

Accuracy needs Debian's debian-handbook and installation-guide-amd64 packages, and also uses
../shared/data/articles if it is there.
"""

import argparse
import json
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nightcrawl.storage.sql import literal
from nightcrawl.storage.tables.table import TIME
from nightcrawl.storage.tables.text import FINGERPRINTS
from nightcrawl.tasks.dedup.fingerprint import SKETCH_BYTES, fingerprint
from nightcrawl.tasks.dedup.judge import judge
from nightcrawl.tasks.dedup.settings import DedupSettings
from tests.outside import SHARED
from tests.tasks.dedup.planted import EDITIONS, accuracy, manual_texts

ARTICLES = SHARED / "data/articles/truth.json"
BATCH = 10_000
SETTINGS = DedupSettings()


def report_accuracy() -> None:
    corpora = {f"{language} manuals": manual_texts(language) for language in EDITIONS}
    if ARTICLES.exists():
        truth = json.loads(ARTICLES.read_bytes())
        corpora["news articles"] = [article["articleBody"] for article in truth.values()]
    for name, texts in corpora.items():
        result = accuracy(texts)
        print(
            f"{name}: {result.originals} originals, {result.decoys} decoys, "
            f"recall {result.recall:.3f}, precision {result.precision:.3f}"
        )
    words = " ".join(corpora["English manuals"]).split()
    samples = [" ".join(words[first : first + 1000]) for first in range(0, len(words) - 1000, 1000)]
    started = time.process_time()
    for sample in samples:
        fingerprint(sample)
    each = (time.process_time() - started) / len(samples)
    print(f"fingerprint: {each * 1e3:.2f} ms of CPU per 1,000 words")


def pages(first: int, simhashes: list[int], sketches: list[bytes]) -> pa.Table:
    numbers = np.arange(first, first + len(simhashes))
    urls = [f"https://site{number % 997}.test/articles/{number}" for number in numbers]
    return pa.table(
        {
            "key": urls,
            "url": urls,
            "simhash": pa.array(simhashes, pa.uint64()),
            "sketch": sketches,
            "canonical": pa.nulls(len(urls), pa.string()),
            "first_seen_at": pa.array(numbers, TIME),
            "eligible": [True] * len(urls),
        }
    )


def unrelated(chance: np.random.Generator, count: int) -> tuple[list[int], list[bytes]]:
    """Unrelated texts have independent, uniform fingerprints, so these are drawn directly."""
    sketches = chance.integers(1, 256, (count, SKETCH_BYTES), dtype=np.uint8)
    return chance.integers(0, 2**64, count, dtype=np.uint64).tolist(), list(map(bytes, sketches))


def connect(folder: Path) -> duckdb.DuckDBPyConnection:
    if not any(folder.iterdir()):
        pq.write_table(FINGERPRINTS.rows([]), folder / "empty.parquet")
    con = duckdb.connect()
    files = literal(str(folder / "*.parquet"))
    con.execute(f"CREATE SCHEMA stored; CREATE VIEW stored.fingerprints AS FROM {files}")
    return con


def fill(folder: Path, stored: int) -> pa.Table:
    """Store unrelated pages, and return a batch in which every tenth page copies one of them."""
    chance = np.random.default_rng(0)
    rules = judge(connect(folder), pages(0, *unrelated(chance, 1)), SETTINGS)["rules"][0]
    simhashes, sketches = unrelated(chance, BATCH)
    copied = dict(
        zip(np.linspace(0, stored - 1, BATCH // 10, dtype=int), range(BATCH), strict=False)
    )
    for first in range(0, stored, 100_000):
        count = min(100_000, stored - first)
        hashes, marks = unrelated(chance, count)
        for number, place in copied.items():
            if first <= number < first + count:
                flips = sum(1 << int(bit) for bit in chance.choice(64, place % 8, replace=False))
                simhashes[place] = hashes[number - first] ^ flips
                sketches[place] = marks[number - first]
        rows = pages(first, hashes, marks)
        rows = rows.append_column("endorsed", pa.repeat(False, count))
        rows = rows.append_column("rules", pa.repeat(rules, count))
        rows = pa.concat_tables([FINGERPRINTS.rows([]), rows], promote_options="default")
        pq.write_table(rows.sort_by("key"), folder / f"{first}.parquet", compression="zstd")
    return pages(stored, simhashes, sketches)


def measure(folder: Path, batch: pa.Table) -> str:
    con = connect(folder)
    wall, cpu = time.perf_counter(), time.process_time()
    rows = judge(con, batch, SETTINGS)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    copies = pc.count(rows["duplicate_of"])
    return f"{wall:.2f} s, {cpu:.2f} s of CPU, peak {peak:.0f} MiB, {copies} copies found"


def report_scale(stored: int) -> None:
    # A process for each step, so that one's peak memory is not charged to the next.
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as name, pool:
        batch = pool.submit(fill, Path(name), stored).result()
        for part in (batch, batch[-100:]):
            outcome = pool.submit(measure, Path(name), part).result()
            print(f"{len(part):,} new pages against {stored:,} stored: {outcome}")


def report_cluster(size: int, batch: int, own_words: int) -> None:
    """Pages share 400 words, and each has `own_words` more."""
    shared = " ".join(f"word{number}" for number in range(400))
    own = ("".join(f" own{page}x{word}" for word in range(own_words)) for page in range(size))
    marks = (
        [fingerprint(shared + words) for words in own]
        if own_words
        else [fingerprint(shared)] * size
    )
    rows = pages(0, [mark.simhash or 0 for mark in marks], [mark.sketch for mark in marks])
    with TemporaryDirectory() as name:
        con, copies, cpu = connect(Path(name)), 0, 0.0
        for first in range(0, size, batch):
            started = time.process_time()
            judged = judge(con, rows[first : first + batch], SETTINGS)
            cpu += time.process_time() - started
            copies += pc.count(judged["duplicate_of"]).as_py()
            pq.write_table(judged, Path(name) / f"{first}.parquet")
    print(
        f"{size:,} pages of one text plus {own_words} own words, in batches of {batch:,}: "
        f"{cpu:.2f} s of CPU, {copies:,} copies"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", type=int, default=1_000_000)
    parser.add_argument("--cluster", type=int, default=50_000)
    parser.add_argument("--only", choices=["accuracy", "scale", "cluster"])
    options = parser.parse_args()
    if options.only in (None, "scale"):
        report_scale(options.stored)
    if options.only in (None, "cluster"):
        for size in (options.cluster // 4, options.cluster // 2, options.cluster):
            report_cluster(size, batch=size, own_words=0)
            report_cluster(size, batch=1000, own_words=0)
        report_cluster(options.cluster // 5, batch=1000, own_words=2)
        report_cluster(options.cluster // 5, batch=1000, own_words=50)
    if options.only in (None, "accuracy"):
        report_accuracy()


if __name__ == "__main__":
    main()
