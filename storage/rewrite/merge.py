"""Keep each table's files few, at a cost that depends on new rows and not on the table's size.

Most of a large table that is sorted by key lies in *ranged* files, whose key ranges do not overlap.
Commits add *loose* files, which are merged with each other, and into one range at a time.
"""

import math
import threading
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa

from nightcrawl.storage import row_groups, views
from nightcrawl.storage.key_ranges import FIRST, LAST
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.rewrite.copy_rows import copy_rows
from nightcrawl.storage.sql import literal, quoted
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.table import Table
from nightcrawl.storage.views import ROW
from nightcrawl.storage.writer import Writer

FULL_SIZE = 128 * 2**20  # a file of this size is not merged again
_FAN_IN = 8
_SMALL = 2**19
_SORTED_AT_ONCE = 8192  # rows
# Every read scans the loose rows. They are merged into ranges once they are half of a small table,
# or a fixed share of a large table, so that a row is not rewritten more often as its table grows.
_FEW_LOOSE, _MANY_LOOSE, _LOOSE_SHARE = 50_000, 1_000_000, 0.05


def merge_files(writer: Writer, stop: threading.Event) -> None:
    """Merge the files that have piled up. Stops early, and safely, when `stop` is set."""
    for table in TABLES.values():
        too_loose = _is_too_loose(writer, table)
        parts = _similar_sized(writer.manifest.of(table.name))
        if (too_loose or parts) and not table.is_queue and not stop.is_set():
            with writer.interruptible(stop):
                if too_loose:
                    merge_range(writer, table)
                else:
                    writer.commit(add=rewrite(writer, table, parts), drop=parts, is_merge=True)


def merge_range(writer: Writer, table: Table) -> None:
    """Rewrite the key range that has the most loose rows, so that it has only ranged files."""
    parts = writer.manifest.of(table.name)
    if not any(part.ranged for part in parts):
        writer.commit(add=rewrite(writer, table, parts), drop=parts, is_merge=True)
        return
    low, high, parts, size = _busiest_range(writer, table)
    within = (
        f'"{table.lookup_column}" >= {literal(low)} AND "{table.lookup_column}" < {literal(high)}'
    )
    # Aim for files of equal size, plus 10%, or a small remainder would become its own range.
    even = 1.1 * size / math.ceil(size / FULL_SIZE)
    ranged = _write(writer, table, _sorted(writer, table, parts, within), full=even, ranged=True)
    rest = _sorted(writer, table, parts, f"NOT ({within})")
    # Keep these files small, since the next merge may have to rewrite one of them.
    left = _write(writer, table, rest, full=FULL_SIZE / 4, delta=any(p.delta for p in parts))
    writer.commit(add=ranged + left, drop=parts, is_merge=True)


def rewrite(writer: Writer, table: Table, parts: Sequence[Part]) -> list[Part]:
    """Write the current rows of `parts` to new files, all of them full but the last."""
    whole = len(parts) == len(writer.manifest.of(table.name))
    return _write(
        writer,
        table,
        (_sorted if table.order else _in_stored_order)(writer, table, parts),
        full=FULL_SIZE,
        delta=not whole and any(part.delta for part in parts),
        ranged=whole and table.has_ranges,
    )


def _write(
    writer: Writer,
    table: Table,
    rows: Iterator[pa.Table],
    *,
    full: float,
    delta: bool = False,
    ranged: bool = False,
) -> list[Part]:
    schema, groups = views.file_schema(table), row_groups.gather(rows, table.group_rows)
    written = (
        writer.store.write_batches(table, schema, chain([first], groups), delta=delta, full=full)
        for first in groups
    )
    return [replace(part, ranged=ranged) for part in written]


def _sorted(
    writer: Writer, table: Table, parts: Sequence[Part], where: str = "true"
) -> Iterator[pa.Table]:
    current = views.current_rows(writer.store.files, table, parts, parts)
    order, schema = quoted(table.order), views.file_schema(table)
    rows = writer.con.sql(f"FROM ({current}) WHERE {where} ORDER BY {order}")
    for batch in rows.to_arrow_reader(min(_SORTED_AT_ONCE, table.group_rows)):
        yield pa.table(batch).select(schema.names).cast(schema)


def _in_stored_order(writer: Writer, table: Table, parts: Sequence[Part]) -> Iterator[pa.Table]:
    files, everything = writer.store.files, writer.manifest.of(table.name)
    same = " AND ".join(f'held."{name}" IS NOT DISTINCT FROM latest."{name}"' for name in table.key)
    replacing = any(part.delta for part in everything)
    for part in parts:
        current = (
            f"SELECT {ROW} FROM {views.scan(files, [part], ROW)} held "
            f"SEMI JOIN ({views.current_rows(files, table, [part], everything)}) latest "
            f"ON {same} AND held.{views.COMMIT} = latest.{views.COMMIT}"
        )
        yield from copy_rows(writer, part, current if replacing else None)


def _busiest_range(writer: Writer, table: Table) -> tuple[str, str, list[Part], float]:
    """The range's first key, the next range's, the files with rows in it, and those rows' bytes."""
    groups = writer.row_groups_of(table)
    starts = sorted((groups[part][0].low, n, part) for n, part in enumerate(groups) if part.ranged)
    edges = [FIRST, *(low for low, _, _ in starts[1:]), LAST]
    shares = {part: np.zeros(len(starts)) for part in groups}  # of each file's rows, by range
    for part, share in shares.items():
        for group in groups[part]:
            first, last = (bisect_right(edges, key, hi=len(starts)) - 1 for key in group[1:])
            share[first : last + 1] += len(group.rows) / (last + 1 - first) / part.rows
    loose = [share * part.rows for part, share in shares.items() if not part.ranged]
    best = int(np.sum(loose, axis=0).argmax())
    sizes = {part: share[best] * part.size for part, share in shares.items() if share[best]}
    return edges[best], edges[best + 1], list(sizes), sum(sizes.values())


def _is_too_loose(writer: Writer, table: Table) -> bool:
    parts, size = writer.manifest.of(table.name), writer.size(table)
    loose = sum(part.rows for part in parts if part.delta or (table.has_ranges and not part.ranged))
    return loose > min(max(size // 2, _FEW_LOOSE), max(_MANY_LOOSE, _LOOSE_SHARE * size))


def _similar_sized(parts: list[Part]) -> list[Part]:
    """Files of similar size to merge. Merging by size rewrites each row only a few times."""
    tiers: dict[tuple[int, bool], list[Part]] = defaultdict(list)
    for part in parts:
        if part.size < FULL_SIZE and not part.ranged:
            tiers[math.ceil(math.log(max(part.size / _SMALL, 1), _FAN_IN)), part.delta].append(part)
    return next((tier for _, tier in sorted(tiers.items()) if len(tier) >= _FAN_IN), [])
