"""Check one Parquet file against its entry in the manifest."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from nightcrawl.storage import row_groups, views
from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.errors import REPAIR_HINT, StoreError, unreadable
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.tables.catalogue import TABLES


def fault_of(files: Files, part: Part) -> str | None:
    if (table := TABLES.get(part.table)) is None:
        return f"belongs to the unknown table {part.table}"
    try:
        data = files.read(part.path)
    except FileNotFoundError:
        return "is missing"
    if len(data) != part.size:
        return f"has {len(data):,} bytes, and the manifest says {part.size:,}"
    try:
        parquet = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True)
        columns = set(parquet.schema_arrow.names)
        rows = sum(batch.num_rows for batch in row_groups.read(parquet))
    except (OSError, ValueError, pa.ArrowException) as error:
        return f"cannot be read ({' '.join(str(error).split())[:120]})"
    if lacking := set(views.file_schema(table).names) - columns - set(table.added):
        return f"lacks the columns {', '.join(sorted(lacking))}"
    if rows != part.rows:
        return f"has {rows:,} rows, and the manifest says {part.rows:,}"
    return None


def require_intact(files: Files, parts: Iterable[Part]) -> None:
    """Call before a rewrite. DuckDB ignores page checksums, so it would copy damage unnoticed."""
    for part in parts:
        if fault := fault_of(files, part):
            raise StoreError(f"{part.path} {fault}. {REPAIR_HINT}")


@contextmanager
def reporting_damage() -> Iterator[None]:
    """Raise StoreError for a missing or broken file, which DuckDB notices only during a query."""
    try:
        yield
    except (duckdb.IOException, duckdb.InvalidInputException) as error:
        raise unreadable(error) from error
