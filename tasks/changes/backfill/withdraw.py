"""Delete the rows of `changes` that an import has put right. That table has no key."""

import pyarrow as pa

from nightcrawl.storage.rewrite.revise import Revision, Swap, revise
from nightcrawl.storage.sql import query, registered
from nightcrawl.storage.tables.text import CHANGES
from nightcrawl.storage.tables.watch import STREAMED
from nightcrawl.storage.writer import Rows, Writer

_KEEP = (
    "CREATE OR REPLACE TEMP TABLE withdrawn AS SELECT key AS old_key, seen_at AS old_at FROM old"
)
_WITHDRAWN = Revision(
    CHANGES, drop="EXISTS (FROM withdrawn WHERE old_key = key AND old_at = seen_at)"
)
# Kafka's progress is a count of each run's rows. If that were wrong, the rest would be sent again.
_STILL_SENT = """
    SELECT s.* REPLACE (greatest(s.rows - lost.rows, 0) AS rows)
    FROM stored.streamed s JOIN (
        SELECT run_id AS batch, count(*) AS rows
        FROM stored.reported SEMI JOIN old USING (key, seen_at)
        ANTI JOIN new USING (key, seen_at, run_id)
        GROUP BY ALL
    ) lost USING (batch)
    WHERE starts_with(stream, 'changes ')
"""


def withdraw(writer: Writer, old: pa.Table, new: pa.Table) -> tuple[Swap, Rows]:
    """The files and the rows for a commit that also adds the changes `new`."""
    if not old.num_rows:
        return Swap(), {}
    with registered(writer.con, old=old):
        writer.con.execute(_KEEP)
    sent = query(writer.con, _STILL_SENT, {"old": old, "new": new})
    return revise(writer, [_WITHDRAWN]), {STREAMED: sent}
