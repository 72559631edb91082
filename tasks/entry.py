"""One URL of the frontier, as Python sees it."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from operator import attrgetter
from typing import Any, NamedTuple

import pyarrow as pa

from nightcrawl.storage.tables.crawl import VISIT_COLUMNS
from nightcrawl.storage.tables.table import FLAG, REAL, TEXT, TIME, Table
from nightcrawl.tasks.web.reasons import Reason

# What a URL scores before any link is counted, and the share of its score that a page passes on.
# These are PageRank's, so that the estimate made while crawling is on the same scale.
BASE_SCORE = 0.15
DAMPING = 0.85
# A seed starts as a home page would rank. With less, the base scores that add up along a chain of
# "next" links outweigh it, and the crawl runs down the chain.
SEED_SCORE = 20.0


class Role(StrEnum):
    PAGE = "page"
    SITEMAP = "sitemap"
    FEED = "feed"
    REQUISITE = "requisite"


BUDGETED = frozenset({Role.PAGE, Role.FEED})  # requests for these count against max_pages


class State(StrEnum):
    QUEUED = "queued"
    FETCHED = "fetched"
    REDIRECT = "redirect"
    RETRY = "retry"
    FAILED = "failed"
    GONE = "gone"
    SKIPPED = "skipped"


class Entry(NamedTuple):
    """See `storage.tables.crawl.FRONTIER` for the fields. A tuple is quick to make and to copy."""

    key: str
    url: str
    role: Role = Role.PAGE
    depth: int = 0
    hops: int = 0
    score: float = BASE_SCORE
    discovered_from: str | None = None
    hinted_at: datetime | None = None
    seed: str | None = None
    state: State = State.QUEUED
    reason: Reason | None = None
    detail: str | None = None
    rules: str | None = None
    failures: int = 0
    misses: int = 0
    visited_at: datetime | None = None
    next_visit_at: datetime | None = None
    redirects_to: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    digest: str | None = None
    capture_id: str | None = None
    capture_url: str | None = None
    captured_at: datetime | None = None
    payload_digest: str | None = None
    with_requisites: bool | None = None
    junk: bool | None = None
    scripts: str | None = None
    needs: str | None = None
    action: str | None = None

    @classmethod
    def from_rows(cls, rows: pa.Table) -> list["Entry"]:
        columns = {name: _values(rows[name]) for name in cls._fields}
        columns["role"] = [Role(role) for role in columns["role"]]
        return list(map(cls._make, zip(*columns.values(), strict=True)))


@dataclass(slots=True)
class Found:
    """A URL that a lease has discovered. The frontier may know it already."""

    key: str
    url: str
    host: str
    domain: str
    role: Role
    seed: str | None
    depth: int
    discovered_at: datetime
    discovered_from: str | None = None
    hops: int = 0
    gain: float = 0.0  # the score that links passed to it
    hinted_at: datetime | None = None
    min_days: float | None = None  # the least wait after a visit, even if a sitemap has a new date
    reason: Reason | None = None
    detail: str | None = None
    rules: str | None = None
    action: str | None = None

    def as_entry(self) -> Entry:
        return Entry(
            self.key, self.url, self.role, self.depth, self.hops, BASE_SCORE + self.gain,
            self.discovered_from, self.hinted_at, self.seed, action=self.action,
        )  # fmt: skip


VISITS = Table("visits", VISIT_COLUMNS | {"junk": FLAG, "scripts": TEXT, "needs": TEXT})
# A batch's visits to a page other than its last, each `days` after the one before.
EARLIER_VISITS = Table("earlier", {"key": TEXT, "fetched_at": TIME, "days": REAL, "changed": FLAG})


def to_rows(table: Table, items: list[Any]) -> pa.Table:
    """Arrow rows from objects that have an attribute for each of the table's columns."""
    columns = {name: list(map(attrgetter(name), items)) for name in table.columns}
    return pa.table(columns, schema=table.schema)


def _values(column: pa.ChunkedArray) -> list[Any]:
    if column.type != TIME:
        return list(column.to_pylist())
    # Arrow's own conversion of a time with a zone is four times slower.
    return [time and time.replace(tzinfo=UTC) for time in column.to_numpy().tolist()]


def key_hash(key: str) -> int:
    """Equal to DuckDB's `md5_number_lower(key)`."""
    return int.from_bytes(hashlib.md5(key.encode(), usedforsecurity=False).digest()[8:], "little")
