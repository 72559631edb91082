"""The handler for XLSX: each visible sheet as a table of the values that Excel last showed."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import datetime, time
from functools import lru_cache
from io import BytesIO

from lxml import etree

from nightcrawl.tasks.extract import markdown
from nightcrawl.tasks.extract.content import Capture, Content
from nightcrawl.tasks.extract.files.grid import MAX_CELLS, Block, join, write_grid
from nightcrawl.tasks.extract.files.office import number_formats
from nightcrawl.tasks.extract.files.office.package import MissingPartError, Package, R
from nightcrawl.tasks.extract.files.office.unpack import RefusedError, read_office
from nightcrawl.tasks.web.urls.extensions import file_name

_MAX_XML = 50_000_000
_MAX_REPEATED = 200  # characters; a longer merged cell is not repeated in the cells that it covers
_S = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b]")
_RANGE = re.compile(r"([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})")

Rows = dict[int, list[str]]  # the rows that are not empty, by row number


def read_xlsx(capture: Capture) -> Content:
    def read(package: Package) -> Content:
        book = _Workbook(package)
        blocks: list[Block] = []
        for name, part in book.sheets:
            if table := write_grid(book.rows(part)):
                blocks += [(name, markdown.heading(2, markdown.escape(name))), *table]
        text, written = join(blocks)
        metadata = {"sheets": [name for name, _ in book.sheets]}
        return Content(text, title=file_name(capture.url), markdown=written, metadata=metadata)

    return read_office(capture, _MAX_XML, read)


class _Workbook:
    """Reads only what affects the text, so that errors in fonts, fills or names do no harm."""

    def __init__(self, package: Package) -> None:
        self._package, self._room = package, MAX_CELLS
        main = package.main("xl/workbook.xml")
        book, related = package.tree(main), package.relationships(main)
        if book.tag != f"{_S}workbook":
            raise MissingPartError(main)
        self.sheets = [
            (" ".join(_unescaped(sheet.get("name", "")).split()), part.target)
            for sheet in book.iter(f"{_S}sheet")
            if sheet.get("state", "visible") == "visible"
            and (part := related.get(sheet.get(f"{R}id")))
            and part.kind == "worksheet"
        ]
        systems = (each.get("date1904") for each in book.iter(f"{_S}workbookPr"))
        self._from_1904 = next(systems, None) in ("1", "true")
        strings = _stream(package.read(package.related(main, "sharedStrings")), "si")
        self._strings = [_string(each) for each in strings]
        styles = package.tree(package.related(main, "styles"))
        codes = {str(number): code for number, code in number_formats.BUILT_IN.items()}
        for each in styles.iterfind(f"{_S}numFmts/{_S}numFmt"):
            codes[each.get("numFmtId")] = each.get("formatCode")
        used = (each.get("numFmtId") for each in styles.iterfind(f"{_S}cellXfs/{_S}xf"))
        self._codes = {str(style): codes.get(number) for style, number in enumerate(used)}

    def rows(self, part: str) -> list[list[str]]:
        if not (sheet := self._package.read(part)):
            raise MissingPartError(part)
        self._check(sheet.count(b"</c>"))  # Fail early, before any cell is parsed.
        rows: Rows = {}
        merged, number = [], 0
        for element in _stream(sheet, "row", "mergeCell"):
            if element.tag == f"{_S}mergeCell":
                merged.append(element.get("ref", ""))
                continue
            number = int(given) if (given := element.get("r", "")).isdecimal() else number + 1
            if row := self._row(element, rows.get(number, [])):
                rows[number] = row
            else:
                self._spend(1)
        self._fill(rows, merged)
        return [rows[number] for number in sorted(rows)]

    def _row(self, element: etree._Element, row: list[str]) -> list[str]:
        column = -1
        for cell in element:
            letters = cell.get("r", "").rstrip("0123456789")
            column = _column(letters[:3]) if letters else column + 1
            if len(cell) and (value := self._value(cell)).strip():
                if column >= len(row):
                    self._spend(column + 1 - len(row))
                    row += [""] * (column + 1 - len(row))
                row[column] = value
        return row

    def _value(self, cell: etree._Element) -> str:
        stored = ""
        for child in cell:
            if child.tag == f"{_S}is":
                return _string(child)
            if child.tag == f"{_S}v":
                stored = child.text or ""
        code = self._codes.get(cell.get("s", "0")) or "General"
        match cell.get("t", "n") if stored else None:
            case "n":
                return number_formats.format_stored(stored, code, from_1904=self._from_1904)
            case "s":
                if not stored.strip().isdecimal() or int(stored) >= len(self._strings):
                    raise MissingPartError("sharedStrings")
                return self._strings[int(stored)]
            case "b":
                return number_formats.format_value(stored in ("1", "true"), code)
            case "d":
                return _iso_date(stored, code)
        return _unescaped(stored)

    def _fill(self, rows: Rows, merged: list[str]) -> None:
        """Repeat a merged cell's value in the cells it covers, so that each row can be read alone.

        No row or column is added just for repeats, and a title above the table is not repeated.
        """
        if not merged:
            return
        numbers = sorted(rows)
        columns = sorted({at for row in rows.values() for at, cell in enumerate(row) if cell})
        for area in filter(None, map(_RANGE.fullmatch, merged)):
            top, left, right = int(area[2]), _column(area[1]), _column(area[3])
            if not (value := "".join(rows.get(top, [])[left : left + 1])):
                continue
            down = numbers[bisect_left(numbers, top) : bisect_right(numbers, int(area[4]))]
            across = columns[bisect_left(columns, left) : bisect_right(columns, right)]
            if left == columns[0] and len(rows[top]) == left + 1:
                across = across[:1]
            repeat = value if len(value) <= _MAX_REPEATED else "〃"
            for row in map(rows.__getitem__, down if across else ()):
                self._spend(max(len(across), across[-1] + 1 - len(row)))
                row += [""] * (across[-1] + 1 - len(row))
                for column in across:
                    row[column] = row[column] or repeat

    def _spend(self, cells: int) -> None:
        self._check(cells)
        self._room -= cells

    def _check(self, cells: int) -> None:
        if cells > self._room:
            raise RefusedError(f"the file has more than {MAX_CELLS:,} cells")


def _stream(part: bytes, *tags: str) -> Iterator[etree._Element]:
    """The elements with these tags, each emptied after use to bound the memory."""
    if part:
        wanted = [_S + tag for tag in tags]
        for _, element in etree.iterparse(BytesIO(part), tag=wanted, resolve_entities=False):
            yield element
            element.clear()


def _string(holder: etree._Element) -> str:
    """Join a cell's runs of text, without Japanese phonetic guides."""
    texts = (t.text or "" for t in holder.iter(f"{_S}t") if t.getparent().tag != f"{_S}rPh")
    return _unescaped("".join(texts))


def _unescaped(text: str) -> str:
    """A character that XML cannot hold is written as `_x000D_` (ECMA-376 part 1, 22.9.2.19)."""
    if "_x" not in text:
        return text
    return _CONTROL.sub("", _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text))


def _iso_date(stored: str, code: str) -> str:
    try:
        moment = (time if stored[2:3] == ":" else datetime).fromisoformat(stored)
        return number_formats.format_value(moment.replace(tzinfo=None), code)
    except (ValueError, OverflowError):
        return stored


@lru_cache(maxsize=16384)
def _column(letters: str) -> int:
    """Convert column letters to an index: A is 0, and AA is 26."""
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) % 32
    return max(number - 1, 0)
