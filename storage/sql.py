"""Running SQL: named files beside the modules that use them, and Arrow rows in and out."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import duckdb
import pyarrow as pa


@cache
def load(module_file: str, name: str) -> str:
    """Read `name`.sql from the folder of `module_file`, which is the caller's `__file__`."""
    return (Path(module_file).parent / f"{name}.sql").read_text(encoding="utf-8")


def literal(text: str) -> str:
    """Quote text for the places where DuckDB takes no parameter, such as a view's body."""
    return "'" + text.replace("'", "''") + "'"


def quoted(names: Iterable[str]) -> str:
    """Column names as a list for SQL."""
    return ", ".join(f'"{name}"' for name in names)


@contextmanager
def registered(con: duckdb.DuckDBPyConnection, **tables: pa.Table) -> Iterator[None]:
    """Show Arrow tables to SQL under the given names, for the length of the block."""
    for name, table in tables.items():
        con.register(name, table)
    try:
        yield
    finally:
        for name in tables:
            con.unregister(name)


def query(
    con: duckdb.DuckDBPyConnection, sql: str, tables: Mapping[str, pa.Table], **parameters: object
) -> pa.Table:
    """Run one statement that sees `tables` by their names, and `parameters` as `$name`."""
    with registered(con, **tables):
        return con.sql(sql, params=parameters or None).to_arrow_table()
