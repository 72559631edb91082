"""All that a store's one writer does for 10,000 pages, and how soon a reader has its answer.

python -m benchmarks.writer [MILLIONS...] [--hosts 10] [--max-pages] [--thin] [--frontier] [--s3 MS]

A round pops, commits the fetches, and commits the text in two halves. Half of its pages are new,
and a tenth of the others have changed. Each links to a new URL beside it, and to 100 known ones
(two, with --thin). No page is fetched or parsed: that is the workers' part.

The sizes take turns, each on a fresh copy of its store, and the medians are given.
Then a real `nightcrawl crawl` is timed, on a copy of the store in which nothing is due.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from statistics import median
from unittest.mock import patch

import numpy as np
import pyarrow as pa

from benchmarks import large_store
from benchmarks.distant_s3 import distant_s3
from benchmarks.large_store import SEED, Shape, with_nulls
from nightcrawl.flows.run import upkeep
from nightcrawl.flows.run.batches import Batches
from nightcrawl.flows.run.deferred import Deferred
from nightcrawl.flows.run.fetching import commit_fetch
from nightcrawl.flows.run.gate import DocumentGate
from nightcrawl.flows.run.outages import Outages
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.state import Run
from nightcrawl.flows.run.text_commit import commit_text
from nightcrawl.flows.settings.model import Settings
from nightcrawl.storage import catalog
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.rewrite.merge import merge_files
from nightcrawl.storage.sql import query
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import FETCHES, FOUND, HOSTS, LINKS, ROBOTS
from nightcrawl.storage.tables.table import LONGS
from nightcrawl.storage.tables.text import EXTRACTED, FINGERPRINTS, PAGES, PENDING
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

Clock = Callable[[], float]

PAGES_A_ROUND, HOSTS_A_ROUND = 10_000, 250
_REWRITTEN = 0.1  # of the changed pages; the others are edits, and stay similar
_NEVER = threading.Event()
_BLOCKED = ["test", "127.0.0.1"]  # so that the real crawl cannot make a request
_SEEN = """
    SELECT * REPLACE ('fetched' AS state, $now AS visited_at, $now AS next_visit_at,
            if(sight = 'body', fetch_id, capture_id) AS capture_id,
            if(sight = 'body', md5(fetch_id), digest) AS digest),
        $now AS fetched_at, $now AS answered_at, $run AS run_id, capture_id NOTNULL AS repeat,
        false AS noindex, false AS noai, false AS ai_barred, 'ok' AS quality, 'ok' AS outcome,
        30000 AS warc_length, hash(fetch_id) AS simhash, $reading AS reading,
        [n // $host, n] AS blocks, 0 AS new_links
    FROM (
        SELECT *, uuidv7()::TEXT AS fetch_id, split(key, '/')[5][:9]::BIGINT AS n,
            if(capture_id IS NULL OR hash(key, $now) % 10 = 0, 'body', 'same') AS sight
        FROM urls
    )
"""
_LINKS = """
    SELECT *, key_of(n) || suffix AS target_key, target_key AS target, 'Article ' || n AS anchor
    FROM (
        SELECT fetch_id, key AS source_key, role, seed, depth, hops, false AS nofollow,
            hash(key, link, $now) AS luck, if(link < 0, printf('/%x', luck >> 32), '') AS suffix,
            if(link < 0, seen.n, target_of(seen.n, link, luck)) AS n
        FROM seen, range(-1, $links) l(link)
    )
"""
_FOUND = """
    SELECT DISTINCT ON (key) target_key AS key, target AS url, host_of(n) AS host,
        host_of(n) AS domain, role, seed, depth + 1 AS depth, hops, $now AS discovered_at,
        source_key AS discovered_from, 0.1 AS gain
    FROM links
"""


class Rounds:
    def __init__(
        self, writer: Writer, shape: Shape, max_pages: int | None, clock: Clock, *, text: bool
    ) -> None:
        self.seconds: Counter[str] = Counter()
        self.pages = 0
        self._writer, self._shape, self._text, self._clock = writer, shape, text, clock
        settings = Settings(store=writer.store.location, scope="any", max_pages=max_pages)
        with self.timing("start"):
            request = Request(settings=settings, seeds=(SEED,))
            upkeep.recover_from_crash(writer, request)
            self._gate, self._deferred = DocumentGate(writer, _NEVER), Deferred(writer, _NEVER)
            self._run = run = Run(writer, request, log=lambda *_: None)
            self._outages = Outages(writer, batches := Batches(writer))
            batches.join(run)
            self._gate.prepare(run)
            upkeep.before_first_pop(writer, batches, run, _NEVER)
            self._outages.review(run, last=False)
            run.ready_hosts(now := datetime.now(UTC), Capacity(now, most_hosts=0))
        self._chance = np.random.default_rng()
        self._lookahead = Lookahead(writer)
        shape.define(writer)

    @contextmanager
    def timing(self, step: str) -> Iterator[None]:
        began = self._clock()
        yield
        self.seconds[step] += self._clock() - began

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
                with self.timing("outage reviews"):
                    self._outages.review(run, last=False)
        else:
            writer.commit(drop=queued)
        with self.timing("merging files"):
            merge_files(writer, _NEVER)
        self._catch_up("deferred work", last=False)
        self.pages += seen.num_rows

    def end(self) -> None:
        writer, run = self._writer, self._run
        self._catch_up("end", last=True)
        with self.timing("end"):
            run.run_out()
            self._gate.update(run, [run])
        rescore = self.timing("PageRank")(upkeep.rescore)
        with self.timing("end"), patch.object(upkeep, "rescore", rescore):
            upkeep.after_run(writer, run, self._deferred, _NEVER, recovered=False)
            run.finish()
            catalog.refresh(writer.store, writer.manifest)
        self.seconds["end"] -= self.seconds["PageRank"]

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
        links = query(
            writer.con, _LINKS, {"seen": seen}, now=now, links=2 if shape.is_thin else 100
        )
        found = query(writer.con, _FOUND, {"links": links}, now=now)
        hosts = query(writer.con, "SELECT DISTINCT host, domain, answered_at FROM s", {"s": seen})
        tables = {FOUND: found, VISITS: seen, PENDING: seen, HOSTS: hosts, ROBOTS: seen[:0]}
        for table, rows in tables.items():
            scratch.put_table(f"0-{table.name}", with_nulls(table, rows))
        logged = {FETCHES: seen, LINKS: links}
        logs = [writer.store.write_part(log, with_nulls(log, logged[log])) for log in logged]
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
        texts = large_store.texts()[: len(rows)]
        sketch, _ = large_store.sketches(self._chance, len(rows))
        stored = writer.look_up(FINGERPRINTS, keys, "key, sketch")
        place = pa.compute.index_in(rows["key"], stored["key"])
        is_edit = pa.array(self._chance.random(len(rows)) >= _REWRITTEN)
        edited = pa.compute.if_else(is_edit, stored["sketch"].take(place), None)
        sketch = pa.compute.coalesce(edited, sketch)
        statements = large_store.statements(self._chance, len(rows)).cast(LONGS)
        parsed = {"text": texts, "markdown": texts, "sketch": sketch, "statements": statements}
        for name, values in parsed.items():
            body = pa.compute.equal(rows["sight"], "body")
            rows = rows.append_column(name, pa.compute.if_else(body, values, None))
        extracted = with_nulls(EXTRACTED, rows)
        with self.timing("text commits"):
            text = compare(writer, extracted)
            templates = learn_templates(writer, text.rows[PAGES])
            verdicts = dedup.fn(writer, text.for_dedup, run.settings)
            plan = revisit.fn(writer, text.visits, run.settings, run.due.routine)
            commit_text.fn(writer, run, [run], parts, extracted, text, verdicts, plan, templates)

    def _catch_up(self, step: str, *, last: bool) -> None:
        with self.timing(step):
            self._deferred.merge_links(self._run, last=last)
            self._outages.review(self._run, last=last)
            self._deferred.dedup(self._run.settings, last=last)
            self._deferred.update_totals(self._run, last=False)


def _reading(writer: Writer) -> str:
    rows = pa.Table.from_pylist([row := {"key": SEED, "seed": SEED}])
    return extractor_configs(writer.con, Settings(), rows).of(row).digest


def time_readers(store: Store, shape: Shape) -> str:
    """Whole commands, as the median of three."""
    with Writer.open(store) as writer:
        shape.define(writer)
        [(url,)] = writer.con.sql(f"SELECT key_of({shape.urls // 2 + 1})").fetchall()
    commands = {
        "status": ["status"],
        "why": ["why", url],
        "one URL": ["sql", f"SELECT url, title, text FROM pages WHERE url = '{url}'"],
    }

    def once(command: list[str]) -> float:
        seconds, output = _timed(store, *command)
        assert command == ["status"] or url in output
        return seconds

    times = {name: median(once(command) for _ in range(3)) for name, command in commands.items()}
    return ", ".join(f"{name} {seconds:.2f} s" for name, seconds in times.items())


def time_quiet_runs(store: Store) -> str:
    """Whole commands. The first finds no record of when URLs are due, and leaves one."""
    command, times = ["crawl", "--json"], []
    for _ in range(4):
        before = sum(os.times()[2:4])
        seconds, output = _timed(store, *command)
        summary = json.loads(output)
        assert not (summary["requests"] or summary["skipped"] or summary["queued"]), summary
        times.append((seconds, sum(os.times()[2:4]) - before))
    first, later = ("{:.1f} s ({:.1f} of CPU)".format(*t) for t in (times[0], median(times[1:])))
    return f"nothing due: {later}; the first such run {first}"


def _timed(store: Store, *command: str) -> tuple[float, str]:
    began = time.monotonic()
    line = [sys.executable, "-m", "nightcrawl", *command, "--store", store.location]
    # With no interval set, each host would have routine checks due.
    env = os.environ | {
        "NIGHTCRAWL_BLOCKLIST": json.dumps(_BLOCKED),
        "NIGHTCRAWL_MAX_REVISIT": "60d",
    }
    output = subprocess.run(line, check=True, capture_output=True, text=True, env=env).stdout
    return time.monotonic() - began, output


def _visit_all(writer: Writer) -> None:
    settings = Settings(store=writer.store.location, scope="any", blocklist=_BLOCKED)
    request = Request(settings=settings, seeds=(SEED,), given=frozenset({"scope"}))
    run = Run(writer, request, log=lambda *_: None)
    run.finish()
    large_store.visit_all(writer, run.due.rules)


@contextmanager
def store_of(shape: Shape, args: argparse.Namespace, *, quiet: bool = False) -> Iterator[Store]:
    """A copy of the built store. With `quiet`, of one where nothing is due for a month."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=args.keep)))
        kind = "frontier" if args.frontier else "thin" if shape.is_thin else "full"
        built, draft = Path(args.keep, f"{shape.urls}-{shape.host}-{kind}"), folder / "draft"
        if not built.exists():
            with Writer.open(Store(draft)) as writer:
                given = {"rules": settings_digest(Settings()), "reading": _reading(writer)}
                large_store.fill(writer, shape, pages=not args.frontier, **given)
            draft.rename(built)
        if quiet and not (built := (due := built).with_name(f"{built.name}-quiet")).exists():
            with Writer.open(_linked(due, draft)) as writer:
                _visit_all(writer)
            draft.rename(built)
        if args.s3 is None:
            yield _linked(built, folder / "copy")
        else:
            yield (s3 := stack.enter_context(distant_s3(folder, args.s3 / 1000, built))).store
            print(f"  {s3.requests.value:,} S3 requests")


def _linked(store: Path, copy: Path) -> Store:
    unshared = shutil.ignore_patterns("writer.lock")
    return Store(shutil.copytree(store, copy, ignore=unshared, copy_function=os.link))


def time_rounds(store: Store, shape: Shape, args: argparse.Namespace) -> dict[str, float]:
    """Seconds for a round and for each of its steps, and for the steps that a run takes once."""
    with Writer.open(store) as writer:
        budget = 100_000 if args.max_pages else None
        clock = time.process_time if args.cpu else time.monotonic
        rounds = Rounds(writer, shape, budget, clock, text=not args.frontier)
        for _ in range(args.rounds):
            rounds.play()
        rounds.end()
    once = {step: rounds.seconds.pop(step, 0) for step in ("start", "end", "PageRank")}
    steps = {step: s * PAGES_A_ROUND / rounds.pages for step, s in rounds.seconds.items()}
    return {"a round": sum(steps.values())} | steps | once


def _listed(seconds: dict[str, float]) -> str:
    return ", ".join(f"{step} {s:.2f}" for step, s in seconds.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("millions", type=float, nargs="*", default=[0.5], help="of pages")
    parser.add_argument("--hosts", type=int, help="so many in all; or each has 1,000 URLs")
    parser.add_argument("--max-pages", action="store_true", help="under a budget of 100,000")
    parser.add_argument("--thin", action="store_true", help="short texts and few links")
    parser.add_argument("--frontier", action="store_true", help="millions of URLs, and no text")
    parser.add_argument("--s3", type=float, metavar="MS", help="on SeaweedFS, with this latency")
    parser.add_argument("--rounds", type=int, default=8, help="0 for the real crawl alone")
    parser.add_argument("--runs", type=int, default=3, help="of so many rounds, at each size")
    parser.add_argument("--cpu", action="store_true", help="time the rounds by CPU")
    parser.add_argument("--keep", type=Path, help="a folder for the stores, to build each once")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        args.keep = args.keep or folder
        time_stores(args)


def time_stores(args: argparse.Namespace) -> None:
    runs: dict[float, list[dict[str, float]]] = {millions: [] for millions in args.millions}
    is_plain = not (args.hosts or args.max_pages)
    for left, millions in product(reversed(range(args.runs if args.rounds else 0)), runs):
        with store_of(shape := _shape(millions, args), args) as store:
            runs[millions].append(time_rounds(store, shape, args))
            print(f"{millions:g} million: {_listed(runs[millions][-1])}", flush=True)
            if is_plain and not (left or args.frontier):
                print(f"  {time_readers(store, shape)}", flush=True)
    for millions, own in runs.items():
        print(f"\n{millions:g} million, medians:")
        if own:
            print(f"  {_listed({step: median(run[step] for run in own) for step in own[0]})}")
        if own and millions != args.millions[0]:
            pairs = zip(own, runs[args.millions[0]], strict=True)
            ratio = median(run["a round"] / first["a round"] for run, first in pairs)
            print(f"  a round is {ratio:.2f} times one at {args.millions[0]:g} million")
        if is_plain:
            with store_of(_shape(millions, args), args, quiet=True) as store:
                print(f"  {time_quiet_runs(store)}", flush=True)
    print(
        f"\nThe writer peaked at {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB."
    )


def _shape(millions: float, args: argparse.Namespace) -> Shape:
    urls = int(millions * 10**6 * (1 if args.frontier else 1.25))
    return Shape(urls, urls // args.hosts if args.hosts else 1000, args.thin or args.frontier)


if __name__ == "__main__":
    # A store that is kept was read by an earlier extractor, and its pages would all be read again.
    with patch.object(batch_config, "extractor", lambda: ""):
        main()
