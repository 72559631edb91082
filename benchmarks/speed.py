"""nightcrawl beside Scrapy and wget, on real pages from 60 hosts. Needs wget, and [bench].

python -m benchmarks.speed [--pages 9600] [--tls] [--rounds 3] [--alone | --rows wget first ...]
"""

import argparse
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from operator import truediv
from pathlib import Path
from statistics import median

from warcio.archiveiterator import ArchiveIterator

from benchmarks.loopback_web import Web, distinct_article, real_article
from benchmarks.timing import Timed, crawl, nightcrawl, report, timed

HOSTS = 60


@dataclass(frozen=True)
class Runs:
    """Each checks that it has fetched every page."""

    folder: Path
    seeds: list[str]
    pages: int
    authority: Path | None

    def scrapy(self, mode: str, processes: int) -> Timed:
        peer = [sys.executable, "-m", "benchmarks.scrapy_peer", self.folder, mode]
        run = timed(*([*peer, *self.seeds[n::processes]] for n in range(processes)))
        assert sum(output["requests"] for output in run.outputs) == self.pages
        return run

    def wget(self) -> Timed:
        (place := self.folder / "wget").mkdir()
        wget = ["wget", "--no-config", "--no-proxy", "-q", "-r", "-l", "inf", "--compression=gzip"]
        wget += ["--accept-regex", r"/[0-9]+$"]  # not the pictures that styles name
        wget += ["-e", "robots=off"]  # or it takes some of the articles to say nofollow
        wget += ["--no-hsts", "--delete-after", "-P", place]
        wget += ["--ca-certificate", self.authority] if self.authority else []
        warcs = (["--warc-file", place / str(n), seed] for n, seed in enumerate(self.seeds))
        run = timed(*([*wget, *own] for own in warcs))
        answers = [status for warc in place.glob("*.warc.gz") for status in _statuses(warc)]
        assert answers == ["200"] * self.pages
        return run

    def crawl(self, store: str, outcome: str, *flags: str) -> Timed:
        run = crawl(self.folder / store, self.seeds, "--delay", 0, *flags)
        assert run.outputs[0]["outcomes"] == {outcome: self.pages}
        assert "--no-extract" in flags or not run.outputs[0]["awaiting_text"]
        return run

    def reprocess(self) -> Timed:
        return timed(nightcrawl("reprocess", "--store", self.folder / "bare"))


# A shared machine's speed drifts, so rows that are compared are run next to each other.
ROWS: dict[str, tuple[str, Callable[[Runs], Timed]]] = {
    "scrapy-no-text": ("Scrapy, two processes, no text", lambda r: r.scrapy("none", 2)),
    "wget": ("wget, one process a host", Runs.wget),
    "no-extract": ("nightcrawl, --no-extract", lambda r: r.crawl("bare", "ok", "--no-extract")),
    "reprocess": ("nightcrawl, reprocess after that", Runs.reprocess),
    "scrapy-fast": ("Scrapy, two processes, fast mode", lambda r: r.scrapy("fast", 2)),
    "first": ("nightcrawl, first crawl", lambda r: r.crawl("full", "ok")),
    "quiet": ("nightcrawl, no change", lambda r: r.crawl("full", "not_modified", "--refresh")),
    "scrapy": ("Scrapy, library defaults", lambda r: r.scrapy("default", 1)),
}
NEEDS = {"reprocess": "no-extract", "quiet": "first"}  # for its store
PEERS = {
    "no-extract": ["wget", "scrapy-no-text"],
    "first": ["scrapy-fast", "scrapy"],
    "quiet": ["scrapy"],
}


def _statuses(warc: Path) -> list[str]:
    with warc.open("rb") as file:
        responses = (one for one in ArchiveIterator(file) if one.rec_type == "response")
        return [response.http_headers.get_statuscode() for response in responses]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--pages", type=int, default=9600)
    add("--rounds", type=int, default=3, help="each ratio is the median of the rounds' ratios")
    add("--tls", action="store_true", help="over TLS, and with no link that two pages share")
    add("--rows", nargs="+", choices=ROWS, default=list(ROWS), help="default: all")
    add("--alone", dest="rows", action="store_const", const=[*NEEDS], help="leave the peers out")
    args = parser.parse_args()
    chosen, rates = {*args.rows, *map(NEEDS.get, args.rows)}, defaultdict[str, list[float]](list)
    with tempfile.TemporaryDirectory() as folder:
        web = Web(HOSTS, args.pages // HOSTS, real_article)
        if args.tls:
            authority = Path(folder, "authority.pem")
            os.environ["REQUESTS_CA_BUNDLE"] = str(authority)
            web = Web(HOSTS, web.pages, distinct_article, authority=authority, ahead=True)
        with web.serve() as seeds:
            for _ in range(args.rounds):
                with tempfile.TemporaryDirectory() as output:
                    runs = Runs(Path(output), seeds, web.hosts * web.pages, web.authority)
                    for row, (name, run) in ROWS.items():
                        if row in chosen:
                            rates[row].append(report(name, run(runs), runs.pages))
    for ours, peers in PEERS.items():
        for peer in peers:
            if ours in rates and peer in rates:
                ratio = median(map(truediv, rates[ours], rates[peer]))
                print(f"{ROWS[ours][0]}: {ratio:.2f}x {ROWS[peer][0]}")


if __name__ == "__main__":
    main()
