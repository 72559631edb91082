"""The user's own table of visits to URLs."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from nightcrawl.storage.errors import InputError
from nightcrawl.tasks.frontier.csv_rows import read_rows
from nightcrawl.tasks.web.text_files import read_text
from nightcrawl.tasks.web.urls.normalize import identity, resolve

# A number whose thousands are set apart: 12,000, 12.000, 12 000, 12'000 or 1,20,000.
_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[.,'’\s])(?:\d{2,3}(?P=mark))*\d{3}")
_FRACTION = re.compile(r"([.,])\d*$")


def read_traffic(path: Path) -> Counter[str]:
    """Visits by key, from a CSV, TSV or Parquet file with the columns url and visits."""
    visits: Counter[str] = Counter()
    try:
        delimiter, rows = _rows(path)
        decimal = _decimal_marks((count for *_, count in rows), delimiter)
        for line, address, count in rows:
            if not (url := resolve(str(address).strip())):
                raise InputError(f"{path}, row {line}: {address!r} is not a whole http(s) URL")
            visits[identity(url)] += _count(count, decimal, f"{path}, row {line}")
    except (OSError, pa.ArrowInvalid) as error:
        raise InputError(f"The traffic table {path} cannot be read: {error}") from error
    return visits


def _rows(path: Path) -> tuple[str, list[tuple[int, object, object]]]:
    """The file's delimiter, and each row's number, URL and visits."""
    data = path.expanduser().read_bytes()
    readings: dict[str, Iterator[tuple[int, Sequence[object]]]]
    if data.startswith(b"PAR1"):
        table = pq.read_table(pa.BufferReader(data))
        records = (list(row.values()) for row in table.to_pylist())
        readings = {"": enumerate([table.column_names, *records], 1)}
    else:
        text = read_text(data, f"The traffic table {path}", "save it as CSV or Parquet")
        lines = list(enumerate(text.split("\n"), 1))
        readings = {delimiter: read_rows(lines, delimiter) for delimiter in ",\t;"}
    for delimiter, rows in readings.items():
        for _, header in rows:
            names = [str(name).strip().lower() for name in header]
            if {"url", "visits"} <= set(names):
                named = ((line, dict(zip(names, row, strict=False))) for line, row in rows)
                return delimiter, [
                    (line, cells["url"], cells.get("visits"))
                    for line, cells in named
                    if str(cells.get("url") or "").strip()
                ]
    raise InputError(f"The traffic table {path} needs a header with the columns url and visits.")


def _decimal_marks(values: Iterable[object], delimiter: str) -> set[str]:
    """12.000 is twelve thousand, unless the file shows its point to be a decimal one.

    The point is decimal if a value such as 1234.000 has it, or if every value of a CSV file does.
    """
    texts = [value.strip() for value in values if isinstance(value, str)]
    marks = {end[1] for t in texts if (end := _FRACTION.search(t)) and not _GROUPED.fullmatch(t)}
    if delimiter == "," and all(text.count(".") == 1 for text in texts):
        marks.add(".")
    return marks


def _count(value: object, decimal: set[str], where: str) -> int:
    text = str(value or 0).strip()
    if isinstance(value, str):
        end = _FRACTION.search(text)
        whole, rest = (text[: end.start()], end[0]) if end and end[1] in decimal else (text, "")
        if grouped := _GROUPED.fullmatch(whole):
            whole = whole.replace(grouped["mark"], "")
        text = whole + rest.replace(",", ".")
    try:
        count = float(text or 0)
    except ValueError:
        count = -1
    if not math.isfinite(count) or count < 0 or count != int(count):
        raise InputError(f"{where}: write visits as a whole number, not {value!r}")
    return int(count)
