"""A query's rows as a table, CSV, JSON or Parquet, a batch at a time."""

import csv
import io
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from nightcrawl.explore.output import cells, terminal
from nightcrawl.explore.output.atomic import replacing
from nightcrawl.storage.errors import InputError

Relation = duckdb.DuckDBPyRelation

_BATCH_ROWS = 256  # a row may hold a whole page
_ALIGNED_ROWS = 5000
# Excel spills a longer cell into the rows below. It counts UTF-16 units.
_EXCEL_CELL = 32_767


def write(relation: Relation, format: str, output: Path | None, *, cut: bool = True) -> int:
    """Write to `output`, or to standard output, and return the number of rows.

    With `cut`, the cells of a CSV file are cut to what Excel can hold.
    """
    if format == "parquet":
        return _parquet(relation, output)
    if output is None:
        if format == "table":
            return _table(relation, sys.stdout)
        if sys.stdout.isatty():
            return TEXT_WRITERS[format](relation, _EscapedStdout())
        if isinstance(sys.stdout, io.TextIOWrapper):  # data is UTF-8 whatever the locale
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        return TEXT_WRITERS[format](relation, sys.stdout)
    with replacing(output) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        if format == "csv":
            file.write("\ufeff")  # without it, Excel reads it in a legacy encoding
        return (_excel if format == "csv" and cut else TEXT_WRITERS[format])(relation, file)


class _EscapedStdout(io.StringIO):
    """Standard output, with control characters shown as escapes."""

    def write(self, text: str) -> int:
        return sys.stdout.write(terminal.plain(text.replace("\r\n", "\n")))


def _rows(relation: Relation) -> Iterator[tuple[Any, ...]]:
    """Only an Arrow reader streams; a relation's own iterator holds the whole result first."""
    batches = iter(relation.to_arrow_reader(_BATCH_ROWS))
    while True:
        try:
            batch = next(batches)
            columns = [column.to_pylist(maps_as_pydicts="strict") for column in batch.columns]
        except StopIteration:
            return
        except OverflowError:
            raise InputError("A time in the result is out of range. Cast it to VARCHAR.") from None
        except (OSError, pa.ArrowException) as error:  # how Arrow passes on a query's failure
            raise duckdb.Error(str(error)) from error
        for number, field in enumerate(batch.schema):
            if pa.types.is_interval(field.type):
                columns[number] = [value and cells.as_timedelta(value) for value in columns[number]]
        yield from zip(*columns, strict=True)


def _table(relation: Relation, file: TextIO) -> int:
    """Rows are aligned in blocks. A lone column is not cut, so `SELECT text` can be read."""
    columns, rows, count = relation.columns, _rows(relation), 0
    width = shutil.get_terminal_size().columns if file.isatty() else None
    while (block := list(islice(rows, _ALIGNED_ROWS))) or not count:
        if len(columns) == 1 and any(isinstance(v, str) and "\n" in v for (v,) in block):
            text = "\n\n".join(terminal.plain("NULL" if v is None else v) for (v,) in block)
        else:
            text = terminal.table(columns, block, widest=2048, width=width)
        file.write(("\n" if count else "") + text + "\n")
        if not block:
            break
        count += len(block)
    return count


def _csv(relation: Relation, file: TextIO, fit: Callable[[str], str] = str) -> int:
    encoders = [cells.csv_encoder(kind) for kind in relation.types]
    writer, count = csv.writer(file), 0
    writer.writerow(map(cells.no_formula, relation.columns))
    for row in _rows(relation):
        writer.writerow(fit(encode(value)) for encode, value in zip(encoders, row, strict=True))
        count += 1
    return count


def _excel(relation: Relation, file: TextIO) -> int:
    cut = 0

    def fit(text: str) -> str:
        nonlocal cut
        if len(text) <= _EXCEL_CELL // 2:
            return text
        units = text.encode("utf-16-le")
        if len(units) <= 2 * _EXCEL_CELL:
            return text
        cut += 1
        return units[: 2 * (_EXCEL_CELL - 1)].decode("utf-16-le", "ignore") + "…"

    count = _csv(relation, file, fit)
    if cut:
        terminal.complain(
            f"Cut {terminal.counted(cut, 'cell')} to Excel's limit of {_EXCEL_CELL:,} characters. "
            "JSONL, Parquet and CSV on standard output keep them whole."
        )
    return count


def _objects(relation: Relation) -> Iterator[str]:
    names: list[str] = []
    for column in relation.columns:  # a repeated name would hide the earlier value
        name, number = column, 0
        while name in names or (number and name in relation.columns):
            number += 1
            name = f"{column}_{number}"
        names.append(name)
    return map(cells.object_encoder(names, relation.types), _rows(relation))


def _json(relation: Relation, file: TextIO) -> int:
    count = 0
    for count, line in enumerate(_objects(relation), 1):
        file.write(("[\n" if count == 1 else ",\n") + line)
    file.write("\n]\n" if count else "[]\n")
    return count


def _jsonl(relation: Relation, file: TextIO) -> int:
    count = 0
    for line in _objects(relation):
        file.write(line + "\n")
        count += 1
    return count


def _parquet(relation: Relation, output: Path | None) -> int:
    if output is None:
        if sys.stdout.isatty():
            raise InputError("Parquet is not for a terminal. Name a file with --output.")
        with tempfile.TemporaryDirectory() as folder:
            count = _parquet(relation, spool := Path(folder, "rows.parquet"))
            with spool.open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
        return count
    with replacing(output) as temporary:
        relation.to_parquet(str(temporary), compression="zstd")
        with temporary.open("rb") as file:
            return int(pq.read_metadata(file).num_rows)


TEXT_WRITERS: dict[str, Callable[[Relation, TextIO], int]] = {
    "table": _table,
    "csv": _csv,
    "json": _json,
    "jsonl": _jsonl,
}
