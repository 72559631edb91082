"""Find relative times, such as "about 2 hours ago" or "Yesterday 14:03", and the dates they become.

All the words of a relative time must be known, and of one language. A length of time that is
neither past nor future, as in "valid for 14 days", is not one.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cache, lru_cache
from itertools import accumulate, compress, count
from typing import NamedTuple

from nightcrawl.tasks.web.text.times.words import SECONDS, Match, Phrases, Unit, folded, words

EPOCH = date(1970, 1, 1)
_MAX_DIGITS = 4
_WORTH_KEEPING = range(500, 100_000)  # characters; a page's text is searched more than once
_CLOCK = re.compile(r"(\d\d?)[:h](\d\d)(?::\d\d)?(?!\d)(?:\s?([ap])(?:m\b|\.\s?m\.)|\s?uhr\b)?")
_NUMERIC_DATE = re.compile(
    r"(?<![\d./-])(?:(\d{4})\s?[-/.年년]\s?(\d\d?)\s?[-/.月월]\s?(\d\d?)(?:\s?[日일])?"
    r"|(\d\d?)([-/.])(\d\d?)\5(\d{4}|\d\d))(?!\d|[./-]\d)"
)
_DATE_SIGNS = frozenset("-/.年년")
_AROUND_MONTH = frozenset({".", ",", "-", "'", "st", "nd", "rd", "th", "er", "of", "de"})


class Time(NamedTuple):
    start: int
    end: int
    amount: int  # of units from now, negative in the past; for a date, days since `EPOCH`
    unit: Unit
    clock: int | None = None  # the time of day that goes with it, in minutes


def find_times(text: str, today: date | None = None) -> list[Time]:
    """In order, with their places in `text`. Dates are found only if `today` is given."""
    scanner = _recent_scanner(text) if len(text) in _WORTH_KEEPING else _Scanner(text)
    return list(scanner.times(today))


@cache
def _keys() -> tuple[frozenset[str], frozenset[str]]:
    """Tokens of which every relative time has one, and the starts of phrases with no number."""
    known = words()
    roles = known.units, known.leading_units, known.spans, known.idioms
    whole = (*known.spans.meanings, *known.idioms.meanings)
    return (
        frozenset(token for phrases in roles for token in phrases.first),
        frozenset(" ".join(phrase.split(" ")[:2]) for phrase in whole),
    )


class _Scanner:
    """Within this class, a `Time` starts and ends at an index of tokens."""

    def __init__(self, text: str) -> None:
        self._words, self._text = words(), folded(text)
        self._pieces = self._words.token.split(self._text)  # tokens, and the space around them
        self._tokens = self._pieces[1::2]
        self._offsets: list[int] = []
        self._relative = dict(self._relative_times())

    def times(self, today: date | None) -> Iterator[Time]:
        tokens, end = self._tokens, 0
        numbers = compress(count(), map(str.isdecimal, tokens)) if today else ()
        for at in sorted({*self._relative, *numbers}):
            if at < end:
                continue
            time = self._relative.get(at)
            if not time and today and len(tokens[at]) <= _MAX_DIGITS:
                time = self._date(at, today)
            if time:
                start, end = max(time.start, end), time.end
                stop = self._offset(end - 1) + len(tokens[end - 1])
                yield time._replace(start=self._offset(start), end=stop)

    def _relative_times(self) -> Iterator[tuple[int, Time]]:
        """Each relative time, with the index of its unit or its first word. They may overlap."""
        (keys, openings), tokens = _keys(), self._tokens
        numbers, leading = self._words.numbers.last, self._words.leading_units.first
        padded = ["", *tokens, ""]
        for at in compress(count(), map(keys.__contains__, tokens)):
            before, token, after = padded[at : at + 3]
            if token in openings or f"{token} {after}" in openings:
                time = self._counted(at) or self._idiom(at)
            elif (
                before.isdecimal()
                or (after.isdecimal() and token in leading)
                or (before in numbers and (len(token) > 1 or not token.isascii()))  # not "it's"
            ):
                time = self._counted(at)
            else:
                continue
            if time:
                yield at, time

    def _counted(self, at: int) -> Time | None:
        """The longest match of a unit with its number, hedges ("about") and tense words."""
        known, tokens, found = self._words, self._tokens, []
        for start, (end, (amount, unit), languages) in self._lengths(at):
            if unit == Unit.YEAR and amount >= 1000:  # "2025年前半" is the first half of 2025
                continue
            end, amount, unit = self._with_smaller_units(end, amount, unit, languages)
            for left in self._hedged(start, languages, forward=False):
                starts = {left, *(m.edge for m in known.prefixes.ending(tokens, left, languages))}
                for right in self._hedged(end, languages, forward=True):
                    ends = {m.edge for m in known.suffixes.starting(tokens, right, languages)}
                    found += [
                        Time(first, last, frame.values[0] * amount, Unit(unit))
                        for first in starts
                        for last in (right, *ends)
                        for frame in known.frames.matches(
                            f"{' '.join(tokens[first:left])}…{' '.join(tokens[right:last])}",
                            last,
                            languages,
                        )
                    ]
        # The past wins, because "logged in 3 days ago" also holds "in 3 days".
        return max(found, key=lambda one: (one.amount <= 0, one.end - one.start), default=None)

    def _lengths(self, at: int) -> Iterator[tuple[int, Match]]:
        """Where each length of time with a unit at `at` starts. Its values are count and unit."""
        known, tokens = self._words, self._tokens
        if (number := self._number(at - 1)) is not None:
            for end, (unit,), languages in known.units.starting(tokens, at):
                yield at - 1, Match(end, (number, unit), languages)
        elif at and tokens[at - 1] in known.numbers.last:
            for start, (number,), own in known.numbers.ending(tokens, at):
                for end, (unit,), languages in known.units.starting(tokens, at, own):
                    yield start, Match(end, (number, unit), languages)
        if tokens[at] in known.leading_units.first:
            for end, (unit,), languages in known.leading_units.starting(tokens, at):
                if (number := self._number(end)) is not None:
                    yield at, Match(end + 1, (number, unit), languages)
        if tokens[at] in known.spans.first:
            yield from ((at, span) for span in known.spans.starting(tokens, at))

    def _with_smaller_units(
        self, end: int, amount: int, unit: int, languages: int
    ) -> tuple[int, int, int]:
        """Read on, so that "2 weeks, 3 days" is 17 days."""
        at = self._past(self._words.joiners, end, languages)
        if (number := self._number(at)) is not None:
            for after, (smaller,), own in self._words.units.starting(
                self._tokens, at + 1, languages
            ):
                if smaller < unit:
                    amount = round(amount * SECONDS[unit] / SECONDS[smaller]) + number
                    return self._with_smaller_units(after, amount, smaller, own)
        return end, amount, unit

    def _hedged(self, edge: int, languages: int, *, forward: bool) -> set[int]:
        hedges = self._words.hedges
        found = (hedges.starting if forward else hedges.ending)(self._tokens, edge, languages)
        return {edge, *(hedge.edge for hedge in found)}

    def _idiom(self, at: int) -> Time | None:
        for end, (amount, unit), languages in self._words.idioms.starting(self._tokens, at):
            time = Time(at, end, amount, Unit(unit))
            return self._with_clock(time, languages) if unit == Unit.DAY else time
        return None

    def _date(self, at: int, today: date) -> Time | None:
        """The date, or the weekday and time of day, whose first number is at `at`."""
        if self._token(at + 1) == ":":
            return self._weekday(at, today)
        if not (time := self._numeric_date(at, today) or self._written_date(at, today)):
            return None
        time = self._with_clock(time, -1)
        if self._token(time.end) != ":":
            return time
        # A timeline's heading, "3 May 2026: Today", later loses its last word.
        for end, (amount, unit), _ in self._words.idioms.starting(self._tokens, time.end + 1):
            if unit == Unit.DAY:
                return Time(time.start, end, amount, Unit.DAY, time.clock)
        return time._replace(end=time.end + 1)

    def _numeric_date(self, at: int, today: date) -> Time | None:
        if self._token(at + 1) not in _DATE_SIGNS:
            return None
        if not (match := _NUMERIC_DATE.match(self._text, self._offset(at))):
            return None
        if match[1]:
            readings = [(int(match[1]), int(match[2]), int(match[3]))]
        else:
            year, first, second = int(match[7]), int(match[4]), int(match[6])
            year += 2000 * (year < 100)
            readings = [(year, first, second), (year, second, first)]
        day = _nearest(readings, today)
        return None if day is None else Time(at, self._after(at, match), day, Unit.DATE)

    def _written_date(self, at: int, today: date) -> Time | None:
        tokens, months = self._tokens, self._words.months
        if len(tokens[at]) > 2:
            return None
        after = at + 1 + (self._token(at + 1) in _AROUND_MONTH)
        after += self._token(after) == "of"
        before = at - (self._token(at - 1) == ".")
        if self._token(after) not in months.first and self._token(before - 1) not in months.last:
            return None
        if names := list(months.starting(tokens, after)):
            start, end = at, names[0].edge
        elif names := list(months.ending(tokens, before)):
            start, end = names[0].edge, at + 1 + (self._token(at + 1) in ("st", "nd", "rd", "th"))
        else:
            return None
        years, unit = [today.year - 1, today.year, today.year + 1], Unit.DAY_OF_YEAR
        at_year = end + (self._token(end) in _AROUND_MONTH)
        at_year += self._token(at_year) == ","
        if (year := self._number(at_year) or 0) >= 1000:
            years, unit, end = [year], Unit.DATE, at_year + 1
        day = _nearest([(y, m.values[0], int(tokens[at])) for y in years for m in names], today)
        before = start - (self._token(start - 1) == ",")
        if weekday := next(self._words.weekdays.ending(tokens, before, names[0].languages), None):
            start = weekday.edge
        return None if day is None else Time(start, end, day, unit)

    def _weekday(self, at: int, today: date) -> Time | None:
        """Take "Monday at 14:03" for the latest Monday."""
        joiner = next(self._words.joiners.ending(self._tokens, at), None)
        end = joiner.edge if joiner else at
        for start, (weekday,), languages in self._words.weekdays.ending(self._tokens, end):
            day = (today - EPOCH).days - (today.weekday() - weekday) % 7
            time = self._with_clock(Time(start, end, day, Unit.WEEKDAY), languages)
            if time.clock is not None:
                return time
        return None

    def _with_clock(self, time: Time, languages: int) -> Time:
        at = self._past(self._words.joiners, time.end, languages)
        at = self._past(self._words.joiners, at, languages)  # as in ", at"
        if self._number(at) is None or not (match := _CLOCK.match(self._text, self._offset(at))):
            return time
        hour = int(match[1]) % 12 + 12 * (match[3] == "p") if match[3] else int(match[1])
        return time._replace(end=self._after(at, match), clock=(hour * 60 + int(match[2])) % 1440)

    def _past(self, phrases: Phrases, at: int, languages: int) -> int:
        return next((match.edge for match in phrases.starting(self._tokens, at, languages)), at)

    def _after(self, at: int, match: re.Match[str]) -> int:
        """The token that follows a match which starts at the token `at`."""
        return at + len(self._words.token.findall(match[0]))

    def _token(self, at: int) -> str:
        return self._tokens[at] if 0 <= at < len(self._tokens) else ""

    def _number(self, at: int) -> int | None:
        token = self._token(at)
        return int(token) if token.isdecimal() and len(token) <= _MAX_DIGITS else None

    def _offset(self, at: int) -> int:
        self._offsets = self._offsets or list(accumulate(map(len, self._pieces)))
        return self._offsets[2 * at]


_recent_scanner = lru_cache(maxsize=2)(_Scanner)


def _nearest(readings: list[tuple[int, int, int]], today: date) -> int | None:
    """Of the years, months and days that exist, the nearest to today, in days since `EPOCH`."""
    days = []
    for reading in readings:
        with suppress(ValueError):
            days.append(date(*reading))
    return (min(days, key=lambda day: abs(day - today)) - EPOCH).days if days else None
