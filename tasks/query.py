"""Arrow rows in, Arrow rows out."""

from collections.abc import Mapping

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import registered


def query(
    con: DuckDBPyConnection, sql: str, tables: Mapping[str, pa.Table], **parameters: object
) -> pa.Table:
    """Run one statement that sees `tables` by their names, and `parameters` as `$name`."""
    with registered(con, **tables):
        return con.sql(sql, params=parameters or None).to_arrow_table()
