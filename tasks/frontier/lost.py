"""Leases that ended without a commit. Their URLs are still due; their hosts are owed a pause."""

from datetime import datetime

import pyarrow as pa

from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import HOSTS
from nightcrawl.storage.tables.table import TEXT, TIME, Table
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.frontier.lease import FOLDER, STOP, Lease, Progress
from nightcrawl.tasks.web.urls import domain_of

_OWED = Table("owed", {"host": TEXT, "domain": TEXT, "answered_at": TIME, "ready_at": TIME})


def write_off_all(writer: Writer, now: datetime) -> bool:
    """Write off whatever an earlier writer left. Returns whether it left anything."""
    leftovers = Scratch.all(writer.store.files, FOLDER)
    for scratch in leftovers:
        if plan := scratch.get("plan"):
            write_off(writer, Lease.model_validate(plan), now)
        scratch.clear()
    return bool(leftovers)


def write_off(writer: Writer, lease: Lease, now: datetime) -> None:
    scratch = lease.scratch(writer.store)
    scratch.put(STOP, True)
    # Claiming it first settles whether it ever ran, and keeps it from running late.
    if not scratch.claim("claim"):
        # A local worker ends with its parent. One elsewhere may be at work until the expiry.
        quiet_at = max(now, lease.expires_at) if lease.remote else now
        holds = Progress.model_validate(scratch.get("progress") or {}).holds
        owed: pa.Table = _OWED.rows(
            {
                "host": host,
                "domain": domain_of(host),
                "answered_at": quiet_at,
                "ready_at": max(quiet_at, holds.get(host, quiet_at)),
            }
            for host in lease.hosts.keys() | holds.keys()
        )
        writer.commit({HOSTS: query(writer.con, load(__file__, "owed"), {"owed": owed})})
    release(scratch)


def release(scratch: Scratch) -> None:
    """Remove a lease's files. The plan goes first: a task that finds none requests nothing."""
    scratch.delete("plan")
    scratch.clear()
