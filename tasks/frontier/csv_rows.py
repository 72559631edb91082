"""Read a user's CSV file so that a broken row does not affect the other rows."""

import csv
from collections.abc import Iterable, Iterator
from itertools import islice

_LINES_IN_A_ROW = 20


def read_rows(lines: Iterable[tuple[int, str]], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's first line number and its cells. `lines` come with their numbers."""
    rest, ahead = iter(lines), list[tuple[int, str]]()
    while ahead := [*ahead, *islice(rest, _LINES_IN_A_ROW - len(ahead))]:
        number, first = ahead[0]
        # A quoted cell may span lines, but a stray quote must not swallow the rows after it.
        window = (line + "\n" for _, line in ahead)
        is_open = first.count('"') % 2 == 1
        reader = csv.reader(window, delimiter=delimiter, skipinitialspace=True, strict=is_open)
        try:
            cells, used = next(reader), reader.line_num
        except csv.Error:
            cells, used = first.split(delimiter), 1
        yield number, cells
        del ahead[:used]
