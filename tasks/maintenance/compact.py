"""Compact a store. Each step is one commit and deletion comes last, so a crash is safe."""

import threading
from dataclasses import dataclass
from datetime import datetime, timedelta

from nightcrawl.storage.delivery import accept_deliveries
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.rewrite import merge
from nightcrawl.storage.rewrite.revise import Revision, revise
from nightcrawl.storage.sweep import sweep
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.crawl import FETCHES, LINKS
from nightcrawl.storage.tables.table import Table
from nightcrawl.storage.tables.text import TEXTS
from nightcrawl.storage.verify.parquet import reporting_damage, require_intact
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.frontier.lost import close_all
from nightcrawl.tasks.maintenance.purge import finish_purge
from nightcrawl.tasks.maintenance.retention import expire

_SMALL = merge.FULL_SIZE // 4
# An imported requisite, such as a style sheet that names fonts, is not in the frontier.
_LATEST_CAPTURES = """
    SELECT capture_id FROM stored.frontier WHERE capture_id NOTNULL
    UNION ALL
    SELECT arg_max(fetch_id, fetched_at) FROM stored.fetches
    SEMI JOIN stored.imports USING (fetch_id)
    WHERE role = 'requisite' AND refers_to ISNULL AND outcome <> 'failed' GROUP BY key
"""
_OLD_LINKS = Revision(LINKS, drop=f"fetch_id NOT IN ({_LATEST_CAPTURES})")


@dataclass(slots=True)
class Compaction:
    files_before: int  # Parquet files in the current commit
    files_after: int
    links: int = 0
    requests: int = 0  # dropped by retention, as are `versions`
    versions: int = 0
    deleted_files: int = 0
    deleted_size: int = 0
    waiting_size: int = 0  # of superseded files that are still within the grace period


@reporting_damage()
def compact(
    writer: Writer,
    now: datetime,
    *,
    retention: timedelta | None,
    grace: timedelta,
    stop: threading.Event,
) -> Compaction:
    """Ends early, and harmlessly, when `stop` is set."""
    done = Compaction(len(writer.manifest.parts), len(writer.manifest.parts))
    close_all(writer, now)
    finish_purge(writer)
    with writer.interruptible(stop):
        if retention and not stop.is_set():
            expired = expire(writer, now - retention)
            done.requests, done.versions = expired.rows_lost(FETCHES), expired.rows_lost(TEXTS)
        if not stop.is_set():
            swap = revise(writer, [_OLD_LINKS])
            writer.commit(add=swap.add, drop=swap.drop)
            done.links = swap.rows_lost(LINKS)
        for table in TABLES.values():
            accept_deliveries(writer)
            parts = _worth_merging(table, writer.manifest.of(table.name))
            if parts and not table.is_queue and not stop.is_set():
                require_intact(writer.store.files, parts)
                writer.commit(add=merge.rewrite(writer, table, parts), drop=parts, is_merge=True)
    done.files_after = len(writer.manifest.parts)
    if not stop.is_set():
        swept = sweep(writer, grace, archive=True)
        done.deleted_files, done.deleted_size = swept.files, swept.size
        done.waiting_size = swept.waiting
    return done


def _worth_merging(table: Table, parts: list[Part]) -> list[Part]:
    loose = table.has_ranges and parts[1:] and not all(part.ranged for part in parts)
    if loose or any(part.delta for part in parts):
        return parts
    small = [part for part in parts if part.size < _SMALL and not part.ranged]
    return small if len(small) > 1 else []
