"""The user's own table of visits to URLs."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from nightcrawl.storage.errors import InputError
from nightcrawl.tasks.frontier.csv_rows import read_rows
from nightcrawl.tasks.web.text_files import read_text
from nightcrawl.tasks.web.urls import identity, resolve


def read_traffic(path: Path) -> Counter[str]:
    """Visits by key, from a CSV, TSV or Parquet file with the columns url and visits."""
    visits: Counter[str] = Counter()
    try:
        for line, address, count in _rows(path):
            if not (url := resolve(str(address).strip())):
                raise InputError(f"{path}, row {line}: {address!r} is not a whole http(s) URL")
            visits[identity(url)] += _count(count, f"{path}, row {line}")
    except (OSError, pa.ArrowInvalid) as error:
        raise InputError(f"The traffic table {path} cannot be read: {error}") from error
    return visits


def _rows(path: Path) -> Iterator[tuple[int, object, object]]:
    data = path.expanduser().read_bytes()
    readings: list[Iterator[tuple[int, Sequence[object]]]]
    if data.startswith(b"PAR1"):
        table = pq.read_table(pa.BufferReader(data))
        records = (list(row.values()) for row in table.to_pylist())
        readings = [enumerate([table.column_names, *records], 1)]
    else:
        text = read_text(data, f"The traffic table {path}", "save it as CSV or Parquet")
        lines = list(enumerate(text.split("\n"), 1))
        readings = [read_rows(lines, delimiter) for delimiter in ",\t;"]
    for rows in readings:
        for _, header in rows:
            names = [str(name).strip().lower() for name in header]
            if {"url", "visits"} <= set(names):
                for line, row in rows:
                    cells = dict(zip(names, row, strict=False))
                    if str(cells.get("url") or "").strip():
                        yield line, cells["url"], cells.get("visits")
                return
    raise InputError(f"The traffic table {path} needs a header with the columns url and visits.")


def _count(value: object, where: str) -> int:
    try:
        count = float(str(value or 0).strip().replace(",", "") or 0)
    except ValueError:
        count = -1
    if not math.isfinite(count) or count < 0 or count != int(count):
        raise InputError(f"{where}: write visits as a whole number, not {value!r}")
    return int(count)
