"""A year of nightly crawls with kills, outages, parking, oversized pages and lost files.

    python -m benchmarks.soak [--nights 365] [--seed 0]

It exits with 1 unless the store verifies and matches the sites, no run is stuck, no outage touched
the corpus, and every fault shows in `runs`.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from nightcrawl.flows.runtime.embedded import prefect_server
from tests.soak import soak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nights", type=int, default=365)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--store", type=Path, help="a new folder, to keep the store in")
    args, began = parser.parse_args(), time.monotonic()
    with prefect_server(), tempfile.TemporaryDirectory() as folder:
        store = args.store or Path(folder, "store")
        nights, result = soak(store, args.nights, args.seed, tell=lambda s: print(s, flush=True))
    print(f"{nights} nights in {time.monotonic() - began:.0f} s; {result.pages} pages at the end")
    for name, counts in {
        "faults": result.faults,
        "files": result.lost,
        "runs": result.runs,
    }.items():
        print(f"{name}:", ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items())))
    print(*result.problems or ["No problem."], sep="\n")
    return 1 if result.problems else 0


if __name__ == "__main__":
    sys.exit(main())
