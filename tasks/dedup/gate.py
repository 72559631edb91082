"""Record when pages leave or enter `documents`. storage/views/gate.sql has the reasons.

A page may be a document at one commit and a copy at the next. So this runs at the end of a run, and
dates its periods back to the run's rows of `changes`, which that view then hides or shows.
"""

from collections.abc import Collection
from datetime import UTC, datetime

import pyarrow as pa

from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load, query

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def update_exclusions(
    reader: Reader, run_ids: Collection[str], since: datetime, now: datetime, views: pa.Table
) -> pa.Table:
    """Return EXCLUSIONS rows, plus `has_left`, for runs that began at `since`."""
    sql = load(__file__, "exclusions")
    return query(reader.con, sql, {"views": views}, run_ids=list(run_ids), since=since, now=now)
