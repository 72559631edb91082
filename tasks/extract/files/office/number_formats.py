"""Format a cell's value as a spreadsheet displays it (ECMA-376 part 1, 18.8.31).

A format that depends on the reader's locale gives ISO 8601, and an unknown format gives the plain
value. Names of months and days are English.
"""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|a/p|e[+-]0+|y+|m+|d+|h+|s+(?:\.0+)?|.', re.I | re.S
)
_BY_LOCALE = re.compile(r"mm-dd-yy$|m/d/yy h:mm$|\[\$-(?:F800|F400|x-sys)", re.I)
_CONDITION = re.compile(r"\[[<>=]")
_FRACTION = re.compile(r"([#0?]+ +)?[#0?]+/(\?{1,4}|[1-9]\d{0,3})")
_DIGITS = ("0", "#", "?")
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_EXACT = Context(prec=700, rounding=ROUND_HALF_UP)
_DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001 - a sheet's times have no zone
_DAY_ZERO_1904 = datetime(1904, 1, 1)  # noqa: DTZ001
_TIME_FIELD = re.compile(r"[ymdhs]|\[(?:h+|m+|s+)\]", re.I)
# The formats that a workbook may use without defining them (18.8.30).
BUILT_IN = {
    **dict(enumerate(("0", "0.00", "#,##0", "#,##0.00"), 1)),
    **dict.fromkeys((5, 6), '"$"#,##0;("$"#,##0)'),
    **dict.fromkeys((7, 8), '"$"#,##0.00;("$"#,##0.00)'),
    **dict(enumerate(("0%", "0.00%", "0.00E+00", "# ?/?", "# ??/??"), 9)),
    **dict(enumerate(("mm-dd-yy", "d-mmm-yy", "d-mmm", "mmm-yy"), 14)),
    **dict(enumerate(("h:mm AM/PM", "h:mm:ss AM/PM", "h:mm", "h:mm:ss"), 18)),
    # Dates and times by the reader's locale, most of them East Asian or Thai.
    **dict.fromkeys((22, *range(27, 37), *range(50, 59), *range(71, 82)), "m/d/yy h:mm"),
    **dict.fromkeys((37, 38), "#,##0;(#,##0)"),
    **dict.fromkeys((39, 40), "#,##0.00;(#,##0.00)"),
    41: "#,##0;(#,##0);-",
    42: '"$"#,##0;"$"(#,##0);"$"-',
    43: "#,##0.00;(#,##0.00);-",
    44: '"$"#,##0.00;"$"(#,##0.00);"$"-',
    **dict(enumerate(("mm:ss", "[h]:mm:ss", "mm:ss.0", "##0.0E+0"), 45)),
}

Tokens = tuple[str, ...]


def format_stored(stored: str, code: str, *, from_1904: bool = False) -> str:
    """Format a stored number. If `code` is a date or time format, the number counts days."""
    try:
        number = float(stored)
    except ValueError:
        return stored  # such as #N/A
    if not (fields := _time_fields(code)):
        return format_value(number, code)
    try:
        days = timedelta(milliseconds=round(number * 86_400_000))
        if 0 <= number < 1 or any(field.startswith("[") for field in fields):
            return format_value(days, code)
        # Excel counts 29 February 1900, which did not exist.
        start = _DAY_ZERO_1904 if from_1904 else _DAY_ZERO + timedelta(days=0 < number < 60)
        return format_value(start + days, code)
    except (OverflowError, ValueError):
        return format_value(number, "General")


@lru_cache(maxsize=512)
def _time_fields(code: str) -> tuple[str, ...]:
    return tuple(filter(_TIME_FIELD.match, _sections(code)[0]))


def format_value(value: object, code: str | None) -> str:
    sections = _sections(code or "General")
    match value:
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(Decimal(f"{value:.15g}"), sections)
        case date() | time() | timedelta():
            return _moment(value, code or "General", sections[0])
    return str(value)


