"""Coverage, overlap and URLs exchanged, for each shard mode: `python -m benchmarks.shards`.

The measures are Cho and Garcia-Molina's, counted in the servers' own logs. The shards take turns,
so no figure depends on timing; in exchange mode they go round until nothing is left to hand over.
"""

import argparse
import random
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import get_args

from nightcrawl.flows.runtime.embedded import prefect_server
from nightcrawl.tasks.frontier.shards.shard import ShardMode
from tests.crawler import Crawler, article
from tests.mockserver import Server

LINKS_A_PAGE = 10
FOREIGN = 0.1  # the share of links that lead to another host


def weave(sites: list[Server], pages: int) -> dict[str, list[str]]:
    """Serve a random web in which some hosts, and some pages of each, draw most of the links."""
    chance, web = random.Random(1), {}
    paths = ["/", *(f"/{n}" for n in range(1, pages))]
    host_weights, path_weights = (
        [1 / rank for rank in range(1, n + 1)] for n in (len(sites), pages)
    )
    for site in sites:
        for path in paths:
            targets = (
                chance.choices(sites, host_weights)[0] if chance.random() < FOREIGN else site
                for _ in range(LINKS_A_PAGE)
            )
            links = [target.url(chance.choices(paths, path_weights)[0]) for target in targets]
            site.routes[path], web[site.url(path)] = article(path, *links), links
    return web


def reachable(web: dict[str, list[str]], seeds: list[str]) -> set[str]:
    seen, waiting = set(seeds), list(seeds)
    while waiting:
        new = set(web[waiting.pop()]) - seen
        seen |= new
        waiting += new
    return seen


def crawl_in_turn(folder: Path, seeds: list[str], mode: str, count: int) -> tuple[int, int]:
    """Returns the URLs sent, and the rounds it took."""
    options = {"scope": "any", "allow_private": True, "extract": False, "sitemaps": False}
    options |= {"shard_mode": mode, "shard_batches": str(folder / "batches"), "workers": 1}
    sent = rounds = 0
    while not rounds or any(folder.glob("batches/*/*")):
        rounds += 1
        for number in range(1, count + 1):
            summary = Crawler(folder / str(number))(*seeds, shard=f"{number}/{count}", **options)
            sent += summary.exchanged.get("sent", 0)
    return sent, rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"hosts": 40, "pages": 10, "seeds": 9, "shards": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--mode", choices=get_args(ShardMode), action="append")
    args = parser.parse_args()
    with ExitStack() as stack:
        stack.enter_context(prefect_server())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        addresses = (f"127.0.{1 + n // 250}.{1 + n % 250}" for n in range(args.hosts))
        sites = [stack.enter_context(Server(address)) for address in addresses]
        web = weave(sites, args.pages)
        seeds = [site.url("/") for site in random.Random(2).sample(sites, args.seeds)]
        wanted = reachable(web, seeds)
        print(f"{len(wanted)} pages can be reached from {args.seeds} seeds; {args.shards} shards")
        print("mode        coverage  overlap  URLs sent  a page  rounds")
        for mode in args.mode or get_args(ShardMode):
            sent, rounds = crawl_in_turn(folder / mode, seeds, mode, args.shards)
            asked = [site.url(p) for site in sites for p in site.paths() if p != "/robots.txt"]
            coverage, overlap = len(set(asked)) / len(wanted), len(asked) / len(set(asked)) - 1
            traffic = f"{sent:11}{sent / len(asked):8.2f}{rounds:8}"
            print(f"{mode:10}{coverage:10.1%}{overlap:9.2f}{traffic}", flush=True)
            for site in sites:
                site.log.clear()


if __name__ == "__main__":
    main()
