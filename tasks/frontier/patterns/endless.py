"""Recognise crawler traps from the URL alone: repeated paths, piled-up filters, calendars."""

import re
from collections import Counter
from datetime import date

MAX_SEGMENTS = 40  # asset bundlers reach the thirties
MAX_PARAMETERS = 24
MAX_FACETS = 5
YEARS_AHEAD = 5

_FACET = re.compile(
    r"(?:filter|facet|refine|attr|f\[|f%5b|fq$)|(?:colou?r|size|brand|material|price|rating)$"
)
_CALENDAR = re.compile(r"[ck]alend|agenda|\b(?:cal|events?|schedule|booking|month|ical)\b")
# A number alone is an id. It counts as a year only beside a month, or in a parameter like `year`.
_DATE = re.compile(
    r"[/=](2\d{3})[-/](?:0[1-9]|1[0-2])(?:-\d\d)?(?![^/&?.t])"
    r"|[?&](?:year|yr|y)=(2\d{3})(?!\d)"
    r"|[?&](?:date|month|day)=(2\d{3})(?:0[1-9]|1[0-2])(?:\d\d)?(?!\d)"
)


def trap_pattern(url: str, *, today: date) -> str | None:
    """A sentence naming the pattern, or None. Doubtful URLs are left to the learner."""
    address = url.partition("://")[2].partition("/")[2]
    path, _, query = address.partition("?")
    return (
        _path_pattern(path)
        or (_query_pattern(query) if query else None)
        or _calendar_pattern(f"/{address}".lower(), today)
    )


def _path_pattern(path: str) -> str | None:
    parts = path.split("/")
    if len(parts) <= MAX_SEGMENTS and len(parts) - len(set(parts)) < 3:
        return None
    segments = [segment for segment in parts if segment]
    if len(segments) > MAX_SEGMENTS:
        return f"the path is {len(segments)} levels deep"
    if "/" * 5 in path:
        return "the path grows by empty segments"
    # Dates, tiles and hashed folders repeat short names: /01/01/01/, /a/a/a/.
    names = [name for name in segments if not name.isdigit()]
    if len(names) - len(set(names)) < 3:
        return None
    name, times = Counter(names).most_common(1)[0]
    if times >= (4 if len(name) > 2 else 6):
        return f"the path repeats {name[:60]!r} {times} times"
    for size in range(2, len(names) // 3 + 1):
        for start in range(len(names) - 3 * size + 1):
            run = names[start : start + size]
            if names[start : start + 3 * size] == run * 3:
                return f"the path repeats {'/'.join(run)[:60]!r} 3 times"
    return None


def _query_pattern(query: str) -> str | None:
    if "amp;amp;" in query or "amp%3Bamp%3B" in query or "%25252525" in query:
        return "the query is escaped again at every step"
    if query.count("&") < 2:
        return None
    pairs = [pair for pair in query.lower().split("&") if pair.partition("=")[2]]
    if len(pairs) > MAX_PARAMETERS:
        return f"the query has {len(pairs)} parameters"
    for pair, times in Counter(pairs).most_common(1):
        if times >= 3:
            return f"the query repeats {pair[:60]!r} {times} times"
    facets = sum(1 for pair in pairs if _FACET.match(pair.partition("=")[0]))
    return f"the query combines {facets} filters" if facets > MAX_FACETS else None


def _calendar_pattern(address: str, today: date) -> str | None:
    found = _DATE.search(address)
    if found is None or not _CALENDAR.search(address):
        return None
    year = int("".join(found.groups("")))
    # From 2400 on, it may be a current year in the Buddhist era. Traps are cut before that.
    if today.year + YEARS_AHEAD < year < 2400:
        return f"a calendar page for {year}, more than {YEARS_AHEAD} years ahead"
    return None
