"""Captures whose extraction was cut short are remembered, and tried again by later runs."""

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.text import EXTRACT_FAILURES, PENDING
from nightcrawl.storage.writer import Writer

TRIES = 3
_ROWS_A_FILE = 10  # each may take as long as `extract_timeout`


def failures(con: DuckDBPyConnection, tried: pa.Table) -> pa.Table:
    """Rows of EXTRACT_FAILURES for rows of the queue with a `failure`, null where all went well."""
    tried = tried.select([*PENDING.columns, "failure"])
    return EXTRACT_FAILURES.conform(query(con, load(__file__, "failures"), {"tried": tried}))


def retry(writer: Writer) -> int:
    """Queue those that have tries left, and return how many that is."""
    if not writer.manifest.of(EXTRACT_FAILURES.name):
        return 0
    rows = PENDING.conform(query(writer.con, load(__file__, "retry"), {}, tries=TRIES))
    batches = (rows.slice(start, _ROWS_A_FILE) for start in range(0, rows.num_rows, _ROWS_A_FILE))
    writer.commit(add=[writer.store.write_part(PENDING, batch) for batch in batches])
    return int(rows.num_rows)
