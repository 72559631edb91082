"""The writer of a real crawl on a Dask cluster, with the store on S3. Needs SeaweedFS and [dev].

python -m benchmarks.cluster [--latency 0 20] [--hosts 200] [--seconds 90]

The workers share this machine's cores, so their pages are small and come at the default delay.
The writer is busy whenever it is not waiting for them.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import nightcrawl
from benchmarks.distant_s3 import distant_s3
from benchmarks.loopback_web import Web, small_page
from nightcrawl.flows.runtime.embedded import prefect_server
from nightcrawl.storage.store import Store
from tests.services import DaskCluster


def measure(store: Store, seeds: list[str], seconds: int, dask: str | None) -> str:
    with prefect_server():  # which has Prefect load without a log on the terminal
        from nightcrawl.flows.run.scheduler import Scheduler

    wait, waits = Scheduler.wait, []

    def timed(scheduler: Scheduler) -> None:
        began = time.monotonic()
        wait(scheduler)
        waits.append((began, time.monotonic() - began))

    with patch.object(Scheduler, "wait", timed):
        began = time.process_time()
        summary = nightcrawl.crawl(seeds, store=store.location, max_time=f"{seconds}s", dask=dask)
        cpu = time.process_time() - began
    span = waits[-1][0] - waits[0][0]
    busy, pages = span - sum(idle for _, idle in waits[:-1]), summary.requests
    return (
        f"{pages:,} pages at {pages / span:.0f} a second, {store.manifest().number} commits; "
        f"the writer is busy {busy / span:.0%} of the time, {busy / pages * 1000:.1f} ms a page; "
        f"its process takes {cpu / pages * 1000:.1f} ms of CPU a page"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, nargs="*", default=[0, 20], help="in ms")
    parser.add_argument("--hosts", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=90)
    args = parser.parse_args()
    os.environ["PREFECT_API_URL"] = ""
    with Web(args.hosts, 10_000, small_page).serve() as seeds:
        with tempfile.TemporaryDirectory() as name:
            print(f"one machine, local disk: {measure(Store(name), seeds, args.seconds, None)}")
        for latency in args.latency:
            with (
                tempfile.TemporaryDirectory() as name,
                distant_s3(Path(name), latency / 1000) as s3,
                DaskCluster(Path(name, "dask")) as cluster,
            ):
                cluster.add_workers(2)
                figures = measure(s3.store, seeds, args.seconds, cluster.address)
                print(f"Dask, S3 at {latency:g} ms: {figures}; {s3.requests.value:,} S3 requests")


if __name__ == "__main__":
    main()
