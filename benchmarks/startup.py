"""The time to a crawl's first request, and the time of a run that finds nothing due.

python -m benchmarks.startup [--rounds 5] [--against FOLDER_OR_PYTHON]
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.timing import timed
from tests.mockserver import Page, Server

Command = list[object]


def command_of(place: Path) -> Command:
    """Runs the nightcrawl of another clone with this interpreter, or of another interpreter."""
    if place.is_dir():
        return [
            "env",
            f"PYTHONPATH={place / '.editable'}",
            sys.executable,
            "-P",
            "-m",
            "nightcrawl",
        ]
    return ["env", "-u", "PYTHONPATH", place, "-P", "-m", "nightcrawl"]


def measure(nightcrawl: Command) -> tuple[float, float, float]:
    """Seconds to the first request; seconds, and CPU seconds, of the next run."""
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
    parser.add_argument("--against", type=Path, help="another clone, or another interpreter")
    args = parser.parse_args()
    os.environ["PREFECT_API_URL"] = ""
    places = [Path(__file__).parents[1], *filter(None, [args.against])]
    with tempfile.TemporaryDirectory() as bytecode:
        # An installed package has its bytecode. Here a round that does not count writes it.
        os.environ.update(PYTHONPYCACHEPREFIX=bytecode, PYTHONDONTWRITEBYTECODE="")
        # They take turns, since a shared machine's speed drifts.
        _, *rounds = ([measure(command_of(one)) for one in places] for _ in range(args.rounds + 1))
    for place, figures in zip(places, zip(*rounds, strict=True), strict=True):
        first, idle, cpu = map(median, zip(*figures, strict=True))
        print(
            f"{place}: first request {first:.2f} s; nothing due {idle:.2f} s ({cpu:.2f} s of CPU)"
        )


if __name__ == "__main__":
    main()
