"""All that a store's one writer does for 10,000 pages, and how soon a reader has its answer.

python -m benchmarks.writer [MILLIONS...] [--hosts 10] [--max-pages] [--frontier] [--s3 MS]

A round pops, commits the fetches, and commits the text in two halves. Half of its pages are new,
and a tenth of the others have changed. Each links to a new URL beside it, a known one anywhere on
its host, and one anywhere in the store. No page is fetched or parsed: that is the workers' part.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from statistics import median
from unittest.mock import patch

import numpy as np
import pyarrow as pa

from benchmarks import large_store
from benchmarks.distant_s3 import distant_s3
from benchmarks.large_store import SEED, Shape, with_nulls
from nightcrawl.flows.run.deferred import Deferred
from nightcrawl.flows.run.fetching import commit_fetch
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.state import Run
from nightcrawl.flows.run.text_commit import commit_text
from nightcrawl.flows.settings.model import Settings
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.rewrite.merge import merge_files
from nightcrawl.storage.sql import query
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import FETCHES, FOUND, HOSTS, LINKS, ROBOTS
from nightcrawl.storage.tables.text import EXTRACTED, PAGES, PENDING
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.changes.compare import compare
from nightcrawl.tasks.changes.reextraction.outdated import Lookahead, with_outdated
from nightcrawl.tasks.changes.templates import extractor_configs, learn_templates
from nightcrawl.tasks.dedup.judge import settings_digest
from nightcrawl.tasks.dedup.task import dedup
from nightcrawl.tasks.entry import VISITS
from nightcrawl.tasks.extract import batch_config
from nightcrawl.tasks.frontier import lost
from nightcrawl.tasks.frontier.allocation import allocate
from nightcrawl.tasks.frontier.pop import partition, write_leases
from nightcrawl.tasks.frontier.ready_hosts import Capacity
from nightcrawl.tasks.lease import Batch, Lease
from nightcrawl.tasks.revisit.task import revisit

PAGES_A_ROUND, HOSTS_A_ROUND = 10_000, 250
_NEVER = threading.Event()
_SEEN = """
    SELECT * REPLACE ('fetched' AS state, $now AS visited_at, $now AS next_visit_at,
            if(sight = 'body', fetch_id, capture_id) AS capture_id,
            if(sight = 'body', md5(fetch_id), digest) AS digest),
        $now AS fetched_at, $now AS answered_at, $run AS run_id, capture_id NOTNULL AS repeat,
        false AS noindex, false AS noai, false AS ai_barred, 'ok' AS quality, 'ok' AS outcome,
        30000 AS warc_length, hash(fetch_id) AS simhash, $reading AS reading,
        [n // $host, n] AS blocks, key AS source_key, key_of(n + 1) AS target_key, 0 AS new_links
    FROM (
        SELECT *, uuidv7()::TEXT AS fetch_id, split(key, '/')[5][:9]::BIGINT AS n,
            if(capture_id IS NULL OR hash(key, $now) % 10 = 0, 'body', 'same') AS sight
        FROM urls
    )
"""
_FOUND = """
    SELECT DISTINCT ON (key) key_of(target) || suffix AS key, key_of(target) || suffix AS url,
        host_of(target) AS host, host_of(target) AS domain, role, seed, depth + 1 AS depth, hops,
        $now AS discovered_at, page AS discovered_from, 0.1 AS gain
    FROM (SELECT * EXCLUDE (key, host), key AS page, hash(key, $now) AS luck FROM seen),
    LATERAL (VALUES
        (n, printf('/%x', luck >> 32)),
        ((n // $host * $host + luck % $host)::BIGINT, ''),
        ((luck % $urls)::BIGINT, '')
    ) t(target, suffix)
"""


class Rounds:
    def __init__(self, writer: Writer, shape: Shape, max_pages: int | None, *, text: bool) -> None:
        self.seconds: Counter[str] = Counter()
        self.pages = 0
        self._writer, self._shape, self._text = writer, shape, text
        settings = Settings(store=writer.store.location, scope="any", max_pages=max_pages)
        with self.timing("start"):
            request = Request(settings=settings, seeds=(SEED,))
            self._run = Run(writer, request, log=lambda *_: None)
            self._run.ready_hosts(now := datetime.now(UTC), Capacity(now, most_hosts=0))
        self._deferred, self._chance = Deferred(writer, _NEVER), np.random.default_rng()
        words = [Random(n).randbytes(n % 4 + 1).hex() for n in range(5000)]
        # 5 KB each, and as much Markdown, like the public articles.
        self._texts = pa.array(" ".join(Random(n).choices(words, k=850)) for n in range(10_000))
        self._lookahead = Lookahead(writer)
        shape.define(writer)

    @contextmanager
    def timing(self, step: str) -> Iterator[None]:
        began = time.monotonic()
        yield
        self.seconds[step] += time.monotonic() - began

    def play(self) -> None:
        writer, run, now = self._writer, self._run, datetime.now(UTC)
        with self.timing("pop"):
            lease = self._pop(now)
        seen, batch = self._work(lease, now)
        with self.timing("fetch commit"):
            parts = commit_fetch.fn(writer, run, lease, batch)
            lost.release(lease.scratch(writer.store))
        queued = [part for part in parts if part.table == PENDING.name]
        if self._text:
            for half in (queued[: len(queued) // 2], queued[len(queued) // 2 :]):
                self._commit_text(half, seen)
        else:
            writer.commit(drop=queued)
        with self.timing("merging files"):
            merge_files(writer, _NEVER)
        self._catch_up("deferred work", last=False)
        self.pages += seen.num_rows

    def end(self) -> None:
        self._catch_up("end", last=True)
        with self.timing("end"):
            self._run.run_out()
            self._run.finish()

    def _pop(self, now: datetime) -> Lease:
        def lease(domains: frozenset[str], hosts: dict) -> Lease:
            same = {"ends_at": now, "expires_at": now, "address_slots": 8, "run_id": run.id}
            return Lease(id=new_id(), domains=domains, hosts=hosts, **same)

        writer, run = self._writer, self._run
        found = run.ready_hosts(now, Capacity(now, HOSTS_A_ROUND, busy={"127.0.0.1"}))
        allocations = allocate(writer.con, found.due, now, found.ready, most_urls=PAGES_A_ROUND)
        run.charge({one.work.host: -one.allowance for one in allocations})  # so that it lasts
        [written] = write_leases(writer, found.due, now, partition(allocations, 1), lease)
        return written

    def _work(self, lease: Lease, now: datetime) -> tuple[pa.Table, Batch]:
        """Leave what a worker would."""
        writer, shape, scratch = self._writer, self._shape, lease.scratch(self._writer.store)
        urls = {"urls": scratch.get_table("urls")[:PAGES_A_ROUND]}
        given = {"now": now, "host": shape.host}
        seen = query(writer.con, _SEEN, urls, run=self._run.id, reading=_reading(writer), **given)
        found = query(writer.con, _FOUND, {"seen": seen}, urls=shape.urls, **given)
        hosts = query(writer.con, "SELECT DISTINCT host, domain, answered_at FROM s", {"s": seen})
        tables = {FOUND: found, VISITS: seen, PENDING: seen, HOSTS: hosts, ROBOTS: seen[:0]}
        for table, rows in tables.items():
            scratch.put_table(f"0-{table.name}", with_nulls(table, rows))
        logs = [writer.store.write_part(log, with_nulls(log, seen)) for log in (FETCHES, LINKS)]
        return seen, Batch(name="0", parts=logs, counts={}, requests={}, starts_moved=False)

    def _commit_text(self, parts: list, seen: pa.Table) -> None:
        writer, run, keys = self._writer, self._run, []
        with self.timing("handing out text"):
            for part in parts:
                rows, pages = self._lookahead.read(part, parts)
                configs = extractor_configs(writer.con, run.settings, rows)
                with_outdated(writer, rows, configs, pages)
                keys += rows["key"].to_pylist()
        rows = seen.filter(pa.compute.is_in(seen["key"], pa.array(keys)))
        texts, (sketch, _) = self._texts[: len(rows)], large_store.sketches(self._chance, len(rows))
        for name, values in {"text": texts, "markdown": texts, "sketch": sketch}.items():
            body = pa.compute.equal(rows["sight"], "body")
            rows = rows.append_column(name, pa.compute.if_else(body, values, None))
        extracted = with_nulls(EXTRACTED, rows)
        with self.timing("text commits"):
            text = compare(writer, extracted)
            templates = learn_templates(writer, text.rows[PAGES])
            verdicts = dedup.fn(writer, text.for_dedup, run.settings)
            plan = revisit.fn(writer, text.visits, run.settings)
            commit_text.fn(writer, run, [run], parts, extracted, text, verdicts, plan, templates)

    def _catch_up(self, step: str, *, last: bool) -> None:
        with self.timing(step):
            self._deferred.merge_links(self._run, last=last)
            self._deferred.dedup(self._run.settings, last=last)
            self._deferred.update_totals(self._run, last=last)


def _reading(writer: Writer) -> str:
    rows = pa.Table.from_pylist([row := {"key": SEED, "seed": SEED}])
    return extractor_configs(writer.con, Settings(), rows).of(row).digest


def time_readers(store: Store, url: str) -> str:
    """Whole commands, as the median of three."""
    commands = {
        "status": ["status"],
        "why": ["why", url],
        "one URL": ["sql", f"SELECT url, title, text FROM pages WHERE url = '{url}'"],
    }

    def once(command: list[str]) -> float:
        began = time.monotonic()
        line = [sys.executable, "-m", "nightcrawl", *command, "--store", store.location]
        output = subprocess.run(line, check=True, capture_output=True, text=True).stdout
        assert command == ["status"] or url in output
        return time.monotonic() - began

    times = {name: median(once(command) for _ in range(3)) for name, command in commands.items()}
    return ", ".join(f"{name} {seconds:.2f} s" for name, seconds in times.items())


@contextmanager
def store_of(shape: Shape, args: argparse.Namespace) -> Iterator[Store]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=args.keep)))
        built = Path(args.keep or folder, f"{shape.urls}-{shape.host}-{int(args.frontier)}")
        if not built.exists():
            with Writer.open(Store(folder / "draft")) as writer:
                given = {"rules": settings_digest(Settings()), "reading": _reading(writer)}
                large_store.fill(writer, shape, pages=not args.frontier, **given)
            (folder / "draft").rename(built)
        if args.s3 is None:
            yield Store(shutil.copytree(built, folder / "copy", copy_function=os.link))
        else:
            yield (s3 := stack.enter_context(distant_s3(folder, args.s3 / 1000, built))).store
            print(f"  {s3.requests.value:,} S3 requests")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("millions", type=float, nargs="*", default=[1, 30], help="of pages")
    parser.add_argument("--hosts", type=int, help="so many in all; or each has 1,000 URLs")
    parser.add_argument("--max-pages", action="store_true", help="under a budget of 100,000")
    parser.add_argument("--frontier", action="store_true", help="millions of URLs, and no text")
    parser.add_argument("--s3", type=float, metavar="MS", help="on SeaweedFS, with this latency")
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--keep", type=Path, help="a folder for the stores, to build each once")
    args = parser.parse_args()
    for millions in args.millions:
        urls = int(millions * 10**6 * (1 if args.frontier else 1.25))
        shape = Shape(urls, urls // args.hosts if args.hosts else 1000)
        with store_of(shape, args) as store:
            with Writer.open(store) as writer:
                budget = 100_000 if args.max_pages else None
                rounds = Rounds(writer, shape, budget, text=not args.frontier)
                for _ in range(args.rounds):
                    rounds.play()
                rounds.end()
                [(url,)] = writer.con.sql(f"SELECT key_of({urls // 2 + 1})").fetchall()
            start, end = (rounds.seconds.pop(step) for step in ("start", "end"))
            scale = PAGES_A_ROUND / max(rounds.pages, 1)
            steps = ", ".join(f"{step} {s * scale:.2f}" for step, s in rounds.seconds.items())
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
            print(f"{millions:g} million: {rounds.seconds.total() * scale:.2f} s a round ({steps})")
            print(f"  {rounds.pages:,} pages; start {start:.1f} s, end {end:.1f} s; {peak:.2f} GB")
            if not args.frontier:
                print(f"  {time_readers(store, url)}", flush=True)


if __name__ == "__main__":
    # A store that is kept was read by an earlier extractor, and its pages would all be read again.
    with patch.object(batch_config, "extractor", lambda: ""):
        main()
