"""The `stored` schema held in memory, for driving a stage through many commits quickly."""

import duckdb
import pyarrow as pa

from nightcrawl.storage.manifest import Manifest
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import registered
from nightcrawl.storage.tables.table import Table


def memory_store(*tables: Table) -> duckdb.DuckDBPyConnection:
    con = duckdb.connect(config={"threads": 1})
    con.execute("CREATE SCHEMA stored")
    for table in tables:
        con.from_arrow(table.rows([])).create(f"stored.{table.name}")
    return con


def reader(con: duckdb.DuckDBPyConnection) -> Reader:
    return Reader(con, None, Manifest())


def upsert(con: duckdb.DuckDBPyConnection, table: Table, rows: pa.Table) -> None:
    kept = f"ANTI JOIN fresh USING ({table.key[0]})" if table.key else ""
    with registered(con, fresh=rows):
        con.execute(
            f"CREATE OR REPLACE TABLE stored.{table.name} AS "
            f"FROM stored.{table.name} {kept} UNION ALL FROM fresh"
        )
