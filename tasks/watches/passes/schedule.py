"""Schedule rereads of item pages whose entries are unchanged, and forecast a watch's updates."""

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
IMMEDIATE_RETRIES = 3  # a failed read is tried again in the very next pass, this many times

_FRESHNESS = 0.98
_FIRST_BACKOFF = timedelta(minutes=5)
_WEIGHT = 0.3  # of the latest pass in a running mean


@dataclass(frozen=True, slots=True)
class Visit:
    unannounced: bool  # The page had changed in a way that the listing did not show.
    price_unlisted: bool  # The page has a price that the listing does not show.


def unpack(evidence: Iterable[bytes | None]) -> rates.Floats:
    blank = pack(rates.no_evidence(1)[0])
    packed = b"".join(one or blank for one in evidence)
    return np.frombuffer(packed, np.float16).reshape(-1, len(rates.RATES)).astype(np.float64)


def pack(evidence: rates.Floats) -> bytes:
    return evidence.astype(np.float16).tobytes()


def reschedule(
    watch: Watch, items: Mapping[str, Item], visits: Mapping[str, Visit], now: datetime
) -> dict[str, Item]:
    """Return the visited items, with change rates from their own history and the others'."""
    if not visits:
        return {}
    visited = [items[item_id] for item_id in visits]
    days = np.array([(now - (item.read_at or now)) / DAY for item in visited])
    unannounced = np.array([visit.unannounced for visit in visits.values()])
    evidence = rates.observe(unpack(item.evidence for item in visited), days, unannounced)
    others = unpack(item.evidence for item in items.values() if item.item_id not in visits)
    own = rates.about_host(evidence)
    siblings = rates.about_host(others).sum(axis=0) + own.sum(axis=0) - own
    rate = rates.estimate(rates.posterior_of(evidence, siblings))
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
    if visit.price_unlisted:  # Only the page shows a new price, so lengthen the wait slowly.
        wait = min(wait, (now - item.first_seen_at) / 4)
    elif item.read_at is None:  # Spread the first rereads, or all would be due in one pass.
        wait *= 0.25 + 0.75 * xxh32_intdigest(item.item_id.encode()) / 2**32
    return max(wait, watch.min_revisit or timedelta(0))


def after_failure(watch: Watch, item: Item, now: datetime, *, tried: bool) -> Item:
    failures = item.failures + 1 if tried else 1
    wait = min(_FIRST_BACKOFF * 2 ** min(failures - 1, 16), watch.max_revisit)
    return replace(item, failures=failures, next_read_at=now + wait)


def due(watch: Watch, items: Iterable[Item], now: datetime) -> list[Item]:
    """The items due for a reread, most overdue first. A lowered `max_revisit` applies at once."""

    def due_at(item: Item) -> datetime:
        planned = item.next_read_at or now
        if item.failures or not item.read_at:
            return planned
        return min(planned, item.read_at + watch.max_revisit)

    return sorted((item for item in items if due_at(item) <= now), key=due_at)[: watch.max_rechecks]


def forecast(
    before: Mapping[str, Any], now: datetime, events: int, seconds: float
) -> dict[str, Any]:
    """Return new predictions for a watch's row, modelling its updates as a Poisson process."""
    days = np.array([(now - before["last_pass_at"]) / DAY])
    evidence = rates.observe(unpack([before["evidence"]]), days, np.array([events > 0]))
    rate = float(rates.estimate(rates.posterior_of(evidence))[0])
    seen = before["expected_events"]
    return {
        "evidence": pack(evidence[0]),
        "next_update_at": now + math.log(2) / rate * DAY,
        "expected_events": _mean(seen, events) if events else seen,
        "expected_pass_seconds": _mean(before["expected_pass_seconds"], seconds),
    }


def _mean(so_far: float | None, latest: float) -> float:
    return latest if so_far is None else so_far + _WEIGHT * (latest - so_far)
