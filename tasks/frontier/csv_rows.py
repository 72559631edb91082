"""Read a user's CSV file so that a broken row does not affect the other rows."""

import csv
from collections.abc import Iterator, Sequence

_LINES_IN_A_ROW = 20


def read_rows(lines: Sequence[tuple[int, str]], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's first line number and its cells. `lines` come with their numbers."""
    index = 0
    while index < len(lines):
        number, first = lines[index]
        # A quoted cell may span lines, but a stray quote must not swallow the rows after it.
        window = (line + "\n" for _, line in lines[index : index + _LINES_IN_A_ROW])
        is_open = first.count('"') % 2 == 1
        reader = csv.reader(window, delimiter=delimiter, skipinitialspace=True, strict=is_open)
        try:
            cells, used = next(reader), reader.line_num
        except csv.Error:
            cells, used = first.split(delimiter), 1
        yield number, cells
        index += used
