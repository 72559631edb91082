"""Look up rows by key without reading whole tables.

In a query, `near.<table>` is `stored.<table>` without the files and row groups that cannot hold a
key in the ranges given as `near`. For keys outside those ranges it may show outdated rows, so the
query must filter by key itself, for example with a join. `near.gate` is the view `stored.gate`
over such tables.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, groupby
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.storage import views
from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.key_ranges import EVERY_KEY, FIRST, KeyRanges, RowGroup, read_row_groups
from nightcrawl.storage.manifest import Manifest, Part
from nightcrawl.storage.sql import load, query, quoted
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.table import TEXT, Table

_NEAR = re.compile(r"\bnear\.(\w+)")
_FEW_GROUPS = 8  # a table with no more row groups is quicker to read whole
_KEYS_A_GROUP = 10  # with more, few row groups are likely to be skipped
_MANY_WRITTEN = 1_000_000  # rows
_FOOTERS_AT_ONCE, _SLICES_AT_ONCE = 16, 12


class Reader:
    """`con` shows the commit `manifest` as `stored.*`."""

    def __init__(self, con: DuckDBPyConnection, files: Files, manifest: Manifest) -> None:
        self.con, self.manifest = con, manifest
        self._files, self._is_shown = files, True
        self._footers: dict[Part, list[RowGroup]] = {}

    def query(
        self, sql: str, tables: Mapping[str, pa.Table], *, near: KeyRanges, **parameters: object
    ) -> pa.Table:
        return query(self.con, self.narrow(sql, near), tables, **parameters)

    def look_up(self, table: Table, keys: Iterable[str], columns: str = "*") -> pa.Table:
        """The rows with these keys. DuckDB keeps each file's buffers until a query ends, so wide
        rows from all over a table are read this way, a few row groups at a time."""
        starts = [FIRST] if self._is_small(table) else self.slice_starts(table)
        slices = [list(some) for _, some in groupby(sorted(keys), partial(bisect_right, starts))]
        column = table.lookup_column
        sql = f"SELECT {columns} FROM near.{table.name} SEMI JOIN wanted USING ({column})"
        found = []
        for first in range(0, max(1, len(slices)), _SLICES_AT_ONCE):
            some = pa.array(chain(*slices[first : first + _SLICES_AT_ONCE]), TEXT)
            wanted = {"wanted": pa.table({table.lookup_column: some})}
            found.append(self.query(sql, wanted, near=KeyRanges.of_keys(some)))
        return pa.concat_tables(found)

    def find(self, table: Table, key: str, columns: str = "*") -> dict[str, Any]:
        """The row with this key, or an empty one. For one key it is quicker than `look_up`."""
        sql = f"SELECT {columns} FROM near.{table.name} WHERE {table.lookup_column} = $key"
        found = self.con.execute(self.narrow(sql, KeyRanges([(key, key)])), {"key": key})
        names = [column[0] for column in found.description]
        return dict(zip(names, next(iter(found.fetchall()), ()), strict=False))

    def near(self, table: Table, keys: pa.ChunkedArray) -> KeyRanges:
        """The ranges of keys that may be millions, such as seeds."""
        is_dense = (
            self._is_small(table) or len(keys) > _KEYS_A_GROUP * self.size(table) / table.group_rows
        )
        return EVERY_KEY if is_dense else KeyRanges.of_keys(keys)

    def narrow(self, sql: str, near: KeyRanges) -> str:
        if "near.gate" in sql:
            gate = load(views.__file__, "gate").replace("stored.", "near.")
            sql = sql.replace("near.gate", f"(\n{gate})")
        sources = {name: self._source(TABLES[name], near) for name in set(_NEAR.findall(sql))}
        return _NEAR.sub(lambda found: sources[found[1]], sql)

    def written_since(self, table: Table, number: int) -> str:
        """SQL for the rows of a keyed table that were written after the commit `number`."""
        if number < 0:
            return f"stored.{table.name}"
        if not (parts := self.manifest.since(table.name, number)):
            return f"({views.no_rows(table)})"
        rows = views.current_rows(self._files, table, parts, parts)
        return f"(SELECT {quoted(table.columns)} FROM ({rows}) WHERE {views.COMMIT} > {number})"

    def keys_since(self, tables: Iterable[Table], number: int) -> pa.Table | None:
        """The keys of those rows, or None if they are so many that all may as well be read."""
        found = [pa.table({"key": pa.array([], TEXT)})]
        for table in tables:
            if parts := self.manifest.since(table.name, number):
                sql = f"SELECT key FROM {self.scan(parts)} WHERE {views.COMMIT} > $n LIMIT $most"
                found.append(query(self.con, sql, {}, n=number, most=_MANY_WRITTEN))
                if found[-1].num_rows == _MANY_WRITTEN:
                    return None
        return pa.table({"key": pa.concat_tables(found)["key"].unique()})

    def as_of(self, earlier: Manifest) -> "Reader":
        """A reader whose `near.*` show an earlier commit. Its files must still be there."""
        reader = Reader(self.con, self._files, earlier)
        reader._footers, reader._is_shown = dict(self._footers), False
        return reader

    def share_near(self, table: Table, near: KeyRanges) -> float:
        """The share of the table's rows that `near.<table>` reads."""
        read = sum(len(rows) for some in self._wanted(table, near).values() for rows in some)
        return read / max(1, self.size(table))

    def size(self, table: Table) -> int:
        """The number of rows in the table's files, including rows that have been replaced."""
        return sum(part.rows for part in self.manifest.of(table.name))

    def row_groups_of(
        self, table: Table, near: KeyRanges | None = None
    ) -> dict[Part, list[RowGroup]]:
        """The row groups of the table's files, or of those files that may hold a key in `near`."""
        parts = self.manifest.of(table.name)
        if near and table.key[:1] == (table.lookup_column,):  # the column of `Part.low` and `high`
            parts = list(filter(near.may_be_in, parts))
        if unread := [part for part in parts if part not in self._footers]:
            self._footers = {p: self._footers[p] for p in self.manifest.parts if p in self._footers}
            with ThreadPoolExecutor(_FOOTERS_AT_ONCE) as readers:
                read = readers.map(partial(read_row_groups, self._files), unread)
                self._footers.update(zip(unread, read, strict=True))
        return {part: self._footers[part] for part in parts}

    def slice_starts(self, table: Table) -> list[str]:
        """Cut the table's keys into slices of about a row group each. Returns their first keys."""
        groups = (group for some in self.row_groups_of(table).values() for group in some)
        starts, rows = [FIRST], 0
        for low, size in sorted((group.low, len(group.rows)) for group in groups):
            if rows >= table.group_rows and low > starts[-1]:
                starts.append(low)
                rows = 0
            rows += size
        return starts

    def scan(self, parts: Sequence[Part]) -> str:
        return views.scan(self._files, parts)

    def _is_small(self, table: Table) -> bool:
        return self.size(table) <= _FEW_GROUPS * table.group_rows

    def _wanted(self, table: Table, near: KeyRanges) -> dict[Part, list[range]]:
        return {
            part: rows
            for part, groups in self.row_groups_of(table, near).items()
            if (rows := [group.rows for group in groups if near.overlaps(group)])
        }

    def _source(self, table: Table, near: KeyRanges) -> str:
        if self._is_shown and (near is EVERY_KEY or self._is_small(table)):
            return f"stored.{table.name}"
        wanted = self._wanted(table, near)
        if not wanted:
            return f"({views.no_rows(table)})"
        deltas = {part: rows for part, rows in wanted.items() if part.delta}
        current = views.unreplaced(
            table, self._groups(wanted), self._groups(deltas) if deltas else None
        )
        return f"(SELECT {quoted(table.columns)} FROM ({current}))"

    def _groups(self, wanted: Mapping[Part, Sequence[range]]) -> str:
        """SQL for these rows. A separate scan is slow to plan, so mostly wanted files share one."""
        whole, scans = [], []
        for part, groups in wanted.items():
            if part.rows - sum(map(len, groups)) <= 2 * TABLES[part.table].group_rows:
                whole.append(part)
            else:
                scans.append(views.scan_rows(self._files, part, _runs(groups)))
        scans += [f"FROM {self.scan(whole)}"] if whole else []
        return f"({' UNION ALL BY NAME '.join(scans)})"


def _runs(groups: Sequence[range]) -> list[range]:
    """The rows of each run of adjacent row groups."""
    starts, stops = {rows.start for rows in groups}, {rows.stop for rows in groups}
    ends = zip(sorted(starts - stops), sorted(stops - starts), strict=True)
    return [range(start, stop) for start, stop in ends]
