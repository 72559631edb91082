"""Take due URLs by priority, and group them into leases that share no domain."""

from collections.abc import Callable, Collection
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from nightcrawl.storage.key_ranges import KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.table import TEXT
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.frontier.allocation import Allocation
from nightcrawl.tasks.frontier.due import DueQuery
from nightcrawl.tasks.frontier.shards.shard import place_of
from nightcrawl.tasks.lease import HostShare, Lease

LeaseMaker = Callable[[frozenset[str], dict[str, HostShare]], Lease]

_HOSTS = "FROM stored.hosts SEMI JOIN leased USING (domain)"
_ROBOTS = f"FROM stored.robots SEMI JOIN (SELECT host {_HOSTS}) USING (host)"


def write_leases(
    writer: Writer, due: DueQuery, now: datetime, groups: list[list[Allocation]], make: LeaseMaker
) -> list[Lease]:
    """Write one lease for each group: its URLs, the URLs its hosts know, and their state."""
    con, allocations = writer.con, [allocation for group in groups for allocation in group]
    if not allocations:
        return []
    wanted = [
        {"host": allocation.work.host, "category": category, "urls": urls}
        for allocation in allocations
        for category, urls in allocation.urls.items()
        if urls
    ]
    most = max(urls for allocation in allocations for urls in allocation.urls.values())
    leased = pa.table({"domain": list({d for a in allocations for d in a.work.domains})})
    names = [allocation.work.host for allocation in allocations]
    categories = {"wanted": pa.Table.from_pylist(wanted)}
    tables = {
        "urls": due.ask(con, "take", now, categories, hosts=names, most=most),
        "known": _known(writer, allocations),
    }
    hosts, robots = (query(con, sql, {"leased": leased}) for sql in (_HOSTS, _ROBOTS))
    leases = []
    for group in groups:
        shares = {a.work.host: HostShare.model_validate(a, from_attributes=True) for a in group}
        lease = make(frozenset().union(*(allocation.work.domains for allocation in group)), shares)
        scratch = lease.scratch(writer.store)
        scratch.put_table("hosts", own := _where(hosts, "domain", lease.domains))
        scratch.put_table("robots", _where(robots, "host", own["host"].to_pylist()))
        for name, rows in tables.items():
            scratch.put_table(name, _where(rows, "host", shares))
        scratch.put("plan", lease.model_dump(mode="json"))
        leases.append(lease)
    return leases


def _known(reader: Reader, allocations: list[Allocation]) -> pa.Table:
    follows = {a.work.host: a.follows for a in allocations}
    popped = pa.table({"host": list(follows), "follows": list(follows.values())})
    following, others = (
        reader.narrow(
            "near.frontier", KeyRanges.of_hosts(host for host in follows if follows[host] is so)
        )
        for so in (True, False)
    )
    sql = load(__file__, "known_urls").format(following=following, others=others)
    return query(reader.con, sql, {"popped": popped})


def partition(allocations: list[Allocation], leases: int) -> list[list[Allocation]]:
    """Group hosts by a stable hash, so that one lease more or less moves few of them.

    Hosts that would make a group over 2% larger than its share go to the smallest group.
    """
    groups: list[list[Allocation]] = [[] for _ in range(leases)]
    share, spilled = -(-len(allocations) // leases), []
    by_domain = _by_shared_domain(allocations)
    for domain, hosts in sorted(by_domain.items(), key=lambda item: (-len(item[1]), item[0])):
        group = groups[place_of(domain, leases)]
        if not group or len(group) + len(hosts) <= share + share // 50:
            group.extend(hosts)
        else:
            spilled.append(hosts)
    for hosts in spilled:
        min(groups, key=len).extend(hosts)
    return [group for group in groups if group]


def _by_shared_domain(allocations: list[Allocation]) -> dict[str, list[Allocation]]:
    """Hosts that share a domain, and so must share a lease, by the first of their domains."""
    by_domain: dict[str, list[Allocation]] = {}
    for new in allocations:
        hosts = [new]
        for other in {id(g): g for d in new.work.domains if (g := by_domain.get(d))}.values():
            hosts += other
        by_domain.update({domain: hosts for member in hosts for domain in member.work.domains})
    names = {id(by_domain[domain]): domain for domain in sorted(by_domain, reverse=True)}
    return {domain: by_domain[domain] for domain in names.values()}


def _where(rows: pa.Table, column: str, values: Collection[str]) -> pa.Table:
    return rows.filter(pc.is_in(rows[column], pa.array(list(values), TEXT)))
