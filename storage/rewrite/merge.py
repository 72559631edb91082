"""Keep each table's files few, at a cost that follows what was written, not what is stored."""

import math
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

import pyarrow as pa

from nightcrawl.storage import views
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.table import Table
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.storage.writer import Writer

FULL_SIZE = 128 * 2**20  # a file of this size is not merged again
_FAN_IN = 8
_SMALL = 2**19
_BYTES_A_FILE = 1024 * 2**20  # before compression


def tidy(writer: Writer, stop: threading.Event) -> None:
    """Merge what has piled up. Gives up at once, and harmlessly, when `stop` is set."""
    for table in TABLES.values():
        parts = _worth_merging(writer.manifest.of(table.name))
        if parts and table is not PENDING and not stop.is_set():
            with writer.interruptible(stop):
                writer.commit(add=rewrite(writer, table, parts), drop=parts)


def rewrite(writer: Writer, table: Table, parts: Sequence[Part], keep: str = "true") -> list[Part]:
    """Write the current rows of `parts` that meet the SQL condition `keep` to new files.

    Of a keyed table, rows can be left out only if `parts` is all of it: else an older row with
    the same key would come back.
    """
    everything = writer.manifest.of(table.name)
    delta = len(parts) < len(everything) and any(part.delta for part in parts)
    query = (
        f"FROM ({views.current_rows(writer.store.files, table, parts, everything)}) WHERE {keep}"
    )
    if table.order:
        query += " ORDER BY " + ", ".join(f'"{name}"' for name in table.order)
    schema = views.file_schema(table)
    reader = writer.con.sql(query).to_arrow_reader(table.group_rows)
    batches = (pa.table(batch).select(schema.names).cast(schema) for batch in reader)
    return [
        writer.store.write_batches(table, schema, _one_file(chain([first], batches)), delta=delta)
        for first in batches
    ]


def _one_file(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
    size = 0
    for batch in batches:
        yield batch
        if (size := size + batch.nbytes) >= _BYTES_A_FILE:
            return


def _worth_merging(parts: list[Part]) -> list[Part]:
    # Every read joins against the deltas' keys, so fold them into the base before they are many.
    replacing = sum(part.rows for part in parts if part.delta)
    if replacing > min(max(sum(part.rows for part in parts) // 2, 50_000), 1_000_000):
        return parts
    # Otherwise merge files of like size, so that a row is rewritten a few times in all.
    tiers: dict[tuple[int, bool], list[Part]] = defaultdict(list)
    for part in parts:
        if part.size < FULL_SIZE:
            tiers[math.ceil(math.log(max(part.size / _SMALL, 1), _FAN_IN)), part.delta].append(part)
    return next((tier for _, tier in sorted(tiers.items()) if len(tier) >= _FAN_IN), [])
