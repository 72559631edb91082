"""When an item's page is read again though its entry is the same, and when updates are due."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from xxhash import xxh32_intdigest

from nightcrawl.tasks.revisit import rates
from nightcrawl.tasks.revisit.intervals import days_for_freshness
from nightcrawl.tasks.watches.passes.item import Item
from nightcrawl.tasks.watches.settings import Watch

DAY = timedelta(days=1)
PROMPT_RETRIES = 3  # a failed read is tried again in the very next pass, this many times

_FRESHNESS = 0.98
_FIRST_BACKOFF = timedelta(minutes=5)
_WEIGHT = 0.3  # of the latest pass in a running mean


@dataclass(frozen=True, slots=True)
class Visit:
    surprised: bool  # the page had changed in a way that the listing did not announce
    blind: bool  # it has a price, and the listing does not show it


def unpack(evidence: Iterable[bytes | None]) -> rates.Floats:
    blank = pack(rates.no_evidence(1)[0])
    packed = b"".join(one or blank for one in evidence)
    return np.frombuffer(packed, np.float16).reshape(-1, len(rates.RATES)).astype(np.float64)


def pack(evidence: rates.Floats) -> bytes:
    return evidence.astype(np.float16).tobytes()


def reschedule(
    watch: Watch, items: Mapping[str, Item], visits: Mapping[str, Visit], now: datetime
) -> dict[str, Item]:
    """The visited items, with what each has learned from itself and from the rest."""
    if not visits:
        return {}
    visited = [items[item_id] for item_id in visits]
    days = np.array([(now - (item.read_at or now)) / DAY for item in visited])
    surprised = np.array([visit.surprised for visit in visits.values()])
    evidence = rates.observe(unpack(item.evidence for item in visited), days, surprised)
    others = unpack(item.evidence for item in items.values() if item.item_id not in visits)
    own = rates.about_host(evidence)
    siblings = rates.about_host(others).sum(axis=0) + own.sum(axis=0) - own
    rate = rates.estimate(rates.believe(evidence, siblings))
    waits = np.minimum(days_for_freshness(rate, _FRESHNESS), watch.max_revisit / DAY)
    return {
        item.item_id: replace(
            item,
            evidence=pack(evidence[n]),
            change_rate=float(rate[n]),
            read_at=now,
            next_read_at=now + _wait(watch, item, visits[item.item_id], waits[n] * DAY, now),
        )
        for n, item in enumerate(visited)
    }


def _wait(watch: Watch, item: Item, visit: Visit, wait: timedelta, now: datetime) -> timedelta:
    if visit.blind:  # nothing would announce a new price, so trust has to be earned
        wait = min(wait, (now - item.first_seen_at) / 4)
    elif item.read_at is None:  # or a whole baseline would fall due in one pass
        wait *= 0.25 + 0.75 * xxh32_intdigest(item.item_id.encode()) / 2**32
    return max(wait, watch.min_revisit or timedelta(0))


def after_failure(watch: Watch, item: Item, now: datetime, *, tried: bool) -> Item:
    failures = item.failures + 1 if tried else 1
    wait = min(_FIRST_BACKOFF * 2 ** min(failures - 1, 16), watch.max_revisit)
    return replace(item, failures=failures, next_read_at=now + wait)


def due(watch: Watch, items: Iterable[Item], now: datetime) -> list[Item]:
    """The longest overdue first. A `max_revisit` that has been lowered applies at once."""

    def due_at(item: Item) -> datetime:
        planned = item.next_read_at or now
        if item.failures or not item.read_at:
            return planned
        return min(planned, item.read_at + watch.max_revisit)

    return sorted((item for item in items if due_at(item) <= now), key=due_at)[: watch.max_rechecks]


def forecast(
    before: Mapping[str, Any], now: datetime, events: int, seconds: float
) -> dict[str, Any]:
    """New values for a watch's row, after an ordinary pass. Updates are taken to be Poisson."""
    days = np.array([(now - before["last_pass_at"]) / DAY])
    evidence = rates.observe(unpack([before["evidence"]]), days, np.array([events > 0]))
    rate = float(rates.estimate(rates.believe(evidence))[0])
    seen = before["expected_events"]
    return {
        "evidence": pack(evidence[0]),
        "next_update_at": now + math.log(2) / rate * DAY,
        "expected_events": _mean(seen, events) if events else seen,
        "expected_pass_seconds": _mean(before["expected_pass_seconds"], seconds),
    }


def _mean(so_far: float | None, latest: float) -> float:
    return latest if so_far is None else so_far + _WEIGHT * (latest - so_far)
