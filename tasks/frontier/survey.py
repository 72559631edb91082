"""Which hosts have work that can be leased now, and what keeps the others waiting."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from nightcrawl.tasks.frontier.due import PATIENCE, DueQuery
from nightcrawl.tasks.frontier.entry import BUCKETS, key_hash
from nightcrawl.tasks.web.urls import domain_of

# A host's ordinary pause, such as a long Crawl-delay, is waited out up to this long.
_LONGEST_PAUSE = timedelta(minutes=15)
_ROWS_A_SLICE = 500_000


@dataclass(frozen=True, slots=True)
class Work:
    """A host's due URLs, by lane."""

    host: str
    bucket: int
    domains: frozenset[str]  # its own, and those that it borrows
    discovery: int
    revisit: int
    listing: int
    requisite: int
    spare: int = 0  # those of the revisits that only a budget brings forward


@dataclass(slots=True)
class Survey:
    ready: list[Work] = field(default_factory=list)
    queued: int = 0  # due URLs on every host; an estimate if only some slices were read
    urls: dict[str, int] = field(default_factory=dict)  # due, on each host that was looked at
    next_slice: int = 0
    blocked: bool = False  # some work waits for another lease to end
    wake_at: datetime | None = None  # when more will be ready
    deferred: int = 0  # URLs on hosts that this run will not wait for
    over_budget: int = 0


def survey(
    con: DuckDBPyConnection,
    due: DueQuery,
    now: datetime,
    *,
    ready_by: datetime,
    busy: Container[str],
    most_hosts: int,
    address_lanes: int | None = None,
    size: int = 0,
    start: int = 0,
) -> Survey:
    """Read slices of a frontier of `size` rows, from number `start`, until there are hosts enough.

    A page budget is shared among all hosts, so with one the frontier is read as a whole, unless
    the run has so many seeds that its hosts might not fit in memory.
    """
    if due.budget.left is not None:
        size = 2 * due.rules.scopes.table.num_rows
    count = min(max(1, size // _ROWS_A_SLICE), len(BUCKETS))
    found = Survey()

    def rows() -> Iterator[dict[str, Any]]:
        urls = 0
        for step in range(count):
            n = (start + step) % count
            buckets = BUCKETS[n * len(BUCKETS) // count : (n + 1) * len(BUCKETS) // count]
            hosts = due.ask(con, "survey", now, buckets=buckets)
            urls += pc.sum(hosts["urls"], min_count=0).as_py()
            found.queued, found.next_slice = urls * count // (step + 1), n + 1
            if due.budget.left == 0:  # only requisites are left to fetch, among any number of hosts
                spent = pc.equal(hosts["requisite"], 0)
                found.over_budget += pc.sum(hosts["urls"].filter(spent), min_count=0).as_py()
                hosts = hosts.filter(pc.invert(spent))
            for batch in hosts.to_batches(1024):
                yield from batch.to_pylist()

    for row in rows():
        found.urls[row["host"]] = row["urls"]
        domains = frozenset([row["domain"], *map(domain_of, row["borrows"] or ())])
        if address_lanes and row["address"]:
            # More leases than an address has slots: at most one lease to each of its slots.
            domains |= {f"{row['address']}#{key_hash(row['domain']) % address_lanes}"}
        if any(domain in busy for domain in domains):
            found.blocked = True
        elif due.budget.left_for(row["host"]) == 0 and not row["requisite"]:
            found.over_budget += row["urls"]
        elif row["ready_at"] > now + (PATIENCE if row["put_off"] else _LONGEST_PAUSE):
            found.deferred += row["urls"]
        elif row["work_at"] > now or row["ready_at"] > ready_by:
            found.wake_at = min(row["ready_at"], found.wake_at or row["ready_at"])
        elif len(found.ready) < most_hosts:
            lanes = (
                row[lane] for lane in ("discovery", "revisit", "listing", "requisite", "spare")
            )
            found.ready.append(Work(row["host"], row["bucket"], domains, *lanes))
        else:
            found.blocked = True
            break
    return found
