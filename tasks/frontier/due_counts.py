"""Count where a large frontier has due URLs, so that a pop reads only a window of it.

The keys are cut into slices of about a row group. The due URLs in each slice are counted once, and
the counts are updated from later commits and windows. They only choose the window: leases are made
from its rows, and a run counts again before it concludes that nothing is due. Counting skips the
slices where, by their `DueTimes`, nothing can be due yet.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nightcrawl.storage.cooldown import Cooldown
from nightcrawl.storage.key_ranges import FIRST, LAST, KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import literal, load, query, registered
from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.storage.tables.table import TEXT
from nightcrawl.tasks.frontier.due import DueQuery
from nightcrawl.tasks.frontier.due_times import DueTimes
from nightcrawl.tasks.web.urls.normalize import host_of

WINDOW = 64  # slices; a frontier with no more is read whole
_MAX_WINDOW = 2 * WINDOW  # the window grows to this if more hosts then get a slice


class DueCounts:
    def __init__(
        self, reader: Reader, due: DueQuery, now: datetime, times: DueTimes | None = None
    ) -> None:
        """`times` are those of an earlier count, if there has been one."""
        self._reader, self._edges = reader, [*reader.slice_starts(FRONTIER), LAST]
        # These hosts have too many known URLs to send to a lease, so it cannot follow their links.
        self._large = {h for h, n in Counter(map(host_of, self._edges[1:-1])).items() if n > WINDOW}
        self._counted_at = reader.manifest
        if not times or times.digest != due.digest:
            times = DueTimes.load(reader, due.digest)
        self.times = times.cut_at(self._edges)
        # Counts go stale, since URLs become due as time passes, and slices grow.
        self.lifetime = Cooldown(seconds=60, times=30)
        with self.lifetime.restart():
            self._count_written(due, now)
            self.table = self._count(due, now)

    @property
    def is_exact(self) -> bool:
        return self._counted_at is self._reader.manifest

    def catch_up(self, due: DueQuery, now: datetime) -> None:
        if (since := self._count_written(due, now)) is None:
            self.table = self.table.schema.empty_table()  # it may have millions of hosts
            self.table, self._counted_at = self._count(due, now), self._reader.manifest
        elif len(since):
            tables = {"counts": self.table, "since": since}
            updated = query(self._reader.con, load(__file__, "update_counts"), tables)
            self.table = updated.cast(self.table.schema)

    def _count(self, due: DueQuery, now: datetime) -> pa.Table:
        """Count the slices whose time has come, and give them their next."""
        slices = np.flatnonzero(self.times.times <= now.timestamp()).tolist()
        parts = [slices[n : n + _MAX_WINDOW] for n in range(0, len(slices) or 1, _MAX_WINDOW)]
        found = []
        for part in parts:
            rows = replace(due, source=self._rows_of(part))
            counts = rows.ask(self._reader.con, "count_due", now, with_later=True)
            self.times.times[part] = np.inf
            self.times.lower(counts)
            found.append(counts.filter(counts["host"].is_valid()))
        return pa.concat_tables(found)

    def _count_written(self, due: DueQuery, now: datetime) -> pa.Table | None:
        """Bring the times up to date. Returns None if too many rows have been written to count."""
        reader, times, counts = self._reader, self.times, pa.table({})
        if times.digest != (digest := due.digest):
            times.times[:], times.digest = -np.inf, digest
        if (keys := reader.keys_since([FRONTIER], times.number)) is None:
            times.times[:], counts = -np.inf, None
        elif len(keys):
            written = reader.written_since(FRONTIER, times.number)
            source = f"(SELECT f.*, slice FROM {written} f ASOF JOIN lows ON f.key >= lows.low)"
            lows = {"lows": pa.table({"low": self._edges, "slice": range(len(self._edges))})}
            since = replace(due, source=source)
            times.lower(counts := since.ask(reader.con, "count_due", now, lows, with_later=True))
        times.number = reader.manifest.number
        return counts

    def open_window(
        self, due: DueQuery, now: datetime, hosts: Sequence[str]
    ) -> tuple[DueQuery, pa.Table, set[str]]:
        """Read the best slices of as many of `hosts` as fit, from the first on.

        Returns the query for that window, its counts, and the hosts with due URLs outside it.
        """
        con, wanted = self._reader.con, {"wanted": _hosts(hosts)}
        ranked = query(con, load(__file__, "slices"), {"counts": self.table} | wanted, now=now)
        of_host = dict(zip(*ranked.to_pydict().values(), strict=True))
        slices = _choose([of_host[host] for host in hosts])
        inside = _hosts([host for host in hosts if of_host[host][0] in slices])
        rows = f"FROM {self._rows_of(sorted(slices))} SEMI JOIN inside USING (host)"
        with registered(con, inside=inside):
            con.execute(f"CREATE OR REPLACE TEMP TABLE in_window AS {rows}")
        due = replace(due, source="in_window")
        counts = due.ask(con, "count_due", now)
        read = pc.and_(
            pc.is_in(self.table["slice"], pa.array(slices, self.table["slice"].type)),
            pc.is_in(self.table["host"], inside["host"]),
        )
        self.table = pa.concat_tables([self.table.filter(pc.invert(read)), counts])
        beyond = {host for host in hosts if not slices.issuperset(of_host[host])}
        return due, counts, beyond | self._large

    def _rows_of(self, slices: Sequence[int]) -> str:
        """SQL for the rows of these slices that can ever be due, each with its `slice`."""
        ends = [(self._edges[n], self._edges[n + 1]) for n in slices]
        starts = dict.fromkeys([FIRST, *(high for _, high in ends)], "NULL")
        starts |= {low: str(n) for n, (low, _) in zip(slices, ends, strict=True)}
        sql = f"""(
            SELECT *, {_binary_search(starts)}::INT AS slice FROM near.frontier
            WHERE next_visit_at NOTNULL AND slice NOTNULL
        )"""
        return self._reader.narrow(sql, KeyRanges((low, _just_before(high)) for low, high in ends))


def _choose(ranked: list[list[int]]) -> set[int]:
    """Each host's best slice, and while there is room their next best."""
    chosen: set[int] = set()
    for place, slices in enumerate(islice(zip_longest(*ranked), WINDOW)):
        for one in slices:
            if len(chosen) >= (WINDOW if place else _MAX_WINDOW):
                return chosen
            if one is not None:
                chosen.add(one)
    return chosen


def _binary_search(values: Mapping[str, str]) -> str:
    """SQL for a binary search: the value of the greatest of these keys that is at most `key`."""

    def search(keys: list[str]) -> str:
        if not (half := len(keys) // 2):
            return values[keys[0]]
        return f"if(key < {literal(keys[half])}, {search(keys[:half])}, {search(keys[half:])})"

    return search(sorted(values))


def _just_before(key: str) -> str:
    """An end for a range that leaves out `key`, and so the row group that begins with it."""
    return key[:-1] + chr(ord(key[-1]) - 1) + LAST


def _hosts(hosts: Sequence[str]) -> pa.Table:
    return pa.table({"host": pa.array(hosts, TEXT)})
