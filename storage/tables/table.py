"""The type of a table declaration, and the column types."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

TEXT = pa.string()
TEXTS = pa.list_(TEXT)
TIME = pa.timestamp("us", tz="UTC")
INT = pa.int32()
LONG = pa.int64()
LONGS = pa.list_(LONG)
REAL = pa.float64()
FLAG = pa.bool_()

COMMIT = "_commit"  # the number of the commit that wrote a row, in the files of keyed tables
LOOKUP_GROUP_ROWS = 8192  # rows in a row group, for tables that commits look up by key


@dataclass(frozen=True, eq=False)
class Table:
    """A set of Parquet files, seen in SQL as `stored.<name>`.

    With a `key`, a later row replaces an earlier one. Without, rows only accumulate.
    Merged files are sorted by `order`, so that a look-up by its first column reads few row groups.
    """

    name: str
    columns: Mapping[str, pa.DataType]
    key: tuple[str, ...] = ()
    order: tuple[str, ...] = ()
    group_rows: int = 122_880
    is_queue: bool = False  # its files are consumed whole, and so are never merged
    added: tuple[str, ...] = ()  # columns that came later, and are null in older files

    @property
    def lookup_column(self) -> str:
        """The column that look-ups use."""
        return (self.order or self.key)[0]

    @property
    def has_ranges(self) -> bool:
        return self.key == self.order == ("key",)

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(self.columns.items())

    def rows(self, rows: Iterable[Mapping[str, Any]]) -> pa.Table:
        """Build Arrow rows from dictionaries. A missing column is null."""
        return pa.Table.from_pylist(list(rows), schema=self.schema)

    def with_nulls(self, rows: pa.Table, names: Iterable[str]) -> pa.Table:
        """Add each of these columns that `rows` lacks, filled with nulls."""
        for name in names:
            if name not in rows.column_names:
                rows = rows.append_column(name, pa.nulls(rows.num_rows, self.columns[name]))
        return rows

    def conform(self, rows: pa.Table) -> pa.Table:
        """Give a query's result this table's columns, in their order and types."""
        return rows.select(list(self.columns)).cast(self.schema)
