"""Read the dates that pages declare or show. What is ambiguous or incomplete is no date."""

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
_YEARS = range(1000, 2200)  # Outside lie placeholders such as 0001-01-01 and 9999-12-31.


def parse_date(text: str) -> datetime | None:
    """Read ISO 8601, RFC 5322, or a day as `find_days` does, as a time in UTC."""
    text = " ".join(text[:200].split())[:60]
    for reader in (datetime.fromisoformat, _with_zone):
        try:
            return in_utc(reader(text))
        except (ValueError, OverflowError):
            continue
    return next((day for _, day in find_days(text)), None)


def find_days(text: str) -> Iterator[tuple[range, datetime | None]]:
    """Where `text` has a day, such as `2024/3/9` or `9 March 2024`, and which if that is certain.

    `text` has its white space folded. `03/09/2024` is a day, but not a certain one.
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
    """Take a time with no zone as UTC, and refuse one that no document can have."""
    if moment.year not in _YEARS:
        return None
    return moment.replace(tzinfo=UTC) if moment.utcoffset() is None else moment.astimezone(UTC)


def _with_zone(text: str) -> datetime:
    """RFC 5322. Its parser also takes `3:00 PM` for the morning, so it gets nothing else."""
    if re.search(r"\d ?[ap]\.?m\b", text, re.I):
        raise ValueError(text)
    return parsedate_to_datetime(text)
