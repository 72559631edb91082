"""Whether a relative time changed only because time passed: "2 hours ago" to "yesterday"."""

from typing import NamedTuple

from nightcrawl.tasks.web.text.times.words import SECONDS, Unit

_HOUR, _DAY = SECONDS[Unit.HOUR], SECONDS[Unit.DAY]
_CACHED = 7 * _DAY  # the earlier capture may have come from a cache, and be this much out of date
_ZONES = 14 * _HOUR  # the most that local time differs from UTC


class CapturedTime(NamedTuple):
    """A `Time`, and when its page was captured, in seconds since 1970."""

    amount: int
    unit: Unit
    clock: int | None
    captured: int


def has_aged(before: CapturedTime, after: CapturedTime) -> bool:
    """Whether both can be the same moment, with `after` in the words of a later day or hour."""
    if before.clock != after.clock and None not in (before.clock, after.clock):
        return False
    if before.unit > Unit.YEAR:  # "Monday 14:03" becomes "3 May", and then "3 May 2026"
        return after.unit > before.unit and after.amount == before.amount
    if (before.amount, before.unit) == (after.amount, after.unit):  # "about a year", "over a year"
        return before.amount < 0 and before.clock == after.clock
    if after.unit <= Unit.YEAR and _moves_forward(before, after):
        return False
    if after.unit == before.unit and after.amount > 0:
        # Both are rounded alike, so "in 5 days" cannot become "in 3 days" within a day.
        return abs(nominal(after) - nominal(before)) <= 1.1 * SECONDS[after.unit]
    if after.unit > Unit.YEAR and before.amount <= 0 and nominal(after) > before.captured + _ZONES:
        return False  # that day had not begun anywhere
    (earliest, latest), (since, until) = _range(before), _range(after)
    return earliest - (_CACHED if before.amount <= 0 else 0) < until and since < latest


def nominal(time: CapturedTime) -> int:
    """The moment that it means if it is not rounded. For a date, its midnight in UTC."""
    if time.unit > Unit.YEAR:
        return time.amount * _DAY
    return time.captured + time.amount * SECONDS[time.unit]


def _moves_forward(before: CapturedTime, after: CapturedTime) -> bool:
    """Whether the time moved later. "30 hours ago" to "yesterday" only seems to."""
    if after.amount <= 0 and after.unit > before.unit:
        return False
    return after.amount * SECONDS[after.unit] > before.amount * SECONDS[before.unit]


def _range(time: CapturedTime) -> tuple[float, float]:
    """The earliest and latest moment that it can mean. Sites round down, or to the nearest."""
    middle = nominal(time)
    if time.unit > Unit.YEAR:
        return middle - _ZONES, middle + _DAY + _ZONES
    unit = SECONDS[time.unit]
    before, after = unit / 2 if time.amount > 0 else unit, unit / 2 if time.amount < 0 else unit
    return middle - before, middle + after
