"""A lease: the sole right to request from some domains, for a short time.

Its files are `leases/<id>.*`. Pop writes the plan and the tables; the fetch task claims it, reports
progress, and leaves its batches; the flow raises the flags, and clears it all after the commit.
"""

from datetime import datetime, timedelta

from pydantic import BaseModel

from nightcrawl.storage.manifest import Part
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.store import Store

FOLDER = "leases"
WRAP_UP = "wrap-up"  # start no more requests
STOP = "stop"  # nor wait for those under way
LONGEST_JOB = timedelta(minutes=2)  # to render a page or log in, which may outlast the lease


class HostShare(BaseModel, frozen=True):
    discoveries: int | None  # requests for new pages, feeds and junk; None for no limit
    allowance: int  # what the budget was charged
    follows: bool  # new links may be requested at once
    has_more: bool  # due URLs were left in the frontier


class Lease(BaseModel, frozen=True):
    id: str
    run_id: str
    domains: frozenset[str]
    hosts: dict[str, HostShare]
    ends_at: datetime  # no request starts after this
    expires_at: datetime  # and none is under way after this
    address_slots: int  # requests at once to one IP address
    address_load: dict[str, int] = {}  # those of them that an earlier lease still has under way
    remote: bool = False  # its worker may outlive the flow

    @property
    def label(self) -> str:
        first, *others = self.hosts
        return f"{first} and {len(others)} more" if others else first

    def scratch(self, store: Store) -> Scratch:
        return Scratch(store.files, FOLDER, self.id)


class Progress(BaseModel):
    counts: dict[str, int] = {}
    hosts: list[str] = []  # that have had a page request
    # The longer pauses that hosts have asked for, which must hold even if the lease is lost.
    holds: dict[str, datetime] = {}
    # By host under a budget: the page requests that it will not exceed before it reports again.
    ceilings: dict[str, int] = {}
    handed_over: bool = False  # all but its slow hosts, in the batch `early`


class Batch(BaseModel, frozen=True):
    """What a lease hands over: all of it at its end, or in two when a few requests are slow."""

    name: str  # prefix of its scratch tables
    parts: list[Part]
    counts: dict[str, int]
    requests: dict[str, int]  # for pages and feeds, by host
    starts_moved: bool
    reopened: list[str] = []  # hosts whose postponed URLs are to be judged again
    # Each host and script signature whose pages have turned out to need rendering.
    proved: list[tuple[str, str]] = []
    held: dict[str, str | None] = {}  # hosts that it still has a request to, with their addresses
