"""The text commit: publish what was extracted from some batches, and take them off the queue."""

from collections import Counter
from collections.abc import Collection, Mapping
from logging import INFO, WARNING

import pyarrow as pa
from prefect import task

from nightcrawl.flows.run.log import extract_failure
from nightcrawl.flows.run.state import Run, add_counts
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.rewrite.revise import Swap
from nightcrawl.storage.tables.crawl import RUNS
from nightcrawl.storage.tables.table import Table
from nightcrawl.storage.tables.text import EXTRACT_FAILURES, FINGERPRINTS, TEMPLATES
from nightcrawl.storage.writer import Rows, Writer
from nightcrawl.tasks.changes.backfill.withdraw import withdraw
from nightcrawl.tasks.changes.compare import Comparison
from nightcrawl.tasks.changes.reextraction.retry import TRIES, failures


@task(name="commit", task_run_name="commit text", persist_result=False)
def commit_text(
    writer: Writer,
    run: Run,
    runs: Collection[Run],
    parts: list[Part],
    extracted: pa.Table,
    text: Comparison,
    duplicates: pa.Table,
    next_visits: Mapping[Table, pa.Table],
    templates: pa.Table,
) -> None:
    """Publish text, changes, duplicates and next visits together, and take them off the queue."""
    swap = withdraw(writer, text.withdrawn)
    rows = {**text.rows, FINGERPRINTS: duplicates, TEMPLATES: templates, **next_visits}
    swap.drop += parts
    _commit(writer, run, runs, swap, extracted, "lost_parsers", rows, text.fresh, text.counts)
    kinds = Counter[str]()
    for (_, kind), count in text.counts.items():
        kinds[kind] += count
    changes = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()) or "no changes"
    run.log(INFO, f"Extracted {sum(part.rows for part in parts):,} captures: {changes}.")


def set_aside(writer: Writer, run: Run, part: Part, failure: str) -> None:
    """Take a batch of one capture off the queue without its text. Later runs try it again."""
    tried = writer.store.read_part(part).append_column("failure", [[failure]])
    _commit(writer, run, [run], Swap(drop=[part]), tried, "captures_set_aside", {}, {}, Counter())


def _commit(
    writer: Writer,
    run: Run,
    runs: Collection[Run],
    files: Swap,
    tried: pa.Table,
    failed_as: str,
    rows: Rows,
    fresh: Rows,
    counts: Counter[tuple[str, str]],
) -> None:
    """`files` drops batches of the queue. The failed rows of `tried` count as `failed_as`."""
    outcomes = failures(writer.con, tried)
    failed = outcomes.filter(outcomes["failure"].is_valid()).to_pylist()
    # A change belongs to the run that fetched it, and a failure to the run that met it.
    counts = counts + Counter({(run.id, failed_as): len(failed)})
    # A run that has ended cannot report its changes, so this one does.
    active = {one.id for one in runs}
    for (owner, _), count in list(counts.items()):
        if owner not in active and count > 0 and not run.policy.imports:
            counts[run.id, f"earlier:{owner}"] += count
    try:
        rows = {**rows, EXTRACT_FAILURES: outcomes, RUNS: add_counts(writer, runs, counts)}
        writer.commit(rows, fresh=fresh, add=files.add, drop=files.drop)
    except Exception:
        for one in runs:  # undo the counts, since the batch will be tried again
            one.count({name: -count for (owner, name), count in counts.items() if owner == one.id})
        raise
    for row in failed:
        run.log(WARNING, extract_failure(row["url"], row["failure"], again=row["tries"] < TRIES))
