"""Take due URLs by priority, and group them into leases that share no domain."""

from collections.abc import Callable, Collection
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.table import TEXT
from nightcrawl.storage.writer import Writer
from nightcrawl.storage.zones import Spans
from nightcrawl.tasks.frontier.due import DueQuery
from nightcrawl.tasks.frontier.grants import Grant
from nightcrawl.tasks.frontier.shards.shard import place_of
from nightcrawl.tasks.lease import HostShare, Lease

LeaseMaker = Callable[[frozenset[str], dict[str, HostShare]], Lease]

_HOSTS = "FROM stored.hosts SEMI JOIN leased USING (domain)"
_ROBOTS = f"FROM stored.robots SEMI JOIN (SELECT host {_HOSTS}) USING (host)"


def write_leases(
    writer: Writer, due: DueQuery, now: datetime, groups: list[list[Grant]], make: LeaseMaker
) -> list[Lease]:
    """Write one lease for each group: its URLs, the URLs its hosts know, and their state."""
    con, grants = writer.con, [grant for group in groups for grant in group]
    if not grants:
        return []
    wanted = [
        {"host": grant.work.host, "lane": lane, "urls": urls}
        for grant in grants
        for lane, urls in grant.urls.items()
        if urls
    ]
    most = max(urls for grant in grants for urls in grant.urls.values())
    leased = pa.table({"domain": list({d for grant in grants for d in grant.work.domains})})
    names = [grant.work.host for grant in grants]
    lanes = {"wanted": pa.Table.from_pylist(wanted)}
    tables = {
        "urls": due.ask(con, "take", now, lanes, hosts=names, most=most),
        "known": _known(writer, grants),
    }
    hosts, robots = (query(con, sql, {"leased": leased}) for sql in (_HOSTS, _ROBOTS))
    leases = []
    for group in groups:
        shares = {g.work.host: HostShare.model_validate(g, from_attributes=True) for g in group}
        lease = make(frozenset().union(*(grant.work.domains for grant in group)), shares)
        scratch = lease.scratch(writer.store)
        scratch.put_table("hosts", own := _where(hosts, "domain", lease.domains))
        scratch.put_table("robots", _where(robots, "host", own["host"].to_pylist()))
        for name, rows in tables.items():
            scratch.put_table(name, _where(rows, "host", shares))
        scratch.put("plan", lease.model_dump(mode="json"))
        leases.append(lease)
    return leases


def _known(reader: Reader, grants: list[Grant]) -> pa.Table:
    popped = pa.Table.from_pylist([{"host": g.work.host, "follows": g.follows} for g in grants])
    following, others = (
        reader.narrow(
            "near.frontier", Spans.of_hosts(g.work.host for g in grants if g.follows is so)
        )
        for so in (True, False)
    )
    sql = load(__file__, "known").format(following=following, others=others)
    return query(reader.con, sql, {"popped": popped})


def partition(grants: list[Grant], leases: int) -> list[list[Grant]]:
    """Group hosts by a stable hash, so that one lease more or less moves few of them.

    Hosts that would make a group over 2% larger than its share go to the smallest group.
    """
    groups: list[list[Grant]] = [[] for _ in range(leases)]
    share, spilled = -(-len(grants) // leases), []
    for domain, family in sorted(_families(grants).items(), key=lambda f: (-len(f[1]), f[0])):
        group = groups[place_of(domain, leases)]
        if not group or len(group) + len(family) <= share + share // 50:
            group.extend(family)
        else:
            spilled.append(family)
    for family in spilled:
        min(groups, key=len).extend(family)
    return [group for group in groups if group]


def _families(grants: list[Grant]) -> dict[str, list[Grant]]:
    """Hosts that share a domain, and so must share a lease, by the first of their domains."""
    families: dict[str, list[Grant]] = {}
    for grant in grants:
        family = [grant]
        for other in {id(f): f for d in grant.work.domains if (f := families.get(d))}.values():
            family += other
        families.update({domain: family for member in family for domain in member.work.domains})
    names = {id(families[domain]): domain for domain in sorted(families, reverse=True)}
    return {domain: families[domain] for domain in names.values()}


def _where(rows: pa.Table, column: str, values: Collection[str]) -> pa.Table:
    return rows.filter(pc.is_in(rows[column], pa.array(list(values), TEXT)))
