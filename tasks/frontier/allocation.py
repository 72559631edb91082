"""Share a run's budget among the hosts that are ready.

Revisits go to the pages where they are worth most, whatever the host. Discovery is shared evenly,
so that a large site cannot crowd out a small one.

Under a budget, pages may be revisited ahead of their plan, which could use up the budget at once.
So a run's first leases keep `discovery_share` of it for the links and changes that they will find.
So does any lease with a sitemap or feed to read.
"""

from dataclasses import dataclass
from datetime import datetime

from duckdb import DuckDBPyConnection

from nightcrawl.tasks.frontier.due import DueQuery
from nightcrawl.tasks.frontier.ready_hosts import HostWork

_FEWEST_URLS = 30  # a lease's worth for one host at the default delay


@dataclass(frozen=True, slots=True)
class Allocation:
    work: HostWork
    urls: dict[str, int]  # how many to put in the lease, by category
    discoveries: int | None  # the requests it may spend on new pages, feeds and junk

    @property
    def allowance(self) -> int:
        """What is charged to the budget. With no limit, requests are charged as they are made."""
        return 0 if self.discoveries is None else self.discoveries + self.urls["revisit"]

    @property
    def follows(self) -> bool:
        """Whether the lease may follow new links at once: not if better URLs may be waiting."""
        whole = not self.work.partial and self.urls["discovery"] == self.work.discovery
        return whole and self.discoveries != 0

    @property
    def has_more(self) -> bool:
        left = (getattr(self.work, category) > taken for category, taken in self.urls.items())
        return self.work.partial or any(left)


def allocate(
    con: DuckDBPyConnection, due: DueQuery, now: datetime, hosts: list[HostWork], *, most_urls: int
) -> list[Allocation]:
    """Decide each host's share, and charge it to the budget."""
    budget, cap = due.budget, max(_FEWEST_URLS, most_urls // len(hosts))
    revisits = _share_revisits(con, due, now, hosts)
    discovering = {work.host for work in hosts if work.discovery or work.feed}
    discovering = discovering or {work.host for work in hosts}
    spare, waiting = (budget.left or 0) - sum(revisits.values()), len(discovering)
    allocations = []
    for work in hosts:
        discoveries, revisit = budget.left_for(work.host), min(cap, revisits.get(work.host, 0))
        if discoveries is not None:
            if budget.left != discoveries:
                first = budget.is_untouched(work.host)
                revisit = min(revisit, _for_revisits(due, discoveries, [work], first=first))
            revisit = min(revisit, discoveries)
            discoveries -= revisit
            if budget.left is not None:
                even = -(-spare // waiting) if work.host in discovering else 0
                discoveries = min(discoveries, even)
                spare, waiting = spare - discoveries, waiting - (work.host in discovering)
        urls = {
            "discovery": min(cap, work.discovery) if discoveries != 0 else 0,
            "revisit": revisit,
            "feed": min(cap, work.feed) if discoveries != 0 or revisit else 0,
            "requisite": min(cap, work.requisite),
            "check": 0 if work.tests_dates else min(cap, work.check),  # never under a budget
        }
        if any(urls.values()):
            allocations.append(Allocation(work, urls, discoveries))
            budget.charge(work.host, allocations[-1].allowance)
    return allocations


def is_enough_for_each(revisits: int, hosts: int) -> bool:
    """Whether there are enough revisits to give each host one, whatever its pages are worth."""
    return revisits >= 2 * hosts


def _for_revisits(due: DueQuery, left: int, hosts: list[HostWork], *, first: bool) -> int:
    """How much of what is `left` for these hosts may go to revisits now."""
    kept = int(left * due.rules.settings.discovery_share)
    may_find_more = any(work.feed for work in hosts)
    affordable = left - min(kept, left if may_find_more else sum(work.discovery for work in hosts))
    planned = sum(work.revisit - work.ahead_of_plan for work in hosts)
    return min(affordable, max(planned, left - kept)) if first else affordable


def _share_revisits(
    con: DuckDBPyConnection, due: DueQuery, now: datetime, hosts: list[HostWork]
) -> dict[str, int]:
    wanted = {work.host: work.revisit for work in hosts}
    if (left := due.budget.left) is None:
        return wanted
    affordable = _for_revisits(due, left, hosts, first=due.budget.is_untouched())
    if sum(wanted.values()) <= affordable:
        return wanted
    winners = due.ask(
        con,
        "best_revisits",
        now,
        hosts=list(wanted),
        revisits=affordable,
        each_host=is_enough_for_each(affordable, len(hosts)),
    )
    return {row["host"]: len(row["keys"]) for row in winners.to_pylist()}
