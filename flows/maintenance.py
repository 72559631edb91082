"""The weekly upkeep of a store: compact it, recompute importance, and verify it."""

import threading
from dataclasses import dataclass
from datetime import datetime

import duckdb
import pyarrow as pa

from nightcrawl.flows.run.ending import STOPPED, Ending
from nightcrawl.flows.run.queue import StopForQueuedRun, longest_wait
from nightcrawl.flows.settings.model import Settings
from nightcrawl.flows.ui.markdown import as_code
from nightcrawl.storage.errors import NightcrawlError
from nightcrawl.storage.store import Store
from nightcrawl.storage.verify.audit import Audit, verify
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.clock import Clock
from nightcrawl.tasks.frontier.importance.pagerank import rescore
from nightcrawl.tasks.frontier.merge import follow_moved_starts
from nightcrawl.tasks.frontier.rules import Rules
from nightcrawl.tasks.frontier.seeds.remembered import choose_scopes
from nightcrawl.tasks.maintenance.compact import Compaction, compact

_POLL = 1.0  # seconds between tries for the lock
_TIMES_GIVING_WAY = 3  # how often it stops for a queued run; after that it runs to its end
_DAMAGE_SHOWN = 50


@dataclass(frozen=True, slots=True)
class MaintenanceReport:
    compaction: Compaction | None = None
    audit: Audit | None = None
    error: str | None = None  # what ended the compaction or the scoring
    interrupted: bool = False

    @property
    def failed(self) -> bool:
        return bool(self.error or (self.audit and self.audit.damage))

    @property
    def ending(self) -> Ending:
        if self.interrupted:
            return STOPPED
        if self.audit and (damage := self.audit.damage):
            first = f"{damage[0].place} {damage[0].problem}. {damage[0].remedy}"
            return Ending("failed", f"Faults in the store: {len(damage):,}. The first: {first}")
        if self.error:
            return Ending("failed", self.error)
        done = "The store is compacted, and sound." if self.audit else "There is no store yet."
        return Ending("finished", done)

    def markdown(self) -> str:
        lines = ["# Maintenance", ""]
        if self.interrupted:
            lines += ["Stopped on request. What it had committed stands.", ""]
        elif not (self.audit or self.error):
            lines += ["There is no store yet, so there was nothing to do.", ""]
        if self.error:
            lines += [f"**It could not finish:** {as_code(self.error, 2000)}", ""]
        if done := self.compaction:
            lines += [
                f"- Parquet files: {done.files_before:,} before, {done.files_after:,} after",
                f"- Links of superseded captures dropped: {done.links:,}",
                f"- Past retention: {done.requests:,} requests, {done.versions:,} versions",
                f"- Deleted: {done.deleted_files:,} files, {done.deleted_size / 1e6:,.1f} MB",
            ]
        if audit := self.audit:
            lines += [
                f"- Verified: {audit.parquet_files:,} Parquet files, {audit.warc_files:,} WARC "
                f"files, {audit.captures:,} captures",
                f"- Damage: {len(audit.damage) or 'none'}",
                *(
                    f"  - {as_code(f'{damage.place} {damage.problem}', 2000)} {damage.remedy}"
                    for damage in audit.damage[:_DAMAGE_SHOWN]
                ),
            ]
            if audit.foreign:
                lines.append(f"- Files that are not the store's own: {len(audit.foreign):,}")
                lines += (f"  - {as_code(path, 2000)}" for path in audit.foreign[:_DAMAGE_SHOWN])
        return "\n".join(lines).rstrip() + "\n"


def maintain(settings: Settings, stop: threading.Event) -> MaintenanceReport:
    """Waits until no run is queued, and releases the writer's lock before it verifies."""
    store, compaction, problem = Store(settings.store), None, None
    try:
        if not store.manifest().number:
            return MaintenanceReport()
        for times in range(_TIMES_GIVING_WAY + 1):
            while longest_wait(store) or not (writer := Writer.try_open(store, settings.memory)):
                if stop.wait(_POLL):
                    return MaintenanceReport(compaction, interrupted=True)
            give_way = StopForQueuedRun(store, stop) if times < _TIMES_GIVING_WAY else stop
            with writer:
                now, grace = Clock().now(), settings.reader_grace
                compaction = compact(
                    writer, now, retention=settings.retention, grace=grace, stop=give_way
                )
                if not give_way.is_set():
                    weights = _seed_weights(writer, settings, now)
                    rescore(writer, weights, settings.traffic, give_way)
            if stop.is_set() or not give_way.is_set():
                break
    except (NightcrawlError, duckdb.Error) as error:  # if damage is the cause, verify names it
        problem = str(error)
    audit = None if stop.is_set() else verify(store, stop)
    return MaintenanceReport(compaction, audit, problem, stop.is_set())


def _seed_weights(writer: Writer, settings: Settings, now: datetime) -> pa.Table:
    scopes, _ = choose_scopes(writer.con, settings, (), {}, now, remember=False)
    return follow_moved_starts(writer.con, Rules(settings, scopes, today=now.date())).scopes.weights
