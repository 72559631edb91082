"""The handler for XLSX: each visible sheet as a table of the values that Excel last showed."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from itertools import groupby
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.datetime import from_excel

from nightcrawl.tasks.extract import markdown
from nightcrawl.tasks.extract.content import Capture, Content
from nightcrawl.tasks.extract.files.grid import MAX_CELLS, Block, join, write_grid
from nightcrawl.tasks.extract.files.number_formats import shown
from nightcrawl.tasks.extract.files.office import Parts, RefusedError, pack, read_office
from nightcrawl.tasks.web.media import file_name

_MAX_XML = 50_000_000
# Built-in formats that openpyxl misspells, and that it lacks.
_ACCOUNTING = '"$"#,##0.00;"$"(#,##0.00);"$"-'
_EAST_ASIAN_DATES = {*range(27, 37), *range(50, 59)}


def read_xlsx(capture: Capture) -> Content:
    def read(parts: Parts) -> Content:
        # openpyxl warns of each feature that it could not save again.
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(pack(parts), read_only=True, data_only=True, keep_links=False)
            with closing(book):
                sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
                text, written = join(list(_blocks(sheets)))
        metadata = {"sheets": [sheet.title for sheet in sheets]}
        return Content(text, title=file_name(capture.url), markdown=written, metadata=metadata)

    return read_office(capture, _MAX_XML, read)


def _blocks(sheets: list[Any]) -> Iterator[Block]:
    for title, rows in groupby(_rows(sheets), key=lambda pair: pair[0]):
        if blocks := write_grid(row for _, row in rows):
            name = " ".join(title.split())
            yield name, markdown.heading(2, markdown.escape(name))
            yield from blocks


def _rows(sheets: list[Any]) -> Iterator[tuple[str, list[str]]]:
    room = MAX_CELLS
    for sheet in sheets:
        sheet.reset_dimensions()  # which some programs misstate
        for row in sheet.iter_rows():
            if (room := room - (len(row) or 1)) < 0:
                raise RefusedError(f"the file has more than {MAX_CELLS:,} cells")
            yield sheet.title, [_cell(cell, sheet.parent.epoch) for cell in row]


def _cell(cell: Any, epoch: datetime) -> str:
    if (value := cell.value) is None:
        return ""
    number = cell.style_array.numFmtId
    if number in _EAST_ASIAN_DATES and cell.data_type == "n" and 0 <= value < 1e6:
        return shown(from_excel(value, epoch), "General")
    return shown(value, _ACCOUNTING if number == 44 else cell.number_format)
