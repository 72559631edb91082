"""nightcrawl beside Scrapy, on real pages from 60 hosts. Needs the extra [bench].

python -m benchmarks.speed [--pages 9600] [--alone]
"""

import argparse
import math
import sys
import tempfile
from pathlib import Path

from benchmarks import timing
from benchmarks.loopback_web import Web, real_article
from benchmarks.timing import Timed, crawl, nightcrawl, timed

HOSTS = 60


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=9600)
    parser.add_argument("--alone", action="store_true", help="leave Scrapy out")
    args = parser.parse_args()
    web = Web(HOSTS, args.pages // HOSTS, real_article)
    pages = web.hosts * web.pages

    def report(name: str, run: Timed) -> float:
        done = sum(output["requests"] if output else pages for output in run.outputs)
        assert done == pages, f"{name} fetched {done} of {pages} pages"
        return timing.report(name, run, pages)

    with web.serve() as seeds, tempfile.TemporaryDirectory() as folder:

        def scrapy(name: str, mode: str, processes: int) -> float:
            if args.alone:
                return math.nan
            peer = [sys.executable, "-m", "benchmarks.scrapy_peer", folder, mode]
            return report(name, timed(*([*peer, *seeds[n::processes]] for n in range(processes))))

        # A shared machine's speed drifts, so rows that are compared are run next to each other.
        full, bare = Path(folder, "full"), Path(folder, "bare")
        no_text = scrapy("Scrapy, two processes, no text", "none", 2)
        run = crawl(bare, seeds, "--delay", 0, "--no-extract")
        deferred = report("nightcrawl, --no-extract", run)
        report("nightcrawl, reprocess after that", timed(nightcrawl("reprocess", "--store", bare)))
        tuned = scrapy("Scrapy, two processes, fast mode", "fast", 2)
        first = report("nightcrawl, first crawl", run := crawl(full, seeds, "--delay", 0))
        assert run.outputs[0]["outcomes"] == {"ok": pages} and not run.outputs[0]["awaiting_text"]
        run = crawl(full, seeds, "--delay", 0, "--refresh")
        quiet = report("nightcrawl, nothing changed", run)
        assert run.outputs[0]["outcomes"] == {"not_modified": pages}
        default = scrapy("Scrapy, library defaults", "default", 1)
    if args.alone:
        return
    print(f"first crawl: {first / default:.1f}x the defaults, {first / tuned:.1f}x fast mode")
    print(f"nothing changed: {quiet / default:.1f}x the defaults")
    print(f"--no-extract: {deferred / no_text:.1f}x Scrapy without text")


if __name__ == "__main__":
    main()
