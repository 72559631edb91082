"""The time to a crawl's first request, and the time of a run that finds nothing due.

python -m benchmarks.startup [--rounds 5]
"""

import argparse
import os
import sys
import tempfile
import time
from statistics import median

from benchmarks.timing import timed
from tests.mockserver import Page, Server


def measure() -> tuple[float, float, float]:
    """Seconds to the first request; seconds, and CPU seconds, of the next run."""
    nightcrawl = [sys.executable, "-P", "-m", "nightcrawl"]
    with Server() as site, tempfile.TemporaryDirectory() as store:
        site.routes["/"] = Page("<title>Home</title><p>There is only this page.</p>")
        crawl = [*nightcrawl, "crawl", "--store", store, "--delay", 0, "--json"]
        began = time.time()
        timed([*crawl, site.url()])
        idle = timed(crawl)
        assert idle.outputs[0]["requests"] == 0
        return site.log[0].started - began, idle.seconds, idle.cpu.total()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    os.environ["PREFECT_API_URL"] = ""
    with tempfile.TemporaryDirectory() as bytecode:
        # An installed package has its bytecode. Here a round that does not count writes it.
        os.environ.update(PYTHONPYCACHEPREFIX=bytecode, PYTHONDONTWRITEBYTECODE="")
        _, *rounds = (measure() for _ in range(args.rounds + 1))
    first, idle, cpu = map(median, zip(*rounds, strict=True))
    print(f"first request {first:.2f} s; nothing due {idle:.2f} s ({cpu:.2f} s of CPU)")


if __name__ == "__main__":
    main()
