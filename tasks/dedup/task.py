"""The Prefect task in front of duplicate detection."""

import pyarrow as pa
from duckdb import DuckDBPyConnection
from prefect import task

from nightcrawl.storage.sql import load, query
from nightcrawl.tasks.dedup.judge import judge
from nightcrawl.tasks.dedup.settings import DedupSettings


@task(persist_result=False)
def dedup(con: DuckDBPyConnection, moved: pa.Table, settings: DedupSettings) -> pa.Table:
    """Judge pages that are new, have changed, or have come into or left the running."""
    if moved["sketch"].null_count:
        moved = query(con, load(__file__, "marks"), {"moved": moved})
    return judge(con, moved, settings)
