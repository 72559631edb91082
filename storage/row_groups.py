"""Cut rows into row groups that are limited in bytes as well as rows: a row may hold a book."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from nightcrawl.storage.memory import ROW_GROUP


def cut(rows: pa.Table, most_rows: int) -> Iterator[pa.Table]:
    """Slices that each fit a row group, or are one row."""
    for start in range(0, rows.num_rows, most_rows):
        run = rows.slice(start, most_rows)
        if run.num_rows > 1 and run.nbytes > ROW_GROUP:
            yield from cut(run, (run.num_rows + 1) // 2)
        else:
            yield run


def gather(batches: Iterable[pa.Table], most_rows: int) -> Iterator[pa.Table]:
    """The same rows, with small batches joined for as long as they fit a row group."""
    held: list[pa.Table] = []
    count = size = 0
    for batch in batches:
        for run in cut(batch, most_rows):
            if held and (count + run.num_rows > most_rows or size + run.nbytes > ROW_GROUP):
                yield pa.concat_tables(held)
                held, count, size = [], 0, 0
            held.append(run)
            count, size = count + run.num_rows, size + run.nbytes
    if held:
        yield pa.concat_tables(held)


def read(parquet: pq.ParquetFile) -> Iterator[pa.Table]:
    """A file's rows in order. Older files have row groups of any size, so those come in pieces."""
    for index in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(index)
        fitting = group.num_rows * ROW_GROUP // max(group.total_byte_size, ROW_GROUP)
        for batch in parquet.iter_batches(max(1, fitting), [index], use_threads=False):
            yield pa.table(batch)
