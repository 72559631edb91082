"""Many hosts with small pages: the rate at the default delay, stalling hosts, and memory.

python -m benchmarks.breadth [--seconds 120] [--pages 100000] [--articles]
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import nightcrawl
from benchmarks.loopback_web import Web, address, real_article, small_page
from benchmarks.timing import crawl, report

HOSTS, STALLING, LATENCY = 1000, 50, 0.05
_STEADY = """
    SELECT count(*), count(*) FILTER (NOT list_contains(?, host)) FROM fetches f, runs
    WHERE f.outcome = 'ok' AND role = 'page' AND fetched_at > started_at + INTERVAL 10 SECOND
"""


def steady_rate(name: str, seconds: int, *flags: object, stalling: int = 0) -> tuple[float, float]:
    """Pages a second past the first ten seconds: of all hosts, and of those that never stall."""
    with (
        Web(HOSTS, 10_000, small_page, LATENCY, stalling).serve() as seeds,
        tempfile.TemporaryDirectory() as store,
    ):
        run = crawl(Path(store), seeds, "--max-time", seconds, *flags)
        stallers = [address(host) for host in range(STALLING)]
        [(every, healthy)] = nightcrawl.connect(store).execute(_STEADY, [stallers]).fetchall()
    report(name, run)
    return every / (seconds - 10), healthy / (seconds - 10)


def memory(pages: int, body: Callable[[int, bytes], bytes]) -> None:
    with Web(100, pages // 100, body).serve() as seeds, tempfile.TemporaryDirectory() as store:
        run = crawl(Path(store), seeds, "--delay", 0)
    assert run.outputs[0]["new"] == pages
    report(f"{pages:,} pages", run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=120, help="0 leaves the rates out")
    parser.add_argument("--pages", type=int, default=100_000, help="0 leaves memory out")
    parser.add_argument("--articles", action="store_true", help="measure memory on real pages")
    args = parser.parse_args()
    if args.seconds:
        polite_limit = HOSTS / (1 + LATENCY)
        cpu_limit, _ = steady_rate("no delay", args.seconds, "--delay", 0)
        rate, healthy = steady_rate("1 s delay", args.seconds)
        print(f"limits: politeness {polite_limit:.0f} pages/s, CPU {cpu_limit:.0f} pages/s")
        print(
            f"at 1 s: {rate:.0f} pages/s, {rate / min(polite_limit, cpu_limit):.0%} of the lesser"
        )
        _, hindered = steady_rate("5% stalling", args.seconds, stalling=STALLING)
        print(f"with 5% stalling, the others: {hindered:.0f} pages/s, from {healthy:.0f}")
    if args.pages:
        for pages in (args.pages // 10, args.pages):
            memory(pages, real_article if args.articles else small_page)


if __name__ == "__main__":
    main()
