"""The fetch commit: WARC, fetches, links, frontier, host state and the extract queue, together."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from nightcrawl.storage.manifest import Part
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import FOUND, FRONTIER, HOSTS, ROBOTS
from nightcrawl.storage.tables.table import Table
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.fetch_status import FetchStatus
from nightcrawl.tasks.frontier.deferred_links import split_off
from nightcrawl.tasks.frontier.merge import merge
from nightcrawl.tasks.lease import Batch

_BODIES_A_FILE = 150  # a few seconds of extraction, which is what a stop throws away


@dataclass(frozen=True, slots=True)
class Prepared:
    rows: dict[Table, pa.Table]
    fresh: dict[Table, pa.Table]
    parts: list[Part]
    counts: Counter[str]


def prepare(writer: Writer, scratch: Scratch, batch: Batch) -> Prepared:
    """Work out what a batch adds to the store as it is now."""
    found, visits, pending, hosts, robots = (
        scratch.get_table(f"{batch.name}-{name}")
        for name in ("found", "visits", "pending", "hosts", "robots")
    )
    found, deferred = split_off(writer, found, visits)
    merged = merge(writer, found, visits)
    pending = query(
        writer.con, load(__file__, "new_links"), {"pending": pending, "fresh": merged.fresh}
    )
    batches = split_for_extraction(PENDING.conform(pending), writer.memory.batch)
    queued = [writer.store.write_part(PENDING, rows) for rows in batches]
    counts = Counter(batch.counts)
    counts.update(merged.skips)
    return Prepared(
        rows={FRONTIER: merged.updated, HOSTS: hosts, ROBOTS: robots},
        fresh={FRONTIER: merged.fresh, FOUND: deferred},
        parts=[*batch.parts, *queued],
        counts=counts,
    )


def split_for_extraction(pending: pa.Table, most_bytes: int) -> Iterator[pa.Table]:
    start = bodies = size = 0
    for end, row in enumerate(pending.select(["sight", "warc_length"]).to_pylist(), 1):
        if row["sight"] == FetchStatus.BODY:
            bodies, size = bodies + 1, size + row["warc_length"]
        if bodies == _BODIES_A_FILE or size >= most_bytes or end == pending.num_rows:
            yield pending[start:end]
            start, bodies, size = end, 0, 0
