"""Format values for a terminal. Control characters in crawled text are always escaped."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_NARROWEST = 12


def plain(text: object) -> str:
    """Show control characters, and those that reorder a line, as escapes."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def complain(message: str) -> None:
    print(f"nightcrawl: {plain(message)}", file=sys.stderr)


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if abs(count) < 1000:
            return f"{count:.{0 if unit == 'B' else 1}f} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.{1 if seconds < 10 else 0}f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def moment(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S} UTC" if time else "never"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def list_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def fields(rows: Iterable[tuple[str, object]]) -> str:
    """Labels and values in two columns. A row without a value is left out."""
    kept = [(label, plain(value)) for label, value in rows if value not in (None, "")]
    width = max((len(label) for label, _ in kept), default=0)
    return "\n".join(f"  {label:<{width}}  {value}" for label, value in kept)


def relative(time: datetime, now: datetime) -> str:
    """Such as "in 3 days" or "5 min ago"."""
    seconds = (time - now).total_seconds()
    gap = abs(seconds)
    if gap < 90:
        span = f"{gap:.0f} s"
    elif gap < 90 * 60:
        span = f"{gap / 60:.0f} min"
    else:
        span = f"{gap / 3600:.0f} h" if gap < 36 * 3600 else f"{gap / 86400:,.0f} days"
    return f"in {span}" if seconds > 0 else f"{span} ago"


def _as_text(value: object) -> str:
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).lower()
        case datetime():
            zone = f" {value.tzname()}" if value.tzinfo else ""
            return f"{value:%Y-%m-%d %H:%M:%S}{zone}"
        case list() | tuple():
            return f"[{', '.join(map(_as_text, value))}]"
        case dict():
            return (
                "{" + ", ".join(f"{name}: {_as_text(item)}" for name, item in value.items()) + "}"
            )
    return str(value)


def table(
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    widest: int = 100,
    width: int | None = None,
) -> str:
    """Aligned columns, each cell on one line and cut to `widest`, or to fit a `width` in all."""
    from rich.cells import cell_len, set_cell_size

    def cell(value: object) -> str:
        return plain(" ".join(_as_text(value)[: 4 * widest].split()))

    rows = list(rows)
    numeric = [
        all(row[n] is None or type(row[n]) in (int, float, Decimal) for row in rows)
        for n in range(len(columns))
    ]
    lines = [[cell(value) for value in row] for row in (columns, *rows)]
    whole = [max(cell_len(line[n]) for line in lines) for n in range(len(columns))]

    def widths_at(limit: int) -> list[int]:
        return [w if number else min(w, limit) for w, number in zip(whole, numeric, strict=True)]

    limit = widest
    while width and limit > _NARROWEST and sum(widths_at(limit)) + 2 * len(whole) - 2 > width:
        limit -= 1
    widths = widths_at(limit)
    lines.insert(1, ["─" * cells for cells in widths])

    def fitted(text: str, cells: int, right: bool) -> str:
        gap = cells - cell_len(text)
        if gap < 0:
            return set_cell_size(text, cells - 1) + "…"
        return " " * gap + text if right else text + " " * gap

    return "\n".join("  ".join(map(fitted, line, widths, numeric)).rstrip() for line in lines)
