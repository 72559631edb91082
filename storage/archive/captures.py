"""Choose captures for an archive export, with all that is needed to replay them."""

from datetime import datetime

import duckdb

from nightcrawl.storage.export.selection import Selection
from nightcrawl.storage.sql import load


def choose(
    con: duckdb.DuckDBPyConnection,
    selection: Selection,
    since: datetime | None = None,
    until: datetime | None = None,
) -> int:
    """Fill the table `captures`, and return its size."""
    selection.define(con)
    con.execute(load(__file__, "captures"), {"since": since, "until": until})
    return len(con.table("captures"))
