"""Geometry for the report's charts, in a box of 100 by 100 that the page stretches to fit."""

import math
from dataclasses import dataclass
from datetime import date, datetime

from nightcrawl.explore.queries import Row

_MOST_BARS = 60
_KINDS = ("new", "changed", "gone")


@dataclass(frozen=True, slots=True)
class Line:
    top: int  # the value at the top of the box
    points: str


@dataclass(frozen=True, slots=True)
class Bar:
    day: date
    kind: str
    count: int
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True, slots=True)
class Bars:
    top: int
    first: date
    last: date
    bars: list[Bar]


def growth(days: list[Row]) -> Line | None:
    if not days:
        return None
    pages = [day["pages"] for day in days] * (2 if len(days) == 1 else 1)
    top = _round_up(max(pages))
    points = (
        f"{100 * n / (len(pages) - 1):.2f},{100 - 100 * p / top:.2f}" for n, p in enumerate(pages)
    )
    return Line(top, " ".join(points))


def activity(days: list[Row]) -> Bars | None:
    """The first day is left out: every page is new then, which would dwarf the rest."""
    if not (days := days[1:][-_MOST_BARS:]):
        return None
    top = _round_up(max(sum(day[kind] for kind in _KINDS) for day in days))
    slot = 100 / len(days)
    width = min(0.72 * slot, 14)
    bars = []
    for number, day in enumerate(days):
        x, y = slot * (number + 0.5) - width / 2, 100.0
        for kind in _KINDS:
            if height := 100 * day[kind] / top:
                y -= height
                box = (round(side, 2) for side in (x, y, width, height))
                bars.append(Bar(day["day"], kind, day[kind], *box))
    return Bars(top, days[0]["day"], days[-1]["day"], bars)


def steps(history: list[Row], now: datetime) -> str:
    """The path of a price, which holds until the next one is seen."""
    start, prices = history[0]["seen_at"], [float(point["price"]) for point in history]
    span = max((max(now, history[-1]["seen_at"]) - start).total_seconds(), 1)
    low, spread = min(prices), max(prices) - min(prices) or 1
    heights = [88 - 76 * (price - low) / spread for price in prices]
    # The last tenth of the width is kept for the present price, which may be minutes old.
    moves = (
        f"H{90 * (point['seen_at'] - start).total_seconds() / span:.1f}V{height:.1f}"
        for point, height in zip(history, heights, strict=True)
    )
    return f"M0,{heights[0]:.1f}{''.join(moves)}H100"


def _round_up(value: int) -> int:
    """A round top for an axis, whose half is whole too."""
    unit = 10 ** int(math.log10(max(value, 1)))
    tops = (unit * tenths // 10 for tenths in (10, 12, 16, 20, 30, 40, 50, 60, 80, 100))
    return int(next(top for top in tops if top >= value and top % 2 == 0))
