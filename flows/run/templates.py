"""At a run's end, read again the pages that came before their site's template was known."""

from logging import INFO

from nightcrawl.flows.run.extracting import Batches
from nightcrawl.flows.run.state import Run
from nightcrawl.flows.run.summary import StopReason
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.changes.reextraction.requeue import apply_templates

_CUT_SHORT = (StopReason.INTERRUPTED, StopReason.ERROR, StopReason.MAX_TIME)


def catch_up(writer: Writer, batches: Batches, run: Run) -> None:
    reads = run.request.kind == "reprocess" or (run.settings.extract and not run.request.pages)
    if (
        reads
        and run.stop_reason not in _CUT_SHORT
        and (parts := apply_templates(writer, run.settings))
    ):
        batches.note(run, parts)
        count = sum(part.rows for part in parts)
        run.log(
            INFO, f"Reading {count:,} captures again, now that their sites' templates are known."
        )
