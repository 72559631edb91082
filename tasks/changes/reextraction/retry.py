"""Captures whose extraction was cut short are remembered, and tried again by later runs."""

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.text import EXTRACT_FAILURES, PENDING
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.changes.reextraction.reasons import Reason, Reextraction, in_batches

TRIES = 3
_BATCH_SIZE = 10  # small, since each capture may take as long as `extract_timeout`


def failures(con: DuckDBPyConnection, tried: pa.Table) -> pa.Table:
    """Rows of EXTRACT_FAILURES. `tried` are rows of the queue, with a `failure` or a null."""
    tried = tried.select([*PENDING.columns, "failure"])
    return EXTRACT_FAILURES.conform(query(con, load(__file__, "failures"), {"tried": tried}))


def failed_captures(writer: Writer) -> Reextraction:
    """Those that have tries left."""
    if not writer.manifest.of(EXTRACT_FAILURES.name):
        return Reextraction(Reason.FAILED)
    rows = PENDING.conform(query(writer.con, load(__file__, "retry"), {}, tries=TRIES))
    return Reextraction(Reason.FAILED, in_batches(rows, _BATCH_SIZE))
