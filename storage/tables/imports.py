"""Where each imported capture came from, and how far its import has got."""

import pyarrow as pa

from nightcrawl.storage.tables.table import FLAG, LONG, LOOKUP_GROUP_ROWS, TEXT, TIME, Table

WAITING = "waiting"  # a revisit record whose original has not been imported
COPIED = "copied"  # it is in the archive and in `fetches`, but not yet queued for extraction
DONE = "done"

IMPORTS = Table(
    "imports",
    {
        "fetch_id": TEXT,  # made from the capture itself, so it is the same in every import
        "key": TEXT,
        "fetched_at": TIME,
        "state": TEXT,
        # The record in the user's file.
        "source": TEXT,
        "source_offset": LONG,
        "record_id": TEXT,
        "source_digest": TEXT,
        # What its visit tells the frontier and the extraction queue.
        "digest": TEXT,
        "etag": TEXT,
        "last_modified": TEXT,
        "canonical": TEXT,
        "noindex": FLAG,
        "noai": FLAG,
        "seed": TEXT,  # of the `[[site]]` whose settings apply
        # How a revisit record names its original.
        "refers_id": TEXT,
        "refers_key": TEXT,  # as an MD5, since that URL may be purged
        "refers_at": TIME,
        "not_modified": FLAG,
        # The rest of a revisit record, while it waits.
        "url": TEXT,
        "address": TEXT,
        "request": pa.binary(),
        "head": pa.binary(),
    },
    key=("fetch_id",),
    order=("fetch_id",),
    group_rows=LOOKUP_GROUP_ROWS,
)
