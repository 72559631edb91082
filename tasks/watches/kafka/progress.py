"""Bring each topic up to date, and say what the store must record of that."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.storage.ids import new_id
from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.watch import STREAMED
from nightcrawl.tasks.watches.kafka.backlog import RETIRED, STATES, VIEWS, Stream
from nightcrawl.tasks.watches.kafka.send import StreamError, cluster_of, send, send_keyless
from nightcrawl.tasks.watches.kafka.settings import Kafka

Row = dict[str, Any]

_NUMBERS_A_ROW = 100_000
# Store format 2 did not record the cluster, so it is taken to be the first that answers.
_ADOPTED = """
SELECT * REPLACE ($cluster AS cluster) FROM stored.streamed WHERE cluster ISNULL AND batch <> ''"""


def catch_up(con: DuckDBPyConnection, kafka: Kafka) -> tuple[list[Row], list[str]]:
    """Returns the new rows of `streamed`, and what has kept any rows from being sent."""
    before = {row["stream"]: row for row in query(con, STATES, {}).to_pylist()}
    states = {name: row | {"problem": RETIRED} for name, row in before.items()}
    cluster: str | None
    try:
        cluster, unreachable = cluster_of(kafka), None
    except StreamError as error:
        # Other servers may be another cluster, which has had nothing.
        known = (row["cluster"] for row in before.values() if row["servers"] == kafka.servers)
        cluster, unreachable = next(known, None), str(error)
    rows: list[Row] = [] if unreachable else query(con, _ADOPTED, {}, cluster=cluster).to_pylist()
    topics = zip(VIEWS, (kafka.events_topic, kafka.changes_topic), strict=True)
    problems = []
    for stream in (Stream(view, topic, cluster) for view, topic in topics if topic):
        if not (problem := unreachable):
            try:
                rows += _records(stream, send(con, kafka, stream))
                if stream.view == "events":
                    rows += _records(stream, send_keyless(con, kafka, stream))
            except StreamError as error:
                problem = str(error)
        if problem and stream.backlog(con):
            problems.append(problem)
        state = {"batch": "", "problem": problem, "cluster": cluster, "servers": kafka.servers}
        states[stream.name] = dict.fromkeys(STREAMED.columns) | state | {"stream": stream.name}
    rows += (row for name, row in states.items() if row != before.get(name))
    return rows, list(dict.fromkeys(problems))


def _records(stream: Stream, numbers: pa.ChunkedArray) -> Iterator[Row]:
    for start in range(0, len(numbers), _NUMBERS_A_ROW):
        sent = numbers[start : start + _NUMBERS_A_ROW].to_pylist()
        yield {"stream": stream.name, "batch": new_id(), "cluster": stream.cluster, "sent": sent}
