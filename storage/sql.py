"""Named SQL files, kept beside the modules that run them."""

from collections.abc import Iterator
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
