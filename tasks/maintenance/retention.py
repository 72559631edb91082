"""Delete history from before a cutoff, but keep whatever the current pages depend on."""

from datetime import datetime

from nightcrawl.storage.rewrite.remove_captures import remove_captures
from nightcrawl.storage.rewrite.revise import Revision, Swap, Update
from nightcrawl.storage.search import discard_index
from nightcrawl.storage.sql import load
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.crawl import CUTOFFS, FETCHES, FRONTIER
from nightcrawl.storage.tables.imports import IMPORTS
from nightcrawl.storage.tables.text import CHANGES, PAGES, PENDING, TEXTS
from nightcrawl.storage.verify.parquet import require_intact
from nightcrawl.storage.writer import Writer

_OLD_TEXTS = Revision(TEXTS, drop="version_id IN (FROM expired_versions)")
_OLD_IMPORTS = Revision(IMPORTS, drop="fetch_id IN (FROM to_remove)")
_OLD_CHANGES = Revision(
    CHANGES,
    drop="EXISTS (FROM expired_changes WHERE old_key = key AND old_seen_at = seen_at)",
    updates=[
        Update("previous_version_id IN (FROM expired_versions)", {"previous_version_id": "NULL"})
    ],
)


def expire(writer: Writer, cutoff: datetime) -> Swap:
    con = writer.con
    # A misread row could make a needed capture look unneeded.
    for table in (FETCHES, FRONTIER, PAGES, PENDING, CHANGES):
        require_intact(writer.store.files, writer.manifest.of(table.name))
    con.execute("SET VARIABLE cutoff = ?", [cutoff])
    con.execute(load(__file__, "expired_versions"))
    pointers = [
        f"SELECT warc_file, warc_offset FROM stored.{table.name}"
        + (f" WHERE NOT ({_OLD_TEXTS.drop})" if table is TEXTS else "")
        for table in TABLES.values()
        if "warc_file" in table.columns and table is not FETCHES
    ]
    con.execute(f"CREATE OR REPLACE TEMP VIEW pinned AS {' UNION ALL '.join(pointers)}")
    con.execute(load(__file__, "expired_fetches"))
    expired = ("expired_changes", "expired_versions", "to_remove")
    cutoffs = [{"cutoff": cutoff}] if any(len(con.table(name)) for name in expired) else []
    revisions = [_OLD_TEXTS, _OLD_CHANGES, _OLD_IMPORTS]
    swap = remove_captures(writer, revisions, {CUTOFFS: CUTOFFS.rows(cutoffs)})
    if cutoffs:
        discard_index(writer.store, only_past=True)  # it may hold the text of an expired version
    return swap
