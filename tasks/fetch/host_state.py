"""A host's delay and backoff. The state is stored, so it holds across leases and runs."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.reasons import Reason
from nightcrawl.tasks.web.robots.cache_entry import PARKED_FOR

_LONGEST_WAIT = 30 * 86400.0
_LONGEST_BACKOFF = 60.0
_LONGEST_LATENCY_PAUSE = 30.0
_PARK_AFTER = 20  # failures in a row on a host whose robots.txt still answers
_NO_ANSWER = frozenset({Reason.DNS, Reason.CONNECTION, Reason.TLS, Reason.PROXY, Reason.TIMEOUT})


@dataclass(slots=True)
class HostState:
    """See `storage.tables.crawl.HOSTS` for the fields."""

    host: str
    domain: str
    address: str | None = None
    answered_at: datetime | None = None
    ready_at: datetime | None = None
    reason: str | None = None
    pause: float | None = None
    crawl_delay: float | None = None
    backoff: float = 0.0
    latency: float | None = None
    failures: int = 0
    borrows: list[str] | None = None
    families: bytes | None = None
    scripts: str | None = None
    canaries: str | None = None
    refused_at: datetime | None = None

    def update_pause(self, delay: float) -> None:
        """Recompute the pause. This can delay the next request, but never make it earlier."""
        # A slow host is under load, so wait longer. A delay of 0 turns this off.
        strain = min(2 * (self.latency or 0), _LONGEST_LATENCY_PAUSE) if delay else 0
        self.pause = min(max(delay, self.crawl_delay or 0, self.backoff, strain), _LONGEST_WAIT)
        if self.answered_at:
            self.wait_until(self.answered_at + timedelta(seconds=self.pause))

    def observe(self, exchange: Exchange, ended: datetime, delay: float, *, retry: bool) -> None:
        """Update the backoff and latency from a response. `retry`: this URL has failed before."""
        fault = exchange.failure.reason if exchange.failure else None
        if fault is Reason.PRIVATE_ADDRESS:
            return
        status = exchange.status or 0
        self.answered_at, self.reason = ended, None
        self.address = exchange.address or self.address
        if status in (429, 503):
            self.failures += 1
            self._back_off(max(2 * delay, 1), _LONGEST_BACKOFF)
        elif status >= 500 or fault in _NO_ANSWER:
            # One broken page that fails again says nothing more about its host.
            if not retry:
                self.failures += 1
                self._back_off(max(2 * delay, 0.5), max(8 * delay, 2))
        elif fault is not Reason.INTERRUPTED:
            self.failures = 0
            self.backoff = self.backoff / 2 if self.backoff > 0.25 else 0
        # A fast error must never shorten the pause, and a large download is no sign of strain.
        if status and not fault and (status < 400 or exchange.elapsed > (self.latency or 0)):
            sample = exchange.elapsed / max(1, len(exchange.wire_body) / 2**19)
            self.latency = sample if self.latency is None else (self.latency + sample) / 2
        self.update_pause(delay)
        if status >= 300 and (wait := retry_after(exchange)):
            self.wait_until(ended + timedelta(seconds=min(wait, _LONGEST_WAIT)))
            self.reason = Reason.RATE_LIMITED
        elif self.failures >= _PARK_AFTER:
            self.wait_until(ended + PARKED_FOR)
            self.reason = Reason.HOST_PARKED

    def _back_off(self, least: float, most: float) -> None:
        self.backoff = max(self.backoff, min(max(2 * self.backoff, least), most, _LONGEST_BACKOFF))

    def wait_until(self, time: datetime) -> None:
        self.ready_at = max(time, self.ready_at or time)


def retry_after(exchange: Exchange) -> float | None:
    """RFC 9110 10.2.3: seconds or a date. A date is read against the server's own clock."""
    value = (exchange.headers.get("retry-after") or "").strip()
    if value.isascii() and value.replace(".", "", 1).isdigit():
        return float(value)
    if not (until := _date(value)):
        return None
    since = _date(exchange.headers.get("date") or "") or datetime.now(UTC)
    return max(0.0, (until - since).total_seconds())


def _date(text: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)
