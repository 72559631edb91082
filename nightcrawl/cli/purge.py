"""nightcrawl purge"""

import argparse
import json
import sys
from typing import TYPE_CHECKING

from nightcrawl.cli import existing_store
from nightcrawl.explore.output.terminal import counted, plain
from nightcrawl.flows.settings.sources import load_settings
from nightcrawl.storage.errors import InputError, NightcrawlError

if TYPE_CHECKING:
    from nightcrawl.tasks.maintenance.purge import Extent

_SHOWN = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="URL", help="a page, or a bare host name for a site")
    reach = parser.add_mutually_exclusive_group().add_argument
    for name, meaning in (
        ("site", "the URL's whole host, with its subdomains"),
        ("prefix", "every URL that begins with this one"),
    ):
        reach(f"--{name}", dest="reach", action="store_const", const=name, help=meaning)
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask for confirmation")


def run(args: argparse.Namespace) -> None:
    from nightcrawl.storage.own_files import PURGING, OwnFiles
    from nightcrawl.storage.writer import Writer
    from nightcrawl.tasks.clock import Clock
    from nightcrawl.tasks.maintenance.purge import finish_purge, measure, purge
    from nightcrawl.tasks.maintenance.target import Reach, Target

    settings = load_settings({"store": args.store}, args.config)
    target = Target.parse(args.target, args.reach and Reach(args.reach))
    store = existing_store(args)
    if extent := measure(store, target):
        if not args.yes:
            _confirm(f"This erases {target} for good: {_amount(extent)}.")
        with Writer.open(store, settings.memory) as writer:
            loaded = purge(writer, target, settings, Clock().now())
            foreign = OwnFiles(store, writer.con).foreign()
        print(plain(f"Erased {target}: {_amount(extent)}."))
        _name("Also erased are responses that scripts loaded for it, or with its text:", loaded)
        _name(
            "Still in the store are its copies, or pages that it redirected to:", extent.relatives
        )
        _name("These files are not the store's own, so they were left as they are:", foreign)
    elif store.files.exists(PURGING):
        with Writer.open(store, settings.memory) as writer:
            finish_purge(writer)
        print(plain(f"Finished a purge that was cut short. The store has nothing of {target}."))
    else:
        raise NightcrawlError(
            f"The store has nothing of {target}, so nothing was erased. "
            "Check the spelling, or reach further with --prefix or --site."
        )
    if settings.kafka:
        from nightcrawl.flows.run.streaming import stream  # which is slow to import

        stream(settings)
    if (entry := target.blocklist_entry) not in settings.blocklist:
        also = " (it also bars longer URLs that begin so)" if target.reach is Reach.PAGE else ""
        print(f"\nA later crawl may fetch it again. To prevent that, put this{also}")
        print("at the top of nightcrawl.toml:\n")
        print(plain(f"  blocklist = {json.dumps([*settings.blocklist, entry])}"))


def _amount(extent: "Extent") -> str:
    counts = {
        "page": extent.pages,
        "version": extent.versions,
        "request": extent.requests,
        "known URL": extent.urls,
        "seed": extent.seeds,
        "watched listing": extent.watches,
    }
    amounts = [counted(count, noun) for noun, count in counts.items() if count]
    return ", ".join(amounts) or "no page, only rows that name it"


def _confirm(warning: str) -> None:
    if not sys.stdin.isatty():
        raise InputError(f"{warning} There is no terminal to ask on; pass --yes to go ahead.")
    print(plain(warning), "Erase? [y/N] ", sep="\n", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise NightcrawlError("Nothing was erased.")


def _name(heading: str, names: list[str]) -> None:
    if names:
        print(f"\n{heading}", *(f"  {plain(name)}" for name in names[:_SHOWN]), sep="\n")
    if more := names[_SHOWN:]:
        print(f"  and {len(more):,} more")
