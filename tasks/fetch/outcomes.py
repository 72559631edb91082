"""How each kind of response updates a URL's entry in the frontier."""

from datetime import datetime, timedelta
from enum import StrEnum

from nightcrawl.tasks.entry import Entry, State
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.reasons import Reason, Refusal

Bounds = tuple[timedelta, timedelta]

_FIRST_RETRY = timedelta(seconds=2)
_BY_STATUS = {
    404: Reason.NOT_FOUND, 408: Reason.TIMEOUT, 410: Reason.NOT_FOUND, 429: Reason.RATE_LIMITED,
}  # fmt: skip
_TRANSIENT = frozenset(
    {
        Reason.DNS, Reason.CONNECTION, Reason.PROXY, Reason.TIMEOUT, Reason.BAD_RESPONSE,
        Reason.RATE_LIMITED, Reason.SERVER_ERROR,
    }
)  # fmt: skip


class Outcome(StrEnum):
    """The values of `fetches.outcome`."""

    OK = "ok"
    UNCHANGED = "unchanged"
    NOT_MODIFIED = "not_modified"
    REDIRECT = "redirect"
    WITHHELD = "withheld"
    SKIPPED = "skipped"
    FAILED = "failed"


def fault_of(exchange: Exchange) -> Refusal | None:
    """Why an exchange is a failure. An error status says more than a fault in its body."""
    return fault_of_status(exchange.status or 0) or exchange.failure


def is_transient(fault: Refusal) -> bool:
    return fault.reason in _TRANSIENT


def validator(value: str | None) -> str | None:
    """An ETag or Last-Modified, if it is safe to send back. A bad one would fail every revisit."""
    return value if value and len(value) <= 1024 and value.isprintable() else None


def fault_of_status(status: int) -> Refusal | None:
    if status < 400:
        return None
    reason = _BY_STATUS.get(status, Reason.SERVER_ERROR if status >= 500 else Reason.CLIENT_ERROR)
    return Refusal(reason, f"the server answered {status}")


def visited(entry: Entry, state: State, now: datetime, bounds: Bounds) -> Entry:
    """The next visit is provisional: for a page with content, the revisit stage sets the real one.

    Until then it keeps its interval, and a URL that keeps having no content gets a longer one.
    """
    interval = bounds[0]
    if entry.state == state and entry.visited_at and entry.next_visit_at:
        last = entry.next_visit_at - entry.visited_at
        interval = last if state is State.FETCHED else max(last, 2 * (now - entry.visited_at))
    return entry._replace(
        state=state,
        visited_at=now,
        next_visit_at=now + min(max(interval, bounds[0]), bounds[1]),
        reason=None,
        detail=None,
        rules=None,
        redirects_to=None,
        failures=0,
        misses=0,
    )


def failed(
    entry: Entry, fault: Refusal, status: int | None, now: datetime, bounds: Bounds, attempts: int
) -> Entry:
    """The last good capture is left as it is, so that an error never becomes the baseline."""
    failures = entry.failures + 1
    misses = entry.misses + 1 if fault.reason is Reason.NOT_FOUND else 0
    gone = status == 410 or misses >= 2 or (entry.state == State.GONE and misses > 0)
    after = visited(entry, State.GONE if gone else State.FAILED, now, bounds)._replace(
        reason=fault.reason,
        detail=fault.detail,
        failures=failures,
        misses=misses,
        redirects_to=entry.redirects_to,
    )
    if is_transient(fault) and (attempt := failures % attempts):
        pause = min(_FIRST_RETRY * 2 ** (attempt - 1), timedelta(minutes=1))
        return after._replace(state=State.RETRY, next_visit_at=now + pause)
    return after


def rejected(entry: Entry, refusal: Refusal, rules: str, now: datetime) -> Entry:
    """Skipped for as long as the user's rules stay as they are."""
    return entry._replace(
        state=State.SKIPPED,
        reason=refusal.reason,
        detail=refusal.detail,
        rules=rules,
        next_visit_at=min(now, entry.next_visit_at or now),
    )


def postponed(entry: Entry, refusal: Refusal, now: datetime, until: datetime) -> Entry:
    """Skipped because of the site, such as by robots.txt, and checked again at `until`."""
    return entry._replace(
        state=State.RETRY if refusal.reason is Reason.ROBOTS_UNREACHABLE else State.SKIPPED,
        reason=refusal.reason,
        detail=refusal.detail,
        rules=None,
        visited_at=now,
        next_visit_at=until,
    )
