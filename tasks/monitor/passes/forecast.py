"""What to expect of a watch: its next update, that update's events, and a pass's length."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np

from nightcrawl.tasks.monitor.passes.schedule import DAY, pack, unpack
from nightcrawl.tasks.revisit import rates

_WEIGHT = 0.3  # of the latest pass in a running mean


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
