"""Run a user's SQL."""

from pathlib import Path

import duckdb

from nightcrawl.explore.output import tabular
from nightcrawl.storage.errors import InputError, StoreError, from_duckdb_error

# What these return is only an acknowledgement.
_SILENT = frozenset(
    {
        "ALTER", "ATTACH", "COPY", "CREATE", "CREATE_FUNC", "DETACH", "DROP", "LOAD", "PREPARE",
        "SET", "TRANSACTION", "VARIABLE_SET",
    }
)  # fmt: skip


def execute(
    con: duckdb.DuckDBPyConnection, sql: str, format: str, output: Path | None = None
) -> int | None:
    """Write the last statement's rows and return their number, or None if it returns no rows."""
    try:
        sql.encode()
        if not (statements := con.extract_statements(sql)):
            raise InputError('The query is empty. Try `nightcrawl sql "FROM documents LIMIT 5"`.')
        relation, kind = con.sql(sql), statements[-1].type.name
        if relation is None or (kind in _SILENT and not output):
            return None
        if kind == "EXPLAIN" and format == "table":
            relation = relation.select(relation.columns[-1])
        return tabular.write(relation, format, output)
    except UnicodeEncodeError:
        raise InputError("The query is not UTF-8. Check the terminal's encoding.") from None
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.Error as error:
        raise from_duckdb_error(error) or _explained(con, error) from None


def is_complete(sql: str) -> bool:
    """Whether it ends with a semicolon that is in no string or comment."""
    tokens = [start for start, kind in duckdb.tokenize(sql) if kind.name != "comment"]
    return bool(tokens) and sql.encode()[tokens[-1] :].startswith(b";")


def view_names(con: duckdb.DuckDBPyConnection) -> list[str]:
    return [name for (name,) in con.execute("SHOW TABLES").fetchall()]


def _explained(con: duckdb.DuckDBPyConnection, error: duckdb.Error) -> InputError | StoreError:
    message = str(error).strip()
    if message.startswith("IO Error") and "/tables/" in message:
        return StoreError(
            f"{message}\nA file of the store is gone. Connect again, and if this stays, "
            "run `nightcrawl verify`."
        )
    if message.startswith("Catalog Error: Table with name"):
        message += f"\nThe views are {', '.join(view_names(con))}."
    return InputError(message)
