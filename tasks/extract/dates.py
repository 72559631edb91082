"""Read the dates that pages declare. What is ambiguous or incomplete is no date."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_YEAR_FIRST = re.compile(r"(\d{4})\s?[-/.年년]\s?(\d\d?)\s?[-/.月월]\s?(\d\d?)")
_IN_WORDS = re.compile(r"([A-Za-z]{3})[a-z]*\.? (\d\d?),? (\d{4})")
_YEARS = range(1000, 2200)  # Outside lie placeholders such as 0001-01-01 and 9999-12-31.


def parse_date(text: str) -> datetime | None:
    """Read ISO 8601, RFC 5322, `2024/3/9` or `March 9, 2024`, as a time in UTC."""
    text = text.strip()[:60]
    for reader in (datetime.fromisoformat, parsedate_to_datetime, _day):
        try:
            return in_utc(reader(text))
        except (ValueError, OverflowError):
            continue
    return None


def in_utc(moment: datetime) -> datetime | None:
    """Take a time with no zone as UTC, and refuse one that no document can have."""
    if moment.year not in _YEARS:
        return None
    return moment.replace(tzinfo=UTC) if moment.utcoffset() is None else moment.astimezone(UTC)


def _day(text: str) -> datetime:
    if match := _YEAR_FIRST.match(text):
        return datetime(int(match[1]), int(match[2]), int(match[3]), tzinfo=UTC)
    if match := _IN_WORDS.search(text):
        return parsedate_to_datetime(f"{match[2]} {match[1]} {match[3]} 00:00 +0000")
    raise ValueError(text)
