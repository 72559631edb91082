"""nightcrawl compact"""

import argparse
import threading
from datetime import timedelta

from nightcrawl.cli import existing_store
from nightcrawl.explore.output.terminal import counted, fields, moment, plain, size
from nightcrawl.flows.settings.sources import load_settings


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--retention", metavar="AGE", help="drop history older than this, such as 90d")
    add("--now", action="store_true", help="delete superseded files at once; open readers may fail")


def run(args: argparse.Namespace) -> None:
    from nightcrawl.storage.writer import Writer
    from nightcrawl.tasks.clock import Clock
    from nightcrawl.tasks.maintenance.compact import compact

    settings = load_settings({"store": args.store, "retention": args.retention}, args.config)
    now, retention = Clock().now(), settings.retention
    grace = timedelta(0) if args.now else settings.reader_grace
    with Writer.open(existing_store(args), settings.memory) as writer:
        done = compact(writer, now, retention=retention, grace=grace, stop=threading.Event())
    expired = retention and (
        f"{counted(done.requests, 'request')} and {counted(done.versions, 'version')} "
        f"from before {moment(now - retention)}"
    )
    waiting = (
        f"{size(done.waiting_size)} of superseded files, kept {grace / timedelta(hours=1):.3g} h "
        "for open readers; --now deletes them"
    )
    print(plain(f"Compacted {writer.store.location}"))
    rows = [
        ("Parquet files", f"{done.files_before:,} → {done.files_after:,}"),
        ("Links dropped", f"{done.links:,}, of superseded captures" if done.links else None),
        ("Expired", expired),
        ("Deleted", f"{counted(done.deleted_files, 'file')}, {size(done.deleted_size)}"),
        ("Waiting", waiting if done.waiting_size else None),
    ]
    print(fields(rows))
