"""DuckDB views over one commit: `stored.*` for each table, and the public views beside this file.

A public view's file opens with its description, and each column's line ends with its own.
Both become comments in the database.
"""

import re
import threading
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import duckdb
import pyarrow as pa

from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.manifest import Manifest, Part
from nightcrawl.storage.sql import literal, load, quoted
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.table import COMMIT as COMMIT
from nightcrawl.storage.tables.table import LONG, Table

ROW = "file_row_number"
# In order of dependence.
PUBLIC = (
    "pages", "documents", "versions", "changes", "fetches", "frontier", "links", "hosts", "runs",
    "seeds", "products", "events", "price_history", "watches", "alerts",
)  # fmt: skip

INTERNAL = ("gate", "reported")
_TYPING = threading.Lock()
_DESCRIBED_COLUMN = re.compile(r"(\w+),?  -- (.+)$", re.MULTILINE)


def create(
    con: duckdb.DuckDBPyConnection, files: Files, manifest: Manifest, *, public: bool = True
) -> None:
    con.execute("CREATE SCHEMA stored")
    for table in TABLES.values():
        show(con, files, table, manifest.of(table.name))
    for name in INTERNAL:
        con.execute(f"CREATE VIEW stored.{name} AS\n{load(__file__, name)}")
    if public:
        con.execute(_public_views())


def show(
    con: duckdb.DuckDBPyConnection,
    files: Files,
    table: Table,
    parts: list[Part],
    *,
    lazy: bool = False,
) -> None:
    """Point `stored.<table>` at the current rows of `parts`. With `lazy`, no file is opened yet."""
    if parts:
        query = f"SELECT {quoted(table.columns)} FROM ({current_rows(files, table, parts, parts)})"
    else:
        query = no_rows(table)
    options = "WITH (DEFER_BINDING)" if lazy else ""
    con.execute(f"CREATE OR REPLACE VIEW stored.{table.name} {options} AS {query}")


def current_rows(files: Files, table: Table, parts: Sequence[Part], among: Sequence[Part]) -> str:
    """SQL for the rows of `parts` that no delta in `among` has replaced."""
    deltas = [part for part in among if part.delta]
    return unreplaced(table, scan(files, parts), scan(files, deltas) if deltas else None)


def unreplaced(table: Table, rows: str, deltas: str | None) -> str:
    """SQL for the `rows` that no later row in `deltas` has replaced.

    An anti-join against the deltas' keys costs little, and lets filters reach the files.
    A window over all rows would read every column of every file.
    """
    if not deltas:
        return f"SELECT * FROM {rows}"
    key = quoted(table.key)
    same = " AND ".join(f'old."{name}" = new."{name}"' for name in table.key)
    return (
        f"SELECT old.* FROM {rows} old ANTI JOIN ("
        f"SELECT {key}, max({COMMIT}) AS {COMMIT} FROM {deltas} GROUP BY ALL"
        f") new ON {same} AND old.{COMMIT} < new.{COMMIT}"
    )


def file_schema(table: Table) -> pa.Schema:
    return table.schema.append(pa.field(COMMIT, LONG)) if table.key else table.schema


def scan(files: Files, parts: Sequence[Part], *virtual: str) -> str:
    """SQL for the rows of some files of one table. `virtual` columns are those of read_parquet."""
    table, paths = TABLES[parts[0].table], (literal(files.sql_path(part.path)) for part in parts)
    source = f"read_parquet([{', '.join(paths)}], hive_partitioning = false"
    if not table.added or {part.columns for part in parts} == {len(file_schema(table))}:
        return f"{source})"
    rows = f"SELECT {', '.join(['*', *virtual])} FROM {source}, union_by_name = true)"
    return f"({rows} UNION ALL BY NAME {no_rows(table)})"


def scan_rows(files: Files, part: Part, runs: Iterable[range]) -> str:
    """SQL for some rows of one file, by their numbers.

    Given the schema, DuckDB plans without opening the file. Otherwise it parses the footer, which
    may take longer than these rows, up to three times.
    """
    options = f"schema = {_parquet_schema(TABLES[part.table])}, explicit_cardinality = {part.rows}"
    wanted = " OR ".join(f"{ROW} BETWEEN {rows[0]} AND {rows[-1]}" for rows in runs)
    path = literal(files.sql_path(part.path))
    return f"FROM read_parquet([{path}], hive_partitioning = false, {options}) WHERE {wanted}"


@cache
def no_rows(table: Table) -> str:
    nulls = (f'NULL::{kind} AS "{name}"' for name, kind in _sql_types(table.schema))
    return f"SELECT {', '.join(nulls)} WHERE false"


@cache
def _parquet_schema(table: Table) -> str:
    """A column that an older file lacks is null."""
    columns = (
        f"'{name}': {{name: '{name}', type: {literal(kind)}, default_value: NULL}}"
        for name, kind in _sql_types(file_schema(table))
    )
    return f"MAP {{{', '.join(columns)}}}"


def _sql_types(schema: pa.Schema) -> Iterable[tuple[str, str]]:
    with _TYPING:  # DuckDB's default connection is not for two threads at once
        types = duckdb.from_arrow(schema.empty_table()).types
    return zip(schema.names, map(str, types), strict=True)


@cache
def _public_views() -> str:
    statements: list[str] = []
    described: dict[str, dict[str, str]] = {}
    for name in PUBLIC:
        source = Path(__file__).with_name(f"{name}.sql").read_text(encoding="utf-8")
        described[name] = dict(_DESCRIBED_COLUMN.findall(source))
        if whole := re.search(r"SELECT \* FROM (\w+)\s", source):
            described[name] |= described[whole[1]]
        statements += [
            f"CREATE VIEW {name} AS\n{source}",
            f"COMMENT ON VIEW {name} IS {literal(source.splitlines()[0].removeprefix('-- '))}",
            *(
                f'COMMENT ON COLUMN {name}."{column}" IS {literal(comment)}'
                for column, comment in described[name].items()
            ),
        ]
    return ";\n".join(statements)
