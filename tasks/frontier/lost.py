"""Leases that ended without a commit. Their URLs stay due, and their hosts get a pause."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

import pyarrow as pa

from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import HOSTS
from nightcrawl.storage.tables.table import TEXT, TIME, Table
from nightcrawl.storage.writer import Rows, Writer
from nightcrawl.tasks.lease import FOLDER, STOP, Lease, Progress
from nightcrawl.tasks.web.urls.normalize import domain_of

_PAUSES = Table("pauses", {"host": TEXT, "domain": TEXT, "answered_at": TIME, "ready_at": TIME})


@dataclass(frozen=True, slots=True)
class Loss:
    lease: Lease
    hosts: pa.Table  # rows of `hosts`, each with its pause
    requests: dict[str, int]  # by host, the most requests that the lease can have made

    @property
    def counts(self) -> dict[str, int]:
        """The counts to store with the run, so that a resumed run charges its budget."""
        return {"lost_leases": 1} | {f"lost:{host}": n for host, n in self.requests.items()}

    @property
    def consequence(self) -> str:
        spent = sum(self.requests.values())
        charged = f", and {spent:,} requests count against the budget" if spent else ""
        return f"Its URLs are still due{charged}."


def close_all(writer: Writer, now: datetime, more: Callable[[Loss], Rows] = lambda _: {}) -> bool:
    """Close every lease that an earlier writer left. Returns whether there were any."""
    leftovers = Scratch.all(writer.store.files, FOLDER)
    for scratch in leftovers:
        if plan := scratch.get("plan"):
            loss = close(writer, Lease.model_validate(plan), now)
            writer.commit({HOSTS: loss.hosts, **more(loss)})
        release(scratch)
    return bool(leftovers)


def close(writer: Writer, lease: Lease, now: datetime) -> Loss:
    """End the lease. The caller commits the loss, and then releases the lease."""
    scratch = lease.scratch(writer.store)
    scratch.put(STOP, True)
    # If this claim succeeds, the lease never ran, and now it cannot start late.
    if scratch.claim("claim"):
        return Loss(lease, HOSTS.rows([]), {})
    # A local worker dies with its parent. A remote worker may go on until the lease expires.
    quiet_at = max(now, lease.expires_at) if lease.remote else now
    progress = Progress.model_validate(scratch.get("progress") or {})
    pauses = _PAUSES.rows(
        {
            "host": host,
            "domain": domain_of(host),
            "answered_at": quiet_at,
            "ready_at": max(quiet_at, progress.holds.get(host, quiet_at)),
        }
        for host in lease.hosts.keys() | progress.holds.keys()
    )
    requests = {
        host: min(ceiling, lease.hosts[host].allowance)
        for host, ceiling in progress.ceilings.items()
        if host in lease.hosts
    }
    hosts = query(writer.con, load(__file__, "pause_hosts"), {"pauses": pauses})
    return Loss(lease, hosts, requests)


def release(scratch: Scratch) -> None:
    """Remove a lease's files. The plan goes first: a task that finds none requests nothing."""
    scratch.delete("plan")
    scratch.clear()
