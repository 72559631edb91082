"""The state of a store. No query here reads a table that grows with every request."""

import shutil
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from duckdb import DuckDBPyConnection

from nightcrawl.explore.queries import Row, first, named, rows
from nightcrawl.storage import totals
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.tasks.changes.outages.wording import describe
from nightcrawl.tasks.watches.kafka.backlog import backlogs

VIEWS = ("runs", "seeds", "watches", "events")  # the public views that its queries use
_SEED_COUNTS = """
SELECT count(*) FILTER (state = 'active') AS active, count(*) FILTER (state = 'paused') AS paused
FROM seeds"""
_WATCHES = """
SELECT watch, listing, state, problem, last_pass_at, found, advertised, next_update_at,
    expected_events, expected_pass_seconds
FROM watches ORDER BY watch"""
_OUTAGES = """
SELECT origin, state, reason, since, until FROM stored.outages
WHERE state IN ('suspected', 'collapsed') ORDER BY since, origin"""


@dataclass(frozen=True, slots=True)
class Status:
    """`nightcrawl status --json` prints this, so its fields are public."""

    store: str
    at: datetime
    running: bool
    pages: dict[str, int]
    awaiting_text: int
    seeds: dict[str, int]
    frontier: dict[str, int]  # URLs by state
    reasons: dict[str, dict[str, int]]  # URLs by state, then by reason
    due: Row
    hosts: Row
    disk: Row
    runs: list[Row]
    watches: list[Row]
    outages: list[Row]
    streams: list[Row]  # to Kafka, each with its backlog
    counted_at: datetime  # when `pages`, `frontier` and `due` were counted


def read_status(store: Store, con: DuckDBPyConnection, now: datetime, *, runs: int = 5) -> Status:
    parts, sources = (manifest := store.manifest()).parts, totals.sources(manifest)
    groups = rows(con, named("frontier_counts", **sources), now=now)
    states: Counter[str] = Counter()
    reasons: dict[str, dict[str, int]] = {}
    for group in groups:
        states[group["state"]] += group["urls"]
        if group["reason"]:
            reasons.setdefault(group["state"], {})[group["reason"]] = group["urls"]
    writing = store.files.is_locked()
    latest = rows(con, named("last_runs"), count=runs)
    for run in latest:
        if run["outcome"] == "running" and not writing:  # as the next writer will record it
            run.update(outcome="interrupted", stop_reason="interrupted")
    archive = first(con, named("archive_size"), now=now)
    return Status(
        store=store.location,
        at=now,
        running=any(run["outcome"] == "running" for run in latest),
        pages=first(con, named("page_counts", **sources)),
        awaiting_text=sum(part.rows for part in parts if part.table == PENDING.name),
        seeds=first(con, _SEED_COUNTS),
        frontier=dict(states.most_common()),
        reasons=reasons,
        due={
            "now": sum(group["due_now"] for group in groups),
            "within_a_day": sum(group["due_in_a_day"] for group in groups),
            "next_at": min(filter(None, (group["next_at"] for group in groups)), default=None),
        },
        hosts=_hosts(rows(con, named("host_counts", **sources), now=now)),
        disk=_disk(store, sum(part.size for part in parts)) | archive,
        runs=latest,
        watches=rows(con, _WATCHES),
        outages=[row | {"detail": describe(row)} for row in rows(con, _OUTAGES)],
        streams=backlogs(con),
        counted_at=next(filter(None, (group["counted_at"] for group in groups)), now),
    )


def _hosts(listed: list[Row]) -> Row:
    counts = {"total": 0, "waiting": 0}
    for host in listed:
        counts = {name: host.pop(name) for name in counts}
    return counts | {"top": listed}


def _disk(store: Store, table_bytes: int) -> Row:
    held = sum(info.size for info in store.files.list("tables").values())
    folder = store.files.folder
    return {
        "table_bytes": table_bytes,
        "superseded_bytes": max(0, held - table_bytes),
        "free_bytes": shutil.disk_usage(folder).free if folder else None,
    }
