"""Many hosts with small pages: the rate at the default delay, stalling hosts, and memory.

python -m benchmarks.breadth [--hosts 1000] [--rounds 3] [--seconds 70]
                             [--pages 100000] [--articles]
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

import nightcrawl
from benchmarks.loopback_web import Web, address, real_article, small_page
from benchmarks.timing import crawl, report

STALLING, LATENCY = 0.05, 0.05  # a share of the hosts; seconds
_STEADY = """
    SELECT count(*), count(*) FILTER (NOT list_contains(?, host)) FROM fetches f, runs
    WHERE f.outcome = 'ok' AND role = 'page' AND fetched_at > started_at + INTERVAL 10 SECOND
"""


def steady_rate(name: str, hosts: int, seconds: int, delay: int, *, stalls: bool) -> list[float]:
    """Pages a second past the first ten seconds: of all hosts, and of those that never stall."""
    stallers = [address(host) for host in range(int(hosts * STALLING))]
    with (
        Web(hosts, 10_000, small_page, LATENCY, len(stallers) if stalls else 0).serve() as seeds,
        tempfile.TemporaryDirectory() as store,
    ):
        run = crawl(Path(store), seeds, "--max-time", seconds, "--delay", delay)
        [counts] = nightcrawl.connect(store).execute(_STEADY, [stallers]).fetchall()
    report(name, run)
    return [count / (seconds - 10) for count in counts]


def rates(hosts: int, seconds: int, rounds: int) -> None:
    """The three kinds of run take turns, since a shared machine's speed drifts."""
    figures = []
    for _ in range(rounds):
        cpu_limit, _ = steady_rate("no delay", hosts, seconds, 0, stalls=False)
        rate, healthy = steady_rate("1 s delay", hosts, seconds, 1, stalls=False)
        _, hindered = steady_rate("1 s delay, 5% stalling", hosts, seconds, 1, stalls=True)
        figures.append((cpu_limit, rate, healthy, hindered))
        print("pages/s: {:.0f}, {:.0f}; the 95%: {:.0f}, {:.0f}".format(*figures[-1]))
    cpu_limit, rate, healthy, hindered = map(median, zip(*figures, strict=True))
    polite_limit = hosts / (1 + LATENCY)
    print(f"limits: politeness {polite_limit:.0f} pages/s, CPU {cpu_limit:.0f} pages/s")
    print(f"at 1 s: {rate:.0f} pages/s, {rate / min(polite_limit, cpu_limit):.0%} of the lesser")
    print(f"with 5% stalling, the others: {hindered:.0f} pages/s, {hindered / healthy - 1:+.1%}")


def memory(pages: int, body: Callable[[int, bytes], bytes]) -> None:
    with Web(100, pages // 100, body).serve() as seeds, tempfile.TemporaryDirectory() as store:
        run = crawl(Path(store), seeds, "--delay", 0)
    assert run.outputs[0]["new"] == pages
    report(f"{pages:,} pages", run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=70, help="0 leaves the rates out")
    parser.add_argument("--pages", type=int, default=100_000, help="0 leaves memory out")
    parser.add_argument("--articles", action="store_true", help="measure memory on real pages")
    args = parser.parse_args()
    if args.seconds:
        rates(args.hosts, args.seconds, args.rounds)
    if args.pages:
        for pages in (args.pages // 10, args.pages):
            memory(pages, real_article if args.articles else small_page)


if __name__ == "__main__":
    main()
