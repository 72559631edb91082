"""The store as it stood at an earlier time, worked out from the dates in its rows.

Old manifests cannot tell that: they are swept, and an import adds rows of any date.
"""

from datetime import datetime
from typing import NamedTuple

import duckdb

from nightcrawl.storage.sql import literal, load

_DATED = {
    "changes": "seen_at",
    "fetches": "fetched_at",
    "events": "seen_at",
    "prices": "seen_at",
    "alerts": "raised_at",
}
# The tables that keep only their present rows, with the view that shows each.
_UNDATED = {
    "frontier": "frontier",
    "links": "links",
    "hosts": "hosts",
    "items": "products",
    "watches": "watches",
}


class Beginning(NamedTuple):
    """The earliest time for which the store can tell every page."""

    at: datetime
    is_cut: bool  # retention has dropped what came before


def beginning(con: duckdb.DuckDBPyConnection) -> Beginning | None:
    """None if the store has no capture yet."""
    [(first, cut)] = con.execute(load(__file__, "beginning")).fetchall()
    return Beginning(cut or first, is_cut=bool(cut)) if cut or first else None


def create_gate(con: duckdb.DuckDBPyConnection, name: str, at: datetime) -> None:
    """Create the table `name`, with the rows that `stored.gate` had at that time."""
    con.execute(f"CREATE TABLE {name} AS\n{load(__file__, 'gate').format(at=_time(at))}")


def rewind(con: duckdb.DuckDBPyConnection, at: datetime) -> None:
    """Replace what the public views read, so that the same views show the store at that time."""
    con.execute("CREATE SCHEMA past")
    create_gate(con, "past.gate", at)
    time = _time(at)
    con.execute(f"CREATE TABLE past.backdated AS\n{load(__file__, 'backdated').format(at=time)}")
    queries = {"gate": "FROM past.gate"}
    queries |= {name: load(__file__, name).format(at=time) for name in ("texts", "runs")}
    for name, column in _DATED.items():
        queries[name] = f"FROM stored.present_{name} WHERE {column} <= {time}"
    for name, view in _UNDATED.items():
        refusal = f"The store keeps no past of `{view}`. Query it without --at, or at=."
        queries[name] = f"FROM stored.present_{name} WHERE error({literal(refusal)})"
    for name, query in queries.items():
        con.execute(f"ALTER VIEW stored.{name} RENAME TO present_{name}")
        con.execute(f"CREATE VIEW stored.{name} WITH (DEFER_BINDING) AS\n{query}")


def _time(at: datetime) -> str:
    return f"TIMESTAMPTZ {literal(at.isoformat())}"
