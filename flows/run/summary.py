"""How a run is going, or how it went."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import BaseModel

from nightcrawl.tasks.fetch.outcomes import Outcome


class StopReason(StrEnum):
    DONE = "done"
    MAX_PAGES = "max_pages"
    MAX_PAGES_PER_HOST = "max_pages_per_host"
    MAX_TIME = "max_time"
    DEFERRED = "deferred"
    INTERRUPTED = "interrupted"
    ERROR = "error"


IDLE = StopReason.DONE, StopReason.DEFERRED
OUT_OF_WORK = *IDLE, StopReason.MAX_PAGES_PER_HOST  # the run goes on if other URLs become due
_GOT = Outcome.OK, Outcome.UNCHANGED, Outcome.NOT_MODIFIED
_TOTALS = (
    *("requests", "bytes", "new", "changed", "gone", "back", "failed", "unreachable"),
    *("rendered", "incomplete_renders", "withheld_requests", "links_left_out"),
    *("guessed_posts", "frames_left_out", "bot_checks"),
    *("lost_leases", "lost_parsers", "captures_set_aside"),
)
_PREFIXES = {
    "other_requests": "role:",
    "outcomes": "outcome:",
    "failures": "failed:",
    "skipped": "skipped:",
    "requisites_left_out": "requisite:",
    "left_documents": "left:",
    "earlier_changes": "earlier:",
    "exchanged": "shard:",
    "imported": "import:",
}
_REQUISITE_REMEDIES = {
    "binary": "of long audio or video; name the type in `archive_types`, such as video/*",
    "too_large": "over `max_other_size`; raise it, and crawl with --refresh",
    "excluded": "matched by `exclude`",
    "blocklist": "on the `blocklist`",
    "url_too_long": "with a URL over `max_url_length`",
    "private_address": "at a private address; see `allow_private`",
    "timeout": "slower than `timeout`",
    "robots": "forbidden by robots.txt",
    "not_found": "that the site does not have",
}


@dataclass(slots=True)
class ImportState:
    """The fields of an import's summary that are no counts."""

    share_done: float = 0
    unresolved_revisits: int = 0
    unread_records: list[str] = field(default_factory=list)


class Summary(BaseModel, frozen=True):
    """`nightcrawl crawl --json` prints this, so its fields are public."""

    run_id: str
    outcome: Literal["running", "finished", "interrupted", "failed"] = "running"
    stop_reason: StopReason | None = None
    started_at: datetime
    seconds: float = 0
    resumed: bool = False
    requests: int = 0  # for pages
    other_requests: dict[str, int] = {}  # by role: robots, sitemap, feed, subresource…
    rendered: int = 0  # pages whose scripts were run
    incomplete_renders: int = 0  # of those, the pages where a request failed, or a limit was met
    withheld_requests: int = 0  # made by scripts, and not sent, since they might change data
    guessed_posts: int = 0  # sent for scripts with credentials, on a guess that they only read
    frames_left_out: int = 0  # of rendered pages, since they come from other sites
    outcomes: dict[str, int] = {}  # of the page requests
    bytes: int = 0
    hosts: int = 0
    new: int = 0
    changed: int = 0
    gone: int = 0
    back: int = 0
    left_documents: dict[str, int] = {}  # pages that were documents, by their `excluded`
    without_text: dict[str, int] = {}  # pages that it requested, by their `quality`
    earlier_changes: dict[str, int] = {}  # found in captures that other runs left, by their run_id
    postponed: int = 0  # responses that may be error pages, and wait for another visit
    bot_checks: int = 0  # answers, of any role, that a service against bots made
    failed: int = 0
    failures: dict[str, int] = {}  # by reason
    skipped: dict[str, int] = {}  # by reason
    exchanged: dict[str, int] = {}  # URLs sent to other shards, and received from them
    unreachable: int = 0  # URLs put off because their robots.txt could not be read
    links_left_out: int = 0  # of pages that have more than max_links
    requisites_left_out: dict[str, int] = {}  # by reason
    lost_leases: int = 0  # their URLs are due again, and their requests count against the budgets
    lost_parsers: int = 0  # killed for time or memory, or crashed; later runs try those pages again
    captures_set_aside: int = 0  # captures whose text could not be committed; also tried again
    queued: int = 0  # URLs that are still due
    next_due_at: datetime | None = None  # of the next page, if none was due
    awaiting_text: int = 0  # captures in the store that have yet to be extracted
    seconds_left: float | None = None  # an estimate, for the URLs that are known so far
    seed_problems: dict[str, str] = {}
    closed_seeds: dict[str, str] = {}  # seeds that were fetched, and say noindex or nofollow
    junk: dict[str, int] = {}  # URLs that were not fetched, by their pattern and its evidence
    unmatched_fields: dict[str, list[str]] = {}  # by site: the custom fields that no page has
    collapsed: dict[str, str] = {}  # by origin: each site that it found down as a whole, and how
    imported: dict[str, int] = {}  # captures and records, by what an import made of them
    share_done: float | None = None  # of an import
    unresolved_revisits: int = 0  # revisit records that wait for their original to be imported
    unread_records: list[str] = []  # an import's first 1,000, each with its file, offset and fault
    alerts: int = 0  # raised by standing rules
    alert_problems: Sequence[str] = ()
    stream_problem: str | None = None  # why rows are left waiting for Kafka
    error: str | None = None  # what ended it early, or that it reached no seed
    explanation: str | None = None  # why it has this outcome, in words

    @property
    def checked(self) -> int:
        """How many pages it got, or was told are unchanged."""
        return sum(self.outcomes.get(outcome, 0) for outcome in _GOT)

    @property
    def bot_checks_met(self) -> int:
        """Its bot checks, which may have shown only in the text of a page."""
        return max(self.bot_checks, self.without_text.get("challenge", 0))

    @property
    def found_nothing_due(self) -> bool:
        return self.stop_reason is StopReason.DONE and not self.requests

    @classmethod
    def from_counts(cls, counts: Counter[str], **fields: Any) -> Self:
        """A run's `counts` have the names of these fields, or a prefix for each dict."""
        totals = {name: counts[name] for name in _TOTALS}
        groups = {name: with_prefix(prefix, counts) for name, prefix in _PREFIXES.items()}
        return cls.model_validate(totals | groups | fields)


def why_left_out(reason: str) -> str:
    """Words to follow a count of `requisites_left_out`, with the setting that brings them in."""
    return _REQUISITE_REMEDIES.get(reason, f"with the reason `{reason}`; `why URL` explains each")


def with_prefix(prefix: str, counts: Counter[str]) -> dict[str, int]:
    return {name[len(prefix) :]: n for name, n in counts.most_common() if name.startswith(prefix)}
