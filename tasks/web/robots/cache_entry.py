"""What each origin's robots.txt allows, or what it means that there is none (RFC 9309 2.3)."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from functools import lru_cache

from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.robots.robots_txt import Robots
from nightcrawl.tasks.web.robots.tdmrep import Reservations
from nightcrawl.tasks.web.urls.normalize import host_of

MAX_HOPS = 5  # 2.3.1.2
_KEPT_FOR = timedelta(hours=24)  # 2.4
_OLD_RULES_KEPT_FOR = timedelta(
    days=30
)  # how long old rules hold if HTML replaces them (as 2.3.1.4)
_PARK_AFTER = 3
PARKED_FOR = timedelta(hours=12)  # so a parked site is tried again on the next night


class RobotsState(StrEnum):
    RULES = "rules"
    ABSENT = "absent"
    UNREACHABLE = "unreachable"
    PARKED = "parked"


@dataclass(frozen=True, slots=True)
class RobotsCacheEntry:
    """See `storage.tables.crawl.ROBOTS` for the fields."""

    origin: str
    host: str
    state: RobotsState
    fetched_at: datetime
    expires_at: datetime
    body: bytes = b""
    detail: str | None = None
    failures: int = 0
    reservations: bytes | None = None

    @classmethod
    def from_response(
        cls, origin: str, exchange: Exchange, now: datetime, before: "RobotsCacheEntry | None"
    ) -> "RobotsCacheEntry":
        """A redirect only gets here if it was one too many, or had no usable target."""
        host, status = host_of(origin), exchange.status or 0
        if exchange.failure is None and status < 300:
            # The last line of a file that was cut may be half a rule.
            body = exchange.body.rpartition(b"\n")[0] if exchange.truncated else exchange.body
            had_rules = before and before.body and not _is_html(before.body)
            if (
                before
                and had_rules
                and _is_html(body)
                and now < before.fetched_at + _OLD_RULES_KEPT_FOR
            ):
                return replace(before, expires_at=now + PARKED_FOR)
            return cls(origin, host, RobotsState.RULES, now, now + _KEPT_FOR, body)
        if 300 <= status < 500 and status != 429:  # 2.3.1.3: unavailable means allow
            return cls(origin, host, RobotsState.ABSENT, now, now + _KEPT_FOR)
        # 2.3.1.4: unreachable means disallow.
        detail = exchange.failure.detail if exchange.failure else f"it answered {status}"
        failures = (before.failures if before else 0) + 1
        if failures < _PARK_AFTER:
            return cls(origin, host, RobotsState.UNREACHABLE, now, now, b"", detail, failures)
        return cls(origin, host, RobotsState.PARKED, now, now + PARKED_FOR, b"", detail, failures)

    @property
    def robots(self) -> Robots:
        return _parse(self.body)

    def is_fresh(self, now: datetime, refresh_before: datetime | None) -> bool:
        """Whether the entry is still valid. `--refresh` retries a parked origin."""
        if self.state == RobotsState.PARKED and refresh_before and self.fetched_at < refresh_before:
            return False
        return now < self.expires_at

    def refusal(self, url: str, *, for_ai: bool, own: bool = False) -> Refusal | None:
        if self.state == RobotsState.PARKED:
            return Refusal(
                Reason.ROBOTS_UNREACHABLE,
                f"{self.origin}/robots.txt could not be read: {self.detail}. The site is parked "
                "until a later night; --refresh tries it now",
            )
        if own:
            return None
        if rule := self.robots.refusal(url):
            return Refusal(Reason.ROBOTS, f"{self.origin}/robots.txt says {rule}")
        if for_ai and (opt_out := self.ai_refusal(url)):
            return Refusal(Reason.AI_OPT_OUT, f"purpose is ai, and {opt_out}")
        return None

    def ai_refusal(self, url: str) -> str | None:
        if rule := self.robots.ai_refusal(url):
            return f"robots.txt opts out: {rule}"
        location = self.reservations and _reservations(self.reservations).covering(url)
        return f"tdmrep.json reserves {location}" if location else None


def _is_html(body: bytes) -> bool:
    """Whether the body is HTML, which a parked domain serves for every path."""
    return b"<" in body[:200] and b"user-agent:" not in body.lower()


_parse = lru_cache(maxsize=2048)(Robots)
_reservations = lru_cache(maxsize=256)(Reservations)
