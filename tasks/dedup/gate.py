"""Record when pages leave or enter `documents`. storage/views/gate.sql has the reasons.

A page may be a document at one commit and a copy at the next. So this runs at the end of a run, and
dates its periods back to the run's rows of `changes`, which that view then hides or shows.
"""

from collections.abc import Collection
from datetime import UTC, datetime

import pyarrow as pa

from nightcrawl.storage.key_ranges import EVERY_KEY, KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.text import FINGERPRINTS, PAGES

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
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
    near, judged, tables = EVERY_KEY, "true", {"views": views}
    if checkpoint and (keys := reader.keys_since([PAGES, FINGERPRINTS], checkpoint)) is not None:
        fetched = query(reader.con, _FETCHED, {}, since=since)
        keys = pa.concat_tables([keys, fetched, views.select(["key"])])
        near, judged = KeyRanges.of_keys(keys["key"]), "key IN (FROM touched)"
        tables["touched"] = keys
    sql = load(__file__, "exclusions").format(judged=judged)
    times = {"since": since, "now": now, "changes_from": changes_from}
    return reader.query(sql, tables, near=near, run_ids=list(run_ids), **times)
