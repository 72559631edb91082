"""Keep each table's files few, at a cost that follows what was written, not what is stored."""

import math
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

import pyarrow as pa

from nightcrawl.storage import row_groups, views
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.rewrite.pick import ROW, pick
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.table import Table
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.storage.writer import Writer

FULL_SIZE = 128 * 2**20  # a file of this size is not merged again
_FAN_IN = 8
_SMALL = 2**19
_SORTED_AT_ONCE = 8192  # rows


def tidy(writer: Writer, stop: threading.Event) -> None:
    """Merge what has piled up. Gives up at once, and harmlessly, when `stop` is set."""
    for table in TABLES.values():
        parts = _worth_merging(writer.manifest.of(table.name))
        if parts and table is not PENDING and not stop.is_set():
            with writer.interruptible(stop):
                writer.commit(add=rewrite(writer, table, parts), drop=parts)


def rewrite(writer: Writer, table: Table, parts: Sequence[Part]) -> list[Part]:
    """Write the current rows of `parts` to new files, all of them full but the last."""
    everything = writer.manifest.of(table.name)
    delta = len(parts) < len(everything) and any(part.delta for part in parts)
    rows = (_sorted if table.order else _as_they_lie)(writer, table, parts)
    schema, groups = views.file_schema(table), row_groups.gather(rows, table.group_rows)
    return [
        writer.store.write_batches(
            table, schema, chain([first], groups), delta=delta, full=FULL_SIZE
        )
        for first in groups
    ]


def _sorted(writer: Writer, table: Table, parts: Sequence[Part]) -> Iterator[pa.Table]:
    current = views.current_rows(writer.store.files, table, parts, writer.manifest.of(table.name))
    order, schema = ", ".join(f'"{name}"' for name in table.order), views.file_schema(table)
    reader = writer.con.sql(f"FROM ({current}) ORDER BY {order}").to_arrow_reader(_SORTED_AT_ONCE)
    return (pa.table(batch).select(schema.names).cast(schema) for batch in reader)


def _as_they_lie(writer: Writer, table: Table, parts: Sequence[Part]) -> Iterator[pa.Table]:
    files, everything = writer.store.files, writer.manifest.of(table.name)
    same = " AND ".join(f'held."{name}" IS NOT DISTINCT FROM latest."{name}"' for name in table.key)
    replacing = any(part.delta for part in everything)
    for part in parts:
        current = (
            f"SELECT {ROW} FROM {views.scan(files, [part], ROW)} held "
            f"SEMI JOIN ({views.current_rows(files, table, [part], everything)}) latest "
            f"ON {same} AND held.{views.COMMIT} = latest.{views.COMMIT}"
        )
        yield from pick(writer, part, current if replacing else None)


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
