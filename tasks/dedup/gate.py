"""Record when pages leave or enter `documents`. storage/views/gate.sql has the reasons.

A page may be a document at one commit and a copy at the next. So this runs at the end of a run, and
dates its periods back to the run's rows of `changes`, which that view then hides or shows.
"""

from bisect import bisect_right
from collections.abc import Collection
from datetime import UTC, datetime
from functools import partial
from itertools import groupby

import pyarrow as pa

from nightcrawl.storage.key_ranges import EVERY_KEY, KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.table import TEXT
from nightcrawl.storage.tables.text import FINGERPRINTS, PAGES

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SLICES_AT_ONCE = 64
_FETCHED = "SELECT key FROM stored.pages WHERE fetched_at >= $since"


def update_exclusions(
    reader: Reader,
    run_ids: Collection[str],
    since: datetime,
    now: datetime,
    views: pa.Table,
    checkpoint: int | None = None,
    changes_from: datetime = EPOCH,
) -> pa.Table:
    """Return EXCLUSIONS rows, plus `has_left`, for runs that began at `since`.

    `checkpoint` is a commit at which `exclusions` was up to date, if one is known. No period is
    dated back to a change from before `changes_from`.
    """
    sql = load(__file__, "exclusions")
    given = {"run_ids": list(run_ids), "since": since, "now": now, "changes_from": changes_from}
    keys = reader.keys_since([PAGES, FINGERPRINTS], checkpoint) if checkpoint else None
    if keys is None:
        return reader.query(sql.format(judged="true"), {"views": views}, near=EVERY_KEY, **given)
    fetched = query(reader.con, _FETCHED, {}, since=since)
    touched = pa.concat_tables([keys, fetched, views.select(["key"])])["key"].unique()
    # Scattered keys bring in whole tables, which do not fit in memory together.
    starts = reader.slice_starts(PAGES)[::_SLICES_AT_ONCE]
    groups = groupby(sorted(touched.to_pylist()), partial(bisect_right, starts))
    sql, found = sql.format(judged="key IN (FROM touched)"), []
    for some in [list(some) for _, some in groups] or [[]]:
        tables = {"views": views, "touched": pa.table({"key": pa.array(some, TEXT)})}
        near = KeyRanges.of_keys(tables["touched"]["key"])
        found.append(reader.query(sql, tables, near=near, **given))
    return pa.concat_tables(found)
