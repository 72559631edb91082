"""nightcrawl crawl"""

import argparse
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from nightcrawl import InputError, RunError, crawl
from nightcrawl.explore.output.terminal import complain

_NOT_ARGUMENTS = {"urls", "seeds", "json", "run"}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("urls", nargs="*", metavar="URL", help="seeds; without any, whatever is due is crawled")
    add("--seeds", metavar="FILE", action="append", help="text, CSV or TSV; - is standard input")
    add("--scope", choices=["prefix", "host", "domain", "any"], help="default: host")
    add("--include", metavar="RE", action="append", help="follow only URLs that match")
    add("--exclude", metavar="RE", action="append", help="skip URLs that match")
    add("--max-pages", metavar="N", help="page requests in this run")
    add("--max-pages-per-host", metavar="N", help="page requests to each host in this run")
    add("--max-depth", metavar="N", help="the most links from a seed")
    add("--max-time", metavar="TIME", help="stop after this long, such as 90s or 2h")
    add("--delay", metavar="SECONDS", help="between requests to a host (default: 1)")
    add("--timeout", metavar="SECONDS", help="for a whole response (default: 30)")
    add("--refresh", action="store_true", help="make every known URL in scope due once")
    add("--once", action="store_true", help="do not remember these seeds for later runs")
    add("--requisites", action="store_const", const=True, help="archive images and styles too")
    add("--render", choices=["never", "auto", "always"], help="run scripts (default: never)")
    add("--no-extract", dest="extract", action="store_const", const=False, help="archive only")
    add("--markdown-links", action="store_const", const=True, help="keep links in Markdown")
    add("--allow-private", action="store_const", const=True, help="fetch from private addresses")
    add("--contact", metavar="URL", help="where site owners can reach you; sent in User-Agent")
    add("--workers", metavar="N", help="processes for each of fetching and extraction")
    add("--max-memory", metavar="SIZE", help="for all processes together (default: 2.5GB)")
    add("--json", action="store_true", help="print the summary as JSON")
    add = parser.add_argument_group("more than one machine").add_argument
    add("--dask", metavar="ADDRESS", help="fetch and extract on this Dask scheduler's workers")
    add("--shard", metavar="I/N", help="crawl share I (from 1) of the domains, as one of N")
    add(
        "--shard-mode",
        choices=["firewall", "crossover", "exchange"],
        help="links to other shards are dropped, followed last, or handed over (the default); "
        "crossover alone may put two shards on one host at once",
    )
    add("--shard-batches", metavar="PLACE", help="a folder or s3:// URL that all shards share")
    add("--shard-wait", metavar="TIME", help="how long to wait for URLs when idle (default: 0)")


def run(args: argparse.Namespace) -> int:
    from nightcrawl.explore.output.progress import describe, live_progress

    given = {name: value for name, value in vars(args).items() if name not in _NOT_ARGUMENTS}
    seeds, failure = _seeds(args, given), None
    try:
        with live_progress() as show:
            summary = crawl(seeds, progress=show, **given)
    except RunError as error:
        summary, failure = error.summary, error
    print(summary.model_dump_json(indent=2) if args.json else describe(summary))
    if failure and summary.error:
        complain(str(failure))
    return 1 if failure else 0


def _seeds(args: argparse.Namespace, given: dict[str, Any]) -> Sequence[str]:
    if not args.seeds:
        return list(args.urls)
    from nightcrawl.api.running import load
    from nightcrawl.tasks.frontier.seeds.files import load_seed_file, parse_seed, read_seeds
    from nightcrawl.tasks.frontier.seeds.seed_urls import SeedUrls

    limits = {name: given[name] for name in ("max_memory", "workers", "dask") if given[name]}
    memory = load(limits, given.get("store"), given.get("config")).memory
    seeds = SeedUrls(map(parse_seed, args.urls))
    for path in args.seeds:
        name = "standard input" if path == "-" else path
        try:
            with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
                data = load_seed_file(file, name, memory)
        except OSError as error:
            raise InputError(f"Cannot read the seed file {path}: {error.strerror}.") from None
        listed = read_seeds(data, name)
        for problem in listed.problems:
            complain(problem)
        seeds = SeedUrls(seeds, listed.seeds)
    if not seeds:
        raise InputError(f"No seeds in {', '.join(args.seeds)}. Give one URL or domain a line.")
    return seeds
