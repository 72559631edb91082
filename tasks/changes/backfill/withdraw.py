"""Delete the rows of `changes` that an import has put right. That table has no key."""

import pyarrow as pa

from nightcrawl.storage.rewrite.revise import Revision, Swap, revise
from nightcrawl.storage.sql import registered
from nightcrawl.storage.tables.text import CHANGES
from nightcrawl.storage.writer import Writer

_KEEP = (
    "CREATE OR REPLACE TEMP TABLE withdrawn AS SELECT key AS old_key, seen_at AS old_at FROM old"
)
_WITHDRAWN = Revision(
    CHANGES, drop="EXISTS (FROM withdrawn WHERE old_key = key AND old_at = seen_at)"
)


def withdraw(writer: Writer, old: pa.Table) -> Swap:
    if not old.num_rows:
        return Swap()
    with registered(writer.con, old=old):
        writer.con.execute(_KEEP)
    return revise(writer, [_WITHDRAWN])
