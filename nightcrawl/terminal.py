"""Crawled text on a terminal stays text: it can move no cursor, and set no colour or title."""

import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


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


def fields(rows: Iterable[tuple[str, object]]) -> str:
    """Labels and values in two columns. A row without a value is left out."""
    kept = [(label, plain(value)) for label, value in rows if value not in (None, "")]
    width = max((len(label) for label, _ in kept), default=0)
    return "\n".join(f"  {label:<{width}}  {value}" for label, value in kept)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], widest: int = 100) -> str:
    """Aligned columns, each cell on one line and cut to `widest`."""
    from rich.cells import cell_len, set_cell_size

    def cell(value: object) -> str:
        text = "NULL" if value is None else moment(value) if isinstance(value, datetime) else value
        text = plain(" ".join(str(text)[: 4 * widest].split()))
        return text if cell_len(text) <= widest else set_cell_size(text, widest - 1) + "…"

    rows = list(rows)
    numeric = [
        all(row[n] is None or type(row[n]) in (int, float) for row in rows)
        for n in range(len(columns))
    ]
    lines = [[cell(value) for value in row] for row in (columns, *rows)]
    widths = [max(cell_len(line[n]) for line in lines) for n in range(len(columns))]
    lines.insert(1, ["─" * width for width in widths])

    def padded(text: str, width: int, right: bool) -> str:
        gap = " " * (width - cell_len(text))
        return gap + text if right else text + gap

    return "\n".join("  ".join(map(padded, line, widths, numeric)).rstrip() for line in lines)
