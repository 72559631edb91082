"""The key range of each row group in a file, so that a look-up can skip the other row groups."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import pyarrow as pa
import pyarrow.parquet as pq

from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.errors import damaged
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.tables.catalogue import TABLES

FIRST, LAST = "", "\U0010ffff"  # every key lies between these
_MANY_KEYS = 500_000
_TAIL = 2**16  # bytes, which hold most footers


class RowGroup(NamedTuple):
    """A row group, with its lowest and its highest key."""

    rows: range
    low: str
    high: str


class KeyRanges:
    """A set of key ranges. Each includes both of its ends."""

    def __init__(self, spans: Iterable[tuple[str, str]]) -> None:
        self._lows: list[str] = []
        self._highs: list[str] = []
        for low, high in sorted(spans):
            if self._highs and low <= self._highs[-1]:
                self._highs[-1] = max(high, self._highs[-1])
            else:
                self._lows.append(low)
                self._highs.append(high)

    @classmethod
    def of_keys(cls, *columns: pa.Array | pa.ChunkedArray) -> "KeyRanges":
        """Very many keys would take much memory, and lie in most row groups anyway."""
        if sum(map(len, columns)) > _MANY_KEYS:
            return EVERY_KEY
        ranges, keys = cls(()), {key for keys in columns for key in keys.drop_null().to_pylist()}
        ranges._lows = ranges._highs = sorted(keys)
        return ranges

    @classmethod
    def of_hosts(cls, hosts: Iterable[str]) -> Self:
        """The ranges that hold all URLs of these hosts, whatever the scheme and the port."""
        starts = (f"{s}://{host}{end}" for host in hosts for s in ("http", "https") for end in "/:")
        return cls((start, start + LAST) for start in starts)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return zip(self._lows, self._highs, strict=True)

    def __or__(self, other: Self) -> Self:
        return type(self)([*self, *other])

    def overlaps(self, group: RowGroup) -> bool:
        place = bisect_left(self._highs, group.low)
        return place < len(self._lows) and self._lows[place] <= group.high

    def may_be_in(self, part: Part) -> bool:
        """Judged by the manifest alone, without opening the file."""
        place = bisect_left(self._highs, low := part.low or FIRST)
        return place < len(self._lows) and part.may_hold(max(low, self._lows[place]))


EVERY_KEY = KeyRanges([(FIRST, LAST)])


def read_row_groups(files: Files, part: Part) -> list[RowGroup]:
    """Parquet stores no statistics for very long keys. Such a row group may hold any key."""
    try:
        tail = files.read(part.path, max(0, part.size - _TAIL))
        if (length := int.from_bytes(tail[-8:-4], "little") + 8) > len(tail):
            tail = files.read(part.path, max(0, part.size - length))
        footer = pq.read_metadata(pa.BufferReader(tail))
        paths = [footer.schema.column(n).path for n in range(footer.num_columns)]
        column, groups, start = paths.index(TABLES[part.table].lookup_column), [], 0
    except (OSError, ValueError) as error:
        raise damaged(part.path) from error
    for meta in map(footer.row_group, range(footer.num_row_groups)):
        known = (bounds := meta.column(column).statistics) and bounds.has_min_max
        rows, start = range(start, start + meta.num_rows), start + meta.num_rows
        low, high = (bounds.min, bounds.max) if known else (FIRST, LAST)
        groups.append(RowGroup(rows, low, high))
    return groups
