"""nightcrawl verify"""

import argparse
import json
from collections import defaultdict
from dataclasses import asdict

from nightcrawl.explore.output.terminal import counted, plain, size
from nightcrawl.flows.settings.sources import store_location


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run(args: argparse.Namespace) -> int:
    from nightcrawl.storage import catalog
    from nightcrawl.storage.store import Store
    from nightcrawl.storage.verify.audit import verify

    store = Store(store_location(args.store, args.config))
    audit = verify(store)
    if not audit.damage:
        catalog.connect(store).close()  # this rebuilds crawl.duckdb if the store has moved
    if args.json:
        print(json.dumps(asdict(audit), indent=2))
        return 1 if audit.damage else 0
    print(
        f"Checked {size(audit.size)} at commit {audit.commit:,}: "
        f"{counted(audit.manifests, 'manifest')}, "
        f"{counted(audit.rows, 'row')} in {counted(audit.parquet_files, 'Parquet file')}, "
        f"{counted(audit.captures, 'capture')} in {counted(audit.warc_files, 'WARC file')}."
    )
    if audit.foreign:
        print("", *(plain(f"FOREIGN  {path}") for path in audit.foreign), sep="\n")
        print(
            "The store is not known to have written these. It never reads, purges or deletes them."
        )
    by_remedy = defaultdict(list)
    for damage in audit.damage:
        by_remedy[damage.remedy].append(f"DAMAGED  {damage.place} {damage.problem}")
    for remedy, findings in by_remedy.items():
        print("", *map(plain, findings), f"What to do: {remedy}", sep="\n")
    print(f"\n{counted(len(audit.damage), 'problem')} found." if audit.damage else "No damage.")
    return 1 if audit.damage else 0
