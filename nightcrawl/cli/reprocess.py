"""nightcrawl reprocess"""

import argparse

from nightcrawl.api import running
from nightcrawl.cli import existing_store
from nightcrawl.explore.output.terminal import complain, counted, duration
from nightcrawl.flows.settings.sources import load_settings


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--pending", action="store_true", help="only captures with no text yet")
    add("--markdown-links", action="store_const", const=True, help="keep links in Markdown")
    add("--workers", metavar="N", help="parser processes")


def run(args: argparse.Namespace) -> None:
    from nightcrawl.explore.output.progress import live_progress
    from nightcrawl.flows.run.request import Request

    given = {"store": args.store, "workers": args.workers, "markdown_links": args.markdown_links}
    settings = load_settings(given, args.config)
    store = existing_store(args)
    settings = settings.model_copy(update={"max_time": None})
    request = Request(settings=settings, kind="reprocess", refresh=not args.pending)
    with live_progress() as show:
        summary = running.run(request, show)
    (pages,) = store.connect().sql("SELECT count(*) FROM stored.pages").fetchall()[0]
    print(
        f"Extracted for {duration(summary.seconds)}. The store has {counted(pages, 'page')}, "
        f"and {counted(summary.awaiting_text, 'capture')} with no text yet."
    )
    for seed, names in summary.unmatched_fields.items():
        complain(f"On {seed}, nothing matched the fields {', '.join(names)}.")
    running.checked(summary)