@lru_cache(maxsize=512)
def _sections(code: str) -> tuple[Tokens, ...]:
    """Split a format code into its sections: for positive numbers, negative ones, zero and text."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall("General" if _CONDITION.search(code) else code[:255]):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return tuple(map(tuple, sections))


def _literal(token: str) -> str:
    if len(token) == 1:
        return token
    if token.startswith("[$"):  # a currency and a locale: [$€-407]
        return token[2:-1].partition("-")[0]
    return {'"': token[1:-1], "\\": token[1:], "_": " ", "*": "", "[": ""}.get(token[0], token)


def _plain(value: Decimal) -> str:
    return f"{value:f}" if -10 < value.adjusted() < 21 else f"{value:E}"


def _number(value: Decimal, sections: tuple[Tokens, ...]) -> str:
    if not value.is_finite():
        return str(value)
    which = 1 if value < 0 else 2 if value == 0 else 0
    tokens = sections[which if which < len(sections) else 0]
    written = _unsigned(abs(value), tokens).strip()
    # A section for negative numbers has its own sign. If it only sets a colour, add a minus.
    signed = len(sections) > 1 and any(mark in written for mark in "-−(▲△▼")
    signed |= len(sections) > 1 and any(map(str.isalpha, set(written) - set("".join(sections[0]))))
    return f"-{written}" if value < 0 and not signed and re.search("[1-9]", written) else written


def _unsigned(value: Decimal, tokens: Tokens) -> str:
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        general = ("general", "@")
        return "".join(_plain(value) if t.lower() in general else _literal(t) for t in tokens)
    if "/" in tokens:
        return _fraction(value, "".join(map(_literal, tokens)))
    point = tokens.index(".") if "." in tokens[: places[-1] + 2] else places[-1] + 1
    whole, decimals = [at for at in places if at < point], [at for at in places if at > point]
    commas = [at for at, token in enumerate(tokens) if token == ","]
    grouped = bool(whole) and any(whole[0] < at < whole[-1] for at in commas)
    thousands = sum(at > places[-1] or (bool(whole) and whole[-1] < at < point) for at in commas)
    value = value.scaleb(2 * tokens.count("%") - 3 * thousands)
    pieces = ["" if token in (*_DIGITS, ",") else _literal(token) for token in tokens]
    for at, token in enumerate(tokens):
        if token[:2].upper() in ("E+", "E-"):
            step = len(whole) or 1
            power = value.adjusted() // step * step if value else 0
            value = value.scaleb(-power)
            sign = "-" if power < 0 else token[1].strip("-")
            pieces[at] = f"{token[0]}{sign}{abs(power):0{len(token) - 2}}"
    rounded = value.quantize(Decimal(1).scaleb(-len(decimals)), context=_EXACT)
    left, _, right = f"{rounded:f}".partition(".")
    left = left.lstrip("0").zfill(sum(tokens[at] == "0" for at in whole))
    if grouped:
        pieces[whole[-1]], left = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", left), ""
    else:
        for at in reversed(whole):
            left, pieces[at] = left[:-1], left[-1:]
    pieces[min(places[0], point)] = left + pieces[min(places[0], point)]
    right = right.rstrip("0").ljust(sum(tokens[at] == "0" for at in decimals), "0")
    for at, digit in zip(decimals, right, strict=False):
        pieces[at] = digit
    return "".join(pieces)


def _fraction(value: Decimal, code: str) -> str:
    if not (match := _FRACTION.search(code)):
        return _plain(value)
    if match[2].isdecimal():
        above, below = round(value * int(match[2])), int(match[2])
    else:
        above, below = Fraction(value).limit_denominator(10 ** len(match[2]) - 1).as_integer_ratio()
    whole, above = divmod(above, below) if match[1] else (0, above)
    written = f"{whole or ''} {above}/{below}".strip() if above else str(whole)
    return code[: match.start()] + written + code[match.end() :]


def _moment(value: date | time | timedelta, code: str, tokens: Tokens) -> str:
    if isinstance(value, timedelta):
        if value < timedelta(0):
            return f"-{_moment(-value, code, tokens)}"
        moment = _DAY_ZERO + value
    elif isinstance(value, time):
        moment = datetime.combine(_DAY_ZERO, value)
    else:
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    fields = [token.lower() for token in tokens]
    if not any(field.startswith("s") and "." in field for field in fields):
        moment = (moment + timedelta(milliseconds=500)).replace(microsecond=0)
    # Eras and other calendars are written with e, g and b.
    if _BY_LOCALE.match(code) or {"general", "e", "g", "b"} & set(fields):
        iso = moment.isoformat(" ", "seconds").removeprefix("1899-12-30 ")
        return iso[:10] if code == "mm-dd-yy" else iso.removesuffix(" 00:00:00")
    return "".join(_field(moment, fields, at) or _literal(t) for at, t in enumerate(tokens)).strip()


def _field(moment: datetime, fields: list[str], at: int) -> str | None:
    field = fields[at]
    width = min(len(field), 2)
    if elapsed := re.fullmatch(r"\[(h+|m+|s+)\]", field):
        unit = timedelta(seconds={"h": 3600, "m": 60, "s": 1}[field[1]])
        return f"{(moment - _DAY_ZERO) // unit:0{len(elapsed[1])}}"
    match field[0], len(field):
        case "y", size:
            return str(moment.year)[-4 if size > 2 else -2 :]
        case "m", 1 | 2:
            return f"{moment.minute if _is_minutes(fields, at) else moment.month:0{width}}"
        case "m", size:
            return _MONTHS.split()[moment.month - 1][: {3: 3, 5: 1}.get(size)]
        case "d", 1 | 2:
            return f"{moment.day:0{width}}"
        case "d", size:
            return _DAYS.split()[moment.weekday()][: 3 if size == 3 else None]
        case "h", _:
            halved = "am/pm" in fields or "a/p" in fields
            return f"{(moment.hour % 12 or 12) if halved else moment.hour:0{width}}"
        case "s", _:
            seconds, point, places = field.partition(".")
            fraction = f"{moment.microsecond:06}"[: len(places)]
            return f"{moment.second:0{len(seconds)}}{point}{fraction}"
        case "a", 3 | 5:
            return field.upper().split("/")[moment.hour >= 12]
    return None


def _is_minutes(fields: list[str], at: int) -> bool:
    """`m` is the month, unless it follows hours or comes before seconds."""
    before, after = (
        [match[1] for field in side if (match := re.match(r"\[?([ymdhs])\1*(?:\]|\.|$)", field))]
        for side in (fields[:at], fields[at + 1 :])
    )
    return before[-1:] == ["h"] or after[:1] == ["s"]
