"""Many hosts with small pages: the rate at the default delay, stalling hosts, and memory.

python -m benchmarks.breadth [--seconds 60] [--pages 100000]
"""

import argparse
import tempfile
from pathlib import Path

import nightcrawl
from benchmarks.loopback_web import Web, address, small_page
from benchmarks.timing import crawl

HOSTS, STALLING, LATENCY = 1000, 50, 0.05
_STEADY = """
    SELECT count(*), count(*) FILTER (NOT list_contains(?, host)) FROM fetches f, runs
    WHERE f.outcome = 'ok' AND role = 'page' AND fetched_at > started_at + INTERVAL 10 SECOND
"""


def steady_rate(seconds: int, *flags: object, stalling: int = 0) -> tuple[float, float]:
    """Pages a second past the first ten seconds: of all hosts, and of those that never stall."""
    with (
        Web(HOSTS, 10_000, small_page, LATENCY, stalling).serve() as seeds,
        tempfile.TemporaryDirectory() as store,
    ):
        crawl(Path(store), seeds, "--max-time", seconds, *flags)
        stallers = [address(host) for host in range(STALLING)]
        [(every, healthy)] = nightcrawl.connect(store).execute(_STEADY, [stallers]).fetchall()
    return every / (seconds - 10), healthy / (seconds - 10)


def memory(pages: int) -> None:
    with (
        Web(100, pages // 100, small_page, 0.01).serve() as seeds,
        tempfile.TemporaryDirectory() as store,
    ):
        run = crawl(Path(store), seeds, "--delay", 0)
    assert run.outputs[0]["new"] == pages
    print(f"{pages:7,} pages: {run.seconds:5.0f} s, peak {run.peak / 1e6:,.0f} MB in all processes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="0 leaves the rates out")
    parser.add_argument("--pages", type=int, default=100_000, help="0 leaves memory out")
    args = parser.parse_args()
    if args.seconds:
        polite_limit = HOSTS / (1 + LATENCY)
        cpu_limit, _ = steady_rate(args.seconds, "--delay", 0)
        rate, healthy = steady_rate(args.seconds)
        print(f"limits: politeness {polite_limit:.0f} pages/s, CPU {cpu_limit:.0f} pages/s")
        print(
            f"at 1 s: {rate:.0f} pages/s, {rate / min(polite_limit, cpu_limit):.0%} of the lesser"
        )
        _, hindered = steady_rate(args.seconds, stalling=STALLING)
        print(f"with 5% stalling, the others: {hindered:.0f} pages/s, from {healthy:.0f}")
    if args.pages:
        memory(args.pages // 10)
        memory(args.pages)


if __name__ == "__main__":
    main()
