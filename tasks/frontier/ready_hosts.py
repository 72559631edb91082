"""Which hosts have work that can be leased now, and what keeps the others waiting."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.entry import key_hash
from nightcrawl.tasks.frontier.due import MAX_WAIT, DueQuery
from nightcrawl.tasks.frontier.due_counts import WINDOW, DueCounts
from nightcrawl.tasks.web.urls.normalize import domain_of

# A host's ordinary pause, such as a long Crawl-delay, is waited out up to this long.
_LONGEST_PAUSE = timedelta(minutes=15)
_CATEGORIES = "discovery", "revisit", "feed", "requisite", "ahead_of_plan", "check", "tests_dates"
_ROWS_AT_ONCE = 1000


@dataclass(frozen=True, slots=True)
class HostWork:
    """The number of a host's due URLs in each category."""

    host: str
    domains: frozenset[str]  # its own, and those that its robots.txt, scripts or login need
    discovery: int
    revisit: int
    feed: int  # sitemaps and feeds
    requisite: int
    ahead_of_plan: int = 0  # revisits that are due only because there is a budget to spend
    check: int = 0  # revisits that may prove needless, if the host's dates are truthful
    tests_dates: int = 0  # the sitemaps, feeds and announced pages that will show whether they are
    partial: bool = False  # it has more due URLs, outside the window that was read


@dataclass(frozen=True, slots=True)
class Capacity:
    """What the next leases may take."""

    ready_by: datetime
    most_hosts: int
    busy: Container[str] = ()  # domains
    leases_per_address: int | None = None


@dataclass(slots=True)
class ReadyHosts:
    due: DueQuery  # for the rows that `ready` counts
    ready: list[HostWork] = field(default_factory=list)
    queued: int = 0  # due URLs on every host; an estimate in a large frontier
    urls: dict[str, int] = field(default_factory=dict)  # due, on each host that was looked at
    blocked: bool = False  # some work waits for another lease to end
    wake_at: datetime | None = None  # when more will be ready
    deferred: int = 0  # URLs on hosts that this run will not wait for
    over_budget: int = 0


class HostSelector:
    """Selects hosts for one run. It reads a small frontier whole, and a window of a large one."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._counts: DueCounts | None = None

    def select(self, due: DueQuery, now: datetime, capacity: Capacity) -> ReadyHosts:
        if self._reader.size(FRONTIER) <= WINDOW * FRONTIER.group_rows:
            self._counts = None
            return _classify(
                self._hosts(due.ask(self._reader.con, "count_due", now)), due, now, capacity
            )
        if not self._counts or self._counts.lifetime.is_over:
            self._counts = self._count(due, now)
        self._counts.catch_up(due, now)
        hosts = self._hosts(self._counts.table)
        one_host = replace(capacity, most_hosts=min(1, capacity.most_hosts))
        first = _classify(hosts, due, now, one_host)
        if first.ready:
            likely = _classify(hosts, due, now, capacity, around=first.ready[0].host)
            del hosts  # which may be millions
            return self._read(self._counts, likely, now, capacity)
        if first.blocked or first.wake_at or due.budget.left == 0 or self._counts.is_exact:
            return first
        del hosts
        self._counts = self._count(due, now)
        return self.select(due, now, capacity)

    def next_due(self, due: DueQuery, now: datetime) -> datetime | None:
        """When the next page is due, if nothing is now. In a large frontier, the earliest time."""
        if self._counts:
            times = self._counts.times.times
            seconds = times[times > now.timestamp()].min(initial=np.inf)
        else:
            found = due.ask(self._reader.con, "next_due", now, with_later=True)
            seconds = found["due_at"][0].as_py() or np.inf
        return datetime.fromtimestamp(seconds, UTC) if np.isfinite(seconds) else None

    def save(self, writer: Writer, due: DueQuery, now: datetime) -> None:
        """Store when URLs are next due, for later runs. No later run has this one's `refresh`."""
        if self._counts and not due.refresh:
            self._counts.catch_up(due, now)
            self._counts.times.save(writer)

    def _count(self, due: DueQuery, now: datetime) -> DueCounts:
        times, self._counts = self._counts.times if self._counts else None, None  # frees its table
        return DueCounts(self._reader, due, now, times)

    def _read(
        self, due_counts: DueCounts, likely: ReadyHosts, now: datetime, capacity: Capacity
    ) -> ReadyHosts:
        hosts = [work.host for work in likely.ready]
        due, counts, partial = due_counts.open_window(likely.due, now, hosts)
        found = _classify(self._hosts(counts), due, now, capacity)
        return replace(
            likely,
            due=due,
            ready=[replace(work, partial=work.host in partial) for work in found.ready],
            queued=pc.sum(due_counts.table["urls"], min_count=0).as_py(),
            wake_at=likely.wake_at if found.ready else now,  # the counts are now corrected
        )

    def _hosts(self, counts: pa.Table) -> pa.Table:
        return query(self._reader.con, load(__file__, "ready_hosts"), {"counts": counts})


def _rotated_to(hosts: pa.Table, first: str) -> Iterator[pa.RecordBatch]:
    """The hosts, beginning with those stored near `first`, which are cheap to read too."""
    places = hosts["slice"].to_numpy() // WINDOW
    start = places[pc.index(hosts["host"], first).as_py()]
    for place in np.roll(np.arange(places.max() + 1), -start):
        for batch in hosts.to_batches(_ROWS_AT_ONCE):
            yield batch.filter(batch["slice"].to_numpy() // WINDOW == place)


def _classify(
    hosts: pa.Table, due: DueQuery, now: datetime, capacity: Capacity, around: str = ""
) -> ReadyHosts:
    found = ReadyHosts(due, queued=pc.sum(hosts["urls"], min_count=0).as_py())
    if due.budget.left == 0:  # only requisites are left to fetch, among any number of hosts
        spent = pc.equal(hosts["requisite"], 0)
        found.over_budget = pc.sum(hosts["urls"].filter(spent), min_count=0).as_py()
        hosts = hosts.filter(pc.invert(spent))
    batches = _rotated_to(hosts, around) if around else hosts.to_batches(_ROWS_AT_ONCE)
    for row in (row for batch in batches for row in batch.to_pylist()):
        found.urls[row["host"]] = row["urls"]
        domains = frozenset([row["domain"], *map(domain_of, row["borrows"] or ())])
        if capacity.leases_per_address and row["address"]:
            # With more leases than an IP address has slots, lock each slot like a domain.
            domains |= {f"{row['address']}#{key_hash(row['domain']) % capacity.leases_per_address}"}
        if any(domain in capacity.busy for domain in domains):
            found.blocked = True
        elif due.budget.left_for(row["host"]) == 0 and not row["requisite"]:
            found.over_budget += row["urls"]
        elif row["ready_at"] > now + (MAX_WAIT if row["is_paused"] else _LONGEST_PAUSE):
            found.deferred += row["urls"]
        elif row["work_at"] > now or row["ready_at"] > capacity.ready_by:
            found.wake_at = min(row["ready_at"], found.wake_at or row["ready_at"])
        elif len(found.ready) < capacity.most_hosts:
            found.ready.append(HostWork(row["host"], domains, *(row[name] for name in _CATEGORIES)))
        else:
            found.blocked = True
            break
    return found
