"""Count the rows not yet sent. The store is the queue: the table `streamed` counts sent rows."""

from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import load, query

VIEWS = ("events", "changes")
RETIRED = "it is no longer in the settings"
_UNSENT = """
    SELECT $stream AS stream, batch, count(*) AS rows, coalesce(any_value(s.rows), 0) AS sent,
        count(key) > 0 AS has_key
    FROM ({rows}) LEFT JOIN (FROM stored.streamed WHERE stream = $stream) s USING (batch)
    GROUP BY batch HAVING count(*) <> sent
"""
_STREAMS = "SELECT stream, problem FROM stored.streamed WHERE batch = '' ORDER BY stream"


def unsent(con: DuckDBPyConnection, view: str, topic: str) -> pa.Table:
    """The passes or crawls with rows to send. A crawl may gain rows after it has ended."""
    return query(con, _UNSENT.format(rows=load(__file__, view)), {}, stream=f"{view} {topic}")


def backlogs(con: DuckDBPyConnection) -> list[dict[str, Any]]:
    """For each view, the number of rows not yet sent to its current topic."""
    found = []
    for row in query(con, _STREAMS, {}).to_pylist():
        view, _, topic = row["stream"].partition(" ")
        if row["problem"] != RETIRED:
            batches = unsent(con, view, topic).to_pylist()
            count = sum(abs(one["rows"] - one["sent"]) for one in batches)
            problem = row["problem"] if count else None
            found.append({"view": view, "topic": topic, "backlog": count, "problem": problem})
    return found
