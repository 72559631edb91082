"""Copy chosen rows of a file. SQL selects the row numbers, and Arrow copies the rows.

DuckDB holds 2,048 rows at a time whatever their size, which is too much memory for long texts.
"""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from nightcrawl.storage.manifest import Part
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.views import ROW, file_schema
from nightcrawl.storage.writer import Writer


def copy_rows(writer: Writer, part: Part, choice: str | None) -> Iterator[pa.Table]:
    """The rows of `part` whose `ROW` the query `choice` gives, in order; without one, all.

    The query's other columns replace those of the same names.
    """
    table = TABLES[part.table]
    schema, batches = file_schema(table), writer.store.read_batches(part)
    if choice:
        chosen = writer.con.sql(f"{choice} ORDER BY {ROW}").to_arrow_reader(table.group_rows)
        batches = _chosen(batches, chosen)
    for rows in batches:
        writer.raise_if_stopped()
        yield rows.select(schema.names).cast(schema)


def _chosen(batches: Iterator[pa.Table], chosen: pa.RecordBatchReader) -> Iterator[pa.Table]:
    ahead, start = chosen.schema.empty_table(), 0
    for rows in batches:
        end = start + rows.num_rows
        while not ahead.num_rows or ahead[ROW][-1].as_py() < end:
            if (more := next(chosen, None)) is None:
                break
            ahead = pa.concat_tables([ahead, pa.table(more)])
        if count := pc.sum(pc.less(ahead[ROW], end)).as_py():
            here, ahead = ahead[:count], ahead[count:]
            kept = rows if count == rows.num_rows else rows.take(pc.subtract(here[ROW], start))
            yield pa.table(
                {
                    name: (here if name in here.schema.names else kept)[name]
                    for name in rows.schema.names
                }
            )
        start = end
