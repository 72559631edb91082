"""The rows that a rule's SQL condition can query, and the errors for an invalid condition."""

from functools import cache

import duckdb

from nightcrawl.storage.manifest import Manifest
from nightcrawl.storage.sql import load
from nightcrawl.storage.store import Store

_OWN_COLUMNS = ("batch", "row_id")


def subjects(con: duckdb.DuckDBPyConnection, on: str) -> duckdb.DuckDBPyRelation:
    events = "SELECT *, pass_id AS batch, event_id AS row_id FROM events"
    return con.sql(events if on == "events" else load(__file__, "changes")).set_alias(on)


@cache
def check(on: str, condition: str) -> None:
    """Raise ValueError unless the condition runs against an empty store."""
    with Store(".").connect(Manifest()) as con:
        rows = subjects(con, on)
        try:
            # DuckDB accepts a text column as a condition, and fails only on the first row.
            kinds = [str(kind) for kind in rows.select(condition).types]
            rows.filter(condition).fetchall()
        except duckdb.Error as error:
            problem = explain(error)
        else:
            if kinds == ["BOOLEAN"]:
                return
            problem = f"it gives {', '.join(kinds)}, and must be true or false."
        columns = ", ".join(name for name in rows.columns if name not in _OWN_COLUMNS)
    raise ValueError(
        f"`when` is not a SQL condition on {on}: {problem} Write what would follow WHERE, with "
        f"text in 'single quotes'. The columns are {columns}"
    )


def explain(error: duckdb.Error) -> str:
    problem = str(error).splitlines()[0].rstrip(".!") + "."
    if "VARCHAR" in problem or "convert string" in problem:
        return f"{problem} For numbers use old_price and new_price, or try_cast(new AS DOUBLE)."
    return problem
