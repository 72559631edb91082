"""Parse the dates that pages declare or display. An ambiguous or incomplete date gives None."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

# English, German, French, Spanish, Portuguese, Italian, Dutch, Polish and Russian.
_MONTH_NAMES = (
    "jan january januar jänner janvier janv enero ene janeiro gennaio januari stycznia января",
    "feb february februar février févr febrero fevereiro fev febbraio februari lutego февраля",
    "mar march märz mär mars marzo março maart mrt marca марта",
    "apr april avril avr abril abr aprile kwietnia апреля",
    "may mai mayo maio maggio mei maja мая",
    "jun june juni juin junio junho giugno czerwca июня",
    "jul july juli juillet juil julio julho luglio lipca июля",
    "aug august août agosto augustus sierpnia августа",
    "sep sept september septembre septiembre setembro settembre września сентября",
    "oct october oktober okt octobre octubre outubro ottobre października октября",
    "nov november novembre noviembre novembro listopada ноября",
    "dec december dezember dez décembre déc diciembre dic dezembro dicembre grudnia декабря",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_ORDINAL = r"(?:st|nd|rd|th|er|\.)?"
_DAYS = [
    re.compile(rf"(?<!\w)(?<!\d[.-]){pattern}(?!\d|\.\d)", re.I)
    for pattern in (
        r"(?P<year>\d{4}) ?[-/.年년] ?(?P<month>\d\d?) ?[-/.月월] ?(?P<day>\d\d?)",
        rf"(?P<month>[^\W\d]{{3,12}})\.? (?P<day>\d\d?){_ORDINAL}(?: ?, ?| )(?P<year>\d{{4}})",
        rf"(?P<day>\d\d?){_ORDINAL}[ -](?:of |de )?(?P<month>[^\W\d]{{3,12}})\.?,?[ -](?:de )?"
        r"(?P<year>\d{4})",
        r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<year>\d{4})",
    )
]
_YEARS = range(1000, 2200)  # Other years are placeholders, as in 0001-01-01 and 9999-12-31.


def parse_date(text: str) -> datetime | None:
    """Parse ISO 8601, RFC 5322, or any date that `find_days` knows, as a time in UTC."""
    text = " ".join(text[:200].split())[:60]
    for reader in (datetime.fromisoformat, _with_zone):
        try:
            return in_utc(reader(text))
        except (ValueError, OverflowError):
            continue
    return next((day for _, day in find_days(text)), None)


def find_days(text: str) -> Iterator[tuple[range, datetime | None]]:
    """Yield the position and value of each date in `text`, such as `2024/3/9` or `9 March 2024`.

    The value is None for an ambiguous date such as `03/09/2024`. The caller must have collapsed the
    white space in `text`.
    """
    matches = (match for pattern in _DAYS for match in pattern.finditer(text))
    for match in sorted(matches, key=re.Match.start):
        parts = match.groupdict()
        if "mark" in parts:
            month, day = sorted((int(parts["first"]), int(parts["second"])))
            if month != day <= 12:
                yield range(*match.span()), None
                continue
        else:
            name, day = parts["month"].lower(), int(parts["day"])
            month = int(name) if name.isdecimal() else _MONTHS.get(name, 0)
        try:
            moment = datetime(int(parts["year"]), month, day, tzinfo=UTC)
        except ValueError:
            continue
        yield range(*match.span()), in_utc(moment)


def in_utc(moment: datetime) -> datetime | None:
    """Convert to UTC, which is assumed if there is no zone. None if the year is implausible."""
    if moment.year not in _YEARS:
        return None
    return moment.replace(tzinfo=UTC) if moment.utcoffset() is None else moment.astimezone(UTC)


def _with_zone(text: str) -> datetime:
    """Parse RFC 5322. Refuse times with AM or PM, since that parser reads `3:00 PM` as 03:00."""
    if re.search(r"\d ?[ap]\.?m\b", text, re.I):
        raise ValueError(text)
    return parsedate_to_datetime(text)
