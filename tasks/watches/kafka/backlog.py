"""The rows that a topic has not had. The store is the queue: `streamed` lists what was sent."""

from dataclasses import dataclass
from typing import Any

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from nightcrawl.storage.sql import load, query

VIEWS = ("events", "changes")
RETIRED = "it is no longer in the settings"
STATES = "FROM stored.streamed WHERE batch = '' ORDER BY stream"


@dataclass(frozen=True, slots=True)
class Stream:
    view: str
    topic: str
    cluster: str | None  # its id; None if it has never answered

    @property
    def name(self) -> str:
        return f"{self.view} {self.topic}"

    def unsent(self, con: DuckDBPyConnection, sql: str) -> DuckDBPyRelation:
        """A query in which `unsent` is the rows that the topic has not had."""
        rows = load(__file__, "unsent").format(rows=load(__file__, self.view))
        given = {"stream": self.name, "cluster": self.cluster}
        return con.sql(f"WITH unsent AS ({rows}) {sql}", params=given)

    def backlog(self, con: DuckDBPyConnection) -> int:
        return int(self.unsent(con, "SELECT count(*) FROM unsent").fetchall()[0][0])


def backlogs(con: DuckDBPyConnection) -> list[dict[str, Any]]:
    """For each view, the number of rows not yet sent to the topic that the last run had."""
    found = []
    for row in query(con, STATES, {}).to_pylist():
        view, _, topic = row["stream"].partition(" ")
        if row["problem"] != RETIRED:
            count = Stream(view, topic, row["cluster"]).backlog(con)
            state = {"servers": row["servers"], "problem": row["problem"] if count else None}
            found.append({"view": view, "topic": topic, "backlog": count, **state})
    return found
