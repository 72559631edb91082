"""Accuracy and cost of near-duplicate detection.

    python -m benchmarks.duplicates [--pages 10000 20000] [--only accuracy|cost]

Accuracy needs Debian's debian-handbook and installation-guide-amd64 packages, and also uses
../shared/data/articles if it is there.
"""

import argparse
import json
import threading
import time
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from nightcrawl.flows.run.deferred import Deferred
from nightcrawl.storage.rewrite.merge import merge_files
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.table import LONGS, TIME
from nightcrawl.storage.tables.text import FINGERPRINTS
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.dedup.settings import DedupSettings
from nightcrawl.tasks.dedup.task import dedup
from nightcrawl.tasks.extract.digests.fingerprint import Fingerprint, fingerprint
from tests.outside import SHARED
from tests.tasks.dedup.planted import EDITIONS, accuracy, manual_texts

ARTICLES = SHARED / "data/articles/truth.json"
BATCH = 1000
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
            f"recall {result.recall:.3f}, precision {result.precision:.3f}, "
            f"reprints removed {result.reprints:.3f}, variants lost {result.lost}"
        )
    words = " ".join(corpora["English manuals"]).split()
    samples = [" ".join(words[first : first + 1000]) for first in range(0, len(words) - 1000, 1000)]
    started = time.process_time()
    for sample in samples:
        fingerprint(sample)
    each = (time.process_time() - started) / len(samples)
    print(f"fingerprint: {each * 1e3:.2f} ms of CPU per 1,000 words")


def pages(first: int, fingerprints: list[Fingerprint]) -> pa.Table:
    numbers = np.arange(first, first + len(fingerprints))
    urls = [f"https://site{number % 997}.test/articles/{number}" for number in numbers]
    return pa.table(
        {
            "key": urls,
            "url": urls,
            "simhash": pa.array((one.simhash for one in fingerprints), pa.uint64()),
            "sketch": [one.sketch for one in fingerprints],
            "statements": pa.array((one.statements for one in fingerprints), LONGS),
            "canonical": pa.nulls(len(urls), pa.string()),
            "first_seen_at": pa.array(numbers, TIME),
            "eligible": [True] * len(urls),
        }
    )


def take_in(writer: Writer, rows: pa.Table) -> int:
    """Commit them in batches, as a run does. Returns how many copies the store then holds."""
    deferred = Deferred(writer, never := threading.Event())
    for first in range(0, len(rows), BATCH):
        writer.commit({FINGERPRINTS: dedup.fn(writer, rows[first : first + BATCH], SETTINGS)})
        deferred.dedup(SETTINGS, last=first + BATCH >= len(rows))
        merge_files(writer, never)
    return len(writer.con.sql("FROM stored.fingerprints WHERE kept_key NOTNULL"))


def report_crowd(sizes: list[int], own_words: int) -> None:
    """Pages share 400 words, and each has `own_words` more. Then one in a hundred is copied."""
    shared = " ".join(f"word{number}" for number in range(400))

    def page_of(page: int, added: str = "") -> Fingerprint:
        own = "".join(f" own{page}x{word}" for word in range(own_words))
        return fingerprint(shared + own + added)

    fingerprints = [page_of(page) for page in range(max(sizes))]
    for size in sizes:
        with TemporaryDirectory() as folder, Writer.open(Store(folder)) as writer:
            rows, started = pages(0, fingerprints[:size]), time.process_time()
            copies, cpu = take_in(writer, rows), time.process_time() - started
            planted = [page_of(page, "\nPrinted from the web") for page in range(0, size, 100)]
            found = take_in(writer, pages(size, planted)) - copies
        print(
            f"{size:,} pages with {own_words} own words: {cpu:.1f} s of CPU, {copies:,} copies; "
            f"then {found} of {len(planted)} planted"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, nargs="+", default=[10_000, 40_000, 160_000])
    parser.add_argument("--only", choices=["accuracy", "cost"])
    options = parser.parse_args()
    if options.only != "cost":
        report_accuracy()
    if options.only != "accuracy":
        report_crowd(options.pages, own_words=50)
        report_crowd(options.pages, own_words=0)


if __name__ == "__main__":
    main()
