"""A lease gives one worker the sole right to request from some domains, for a short time.

Its files are `leases/<id>.*`. Pop writes the plan and the URLs. The fetch task claims the lease,
reports progress and writes batches. The flow sets the flags below, and cleans up after the commit.
"""

from datetime import datetime, timedelta

from pydantic import BaseModel

from nightcrawl.storage.manifest import Part
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.store import Store

FOLDER = "leases"
WRAP_UP = "wrap-up"  # start no more requests
STOP = "stop"  # also abandon the requests in flight
LONGEST_JOB = timedelta(minutes=2)  # to render or log in; a job may outlast its lease


class HostShare(BaseModel, frozen=True):
    discoveries: int | None  # requests for new pages, feeds and junk; None for no limit
    allowance: int  # the requests charged to the budget
    follows: bool  # new links may be requested at once
    has_more: bool  # due URLs were left in the frontier


class Lease(BaseModel, frozen=True):
    id: str
    run_id: str
    domains: frozenset[str]
    hosts: dict[str, HostShare]
    ends_at: datetime  # no request starts after this
    expires_at: datetime  # no request is in flight after this
    address_slots: int  # requests at once to one IP address
    address_load: dict[str, int] = {}  # slots that an earlier lease is still using
    remote: bool = False  # its worker may outlive the flow

    @property
    def label(self) -> str:
        first, *others = self.hosts
        return f"{first} and {len(others)} more" if others else first

    def scratch(self, store: Store) -> Scratch:
        return Scratch(store.files, FOLDER, self.id)


class Progress(BaseModel):
    counts: dict[str, int] = {}
    hosts: list[str] = []  # those that have had a page request
    # The longer pauses that hosts have asked for, which must hold even if the lease is lost.
    holds: dict[str, datetime] = {}
    # For each host with a budget, the most page requests that are made before the next report.
    ceilings: dict[str, int] = {}
    handed_over: bool = False  # the batch `early` has the results of all but the slow hosts


class Batch(BaseModel, frozen=True):
    """A lease's results. There is one batch, or two if a few slow requests outlast the lease."""

    name: str  # prefix of its scratch tables
    parts: list[Part]
    counts: dict[str, int]
    requests: dict[str, int]  # for pages and feeds, by host
    starts_moved: bool
    reopened: list[str] = []  # hosts whose postponed URLs are to be judged again
    # Each host and script signature whose pages have turned out to need rendering.
    needs_rendering: list[tuple[str, str]] = []
    slow_hosts: dict[
        str, str | None
    ] = {}  # hosts with a request still in flight, and their addresses
