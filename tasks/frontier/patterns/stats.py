"""Statistics for each URL pattern of a host. learner.py explains the terms."""

from dataclasses import dataclass, field
from enum import StrEnum

_GAP = 8  # URLs postponed before the first sample; the gaps then widen
_MAX_PATTERNS = 400


class Fault(StrEnum):
    NOINDEX = "said noindex"
    COPY = "repeated the page that links to them"
    REFUSED = "were refused"
    REDIRECT = "led to pages that were known"
    FEED = "were feeds that named no new page"
    NOTHING_NEW = "said nothing new"


@dataclass(slots=True)
class PatternStats:
    pages: int = 0
    good: int = 0
    penalty: float = 0  # raised by unproductive pages, and lowered by good pages
    fault: str = Fault.NOTHING_NEW  # the latest
    parents: list[str] = field(default_factory=list)  # of a view's URLs that had a fault
    postponed: int = 0
    samples: int = 0  # URLs that were fetched although the pattern was closed
    sampled_at: float = 0

    def reward(self, amount: int) -> bool:
        """Count a good page. Returns whether the pattern has postponed URLs to check again."""
        self.penalty, self.good = max(0, self.penalty - amount), self.good + 1
        were_waiting, self.postponed = self.postponed > 0, 0
        return were_waiting

    def takes_sample(self, *, is_new: bool, stale_before: float) -> bool:
        """Whether to fetch a URL of a closed pattern anyway. Samples get rarer, but never stop."""
        self.postponed += is_new
        is_turn = is_new and self.postponed >= _GAP * (self.samples + 1) ** 2
        self.samples += is_turn
        return is_turn or self.sampled_at < stale_before


class StatsByPattern(dict[str, PatternStats]):
    """By pattern. To make room, the older ones with the fewest pages are forgotten."""

    def __missing__(self, pattern: str) -> PatternStats:
        if len(self) >= _MAX_PATTERNS:
            older = sorted(list(self)[: -_MAX_PATTERNS // 4], key=lambda name: self[name].pages)
            for name in older[: _MAX_PATTERNS // 4]:
                del self[name]
        return self.setdefault(pattern, PatternStats())
