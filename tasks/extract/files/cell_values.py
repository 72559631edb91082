"""A number as a workbook or a chart stores it: with a format's id or code, and dates in days."""

import re
from datetime import datetime, timedelta
from functools import lru_cache

from nightcrawl.tasks.extract.files.number_formats import DAY_ZERO, sections_of, shown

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


def shown_number(stored: str, code: str, *, from_1904: bool = False) -> str:
    """A number as a file stores it. With the format of a date or a time, it counts days."""
    try:
        number = float(stored)
    except ValueError:
        return stored  # such as #N/A
    if not (fields := _time_fields(code)):
        return shown(number, code)
    try:
        days = timedelta(milliseconds=round(number * 86_400_000))
        if 0 <= number < 1 or any(field.startswith("[") for field in fields):
            return shown(days, code)
        # Excel counts 29 February 1900, a day that never was.
        start = _DAY_ZERO_1904 if from_1904 else DAY_ZERO + timedelta(days=0 < number < 60)
        return shown(start + days, code)
    except (OverflowError, ValueError):
        return shown(number, "General")


@lru_cache(maxsize=512)
def _time_fields(code: str) -> tuple[str, ...]:
    return tuple(filter(_TIME_FIELD.match, sections_of(code)[0]))
