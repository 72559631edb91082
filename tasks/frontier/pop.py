"""Take due URLs by priority, and group them into leases that share no domain."""

from collections.abc import Callable, Collection
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from storage.sql import load
from storage.tables.table import TEXT
from storage.writer import Writer
from tasks.frontier.demand import Demand
from tasks.frontier.grants import Grant
from tasks.frontier.lease import HostShare, Lease
from tasks.query import query

LeaseMaker = Callable[[frozenset[str], dict[str, HostShare]], Lease]


def write_leases(
    writer: Writer, demand: Demand, now: datetime, groups: list[list[Grant]], make: LeaseMaker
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
    most = max(row["urls"] for row in wanted)
    following = _column("host", [grant.work.host for grant in grants if grant.follows])
    leased = _column("domain", {domain for grant in grants for domain in grant.work.domains})
    tables = {
        "urls": demand.ask(con, "take", now, {"wanted": pa.Table.from_pylist(wanted)}, most=most),
        "known": query(con, load(__file__, "known"), {"following": following}),
        "robots": query(con, load(__file__, "robots"), {"leased": leased}),
    }
    hosts = query(con, load(__file__, "hosts"), {"leased": leased})
    leases = []
    for group in groups:
        shares = {
            grant.work.host: HostShare(
                discoveries=grant.discoveries,
                allowance=grant.allowance,
                follows=grant.follows,
                has_more=grant.has_more,
            )
            for grant in group
        }
        lease = make(frozenset().union(*(grant.work.domains for grant in group)), shares)
        scratch = lease.scratch(writer.store)
        scratch.put_table("hosts", _where(hosts, "domain", lease.domains))
        for name, rows in tables.items():
            scratch.put_table(name, _where(rows, "host", shares))
        scratch.put("plan", lease.model_dump(mode="json"))
        leases.append(lease)
    return leases


def partition(grants: list[Grant], leases: int) -> list[list[Grant]]:
    """Deal hosts into groups of like size, keeping those that share a domain together."""
    families: dict[str, list[Grant]] = {}
    for grant in grants:
        family = [grant]
        for other in {id(f): f for d in grant.work.domains if (f := families.get(d))}.values():
            family += other
        families.update({domain: family for member in family for domain in member.work.domains})
    groups: list[list[Grant]] = [[] for _ in range(leases)]
    for family in sorted({id(f): f for f in families.values()}.values(), key=len, reverse=True):
        min(groups, key=len).extend(family)
    return [group for group in groups if group]


def _column(name: str, values: Collection[str]) -> pa.Table:
    return pa.table({name: pa.array(values, TEXT)})


def _where(rows: pa.Table, column: str, values: Collection[str]) -> pa.Table:
    return rows.filter(pc.is_in(rows[column], pa.array(list(values), TEXT)))
