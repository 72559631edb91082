"""The handler for CSV and TSV. Cells are kept as they are written: none is read as a number."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from io import StringIO
from itertools import islice

from nightcrawl.tasks.extract.content import Capture, Content, unreadable
from nightcrawl.tasks.extract.files.grid import MAX_CELLS, join, write_grid
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.content_type import is_mostly_text
from nightcrawl.tasks.web.urls.extensions import file_name

_DELIMITERS = "\t;,|"  # In a tie the first wins: with semicolons, commas are decimal marks.
_DECLARED = re.compile(r'"?sep=(.)"?[,;]*\r?\n')  # as Excel reads it
_SAMPLE_ROWS = 200


def read_csv(capture: Capture) -> Content:
    source, _ = decode(capture.body, capture.content_type, html=False)
    source = source.rstrip("\x1a\0")
    if source and not is_mostly_text(source[:1024].encode(errors="replace")):
        return unreadable("binary data")
    if declared := _DECLARED.match(source):
        delimiter, source = declared[1], source[declared.end() :]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _regularity(source[:100_000], each))
    if source.count(delimiter) + source.count("\n") > MAX_CELLS:
        return unreadable(f"the file has more than {MAX_CELLS:,} cells")
    try:
        rows = list(_rows(source, delimiter))
    except csv.Error as error:
        return unreadable(f"a quotation mark is never closed, or a cell is too long ({error})")
    text, written = join(write_grid(rows))
    return Content(text, title=file_name(capture.url), markdown=written)


def _rows(source: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(StringIO(source, newline=""), delimiter=delimiter, skipinitialspace=True)


def _regularity(sample: str, delimiter: str) -> int:
    """Score a delimiter: how many rows get the same number of cells. 0 if most get one cell."""
    widths = [len(row) for row in islice(_rows(sample, delimiter), _SAMPLE_ROWS) if row]
    counts = Counter(width for width in widths if width > 1)
    return max(counts.values()) if counts and 2 * counts.total() >= len(widths) else 0
