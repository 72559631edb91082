"""Where a large frontier has work for a run, so that a pop reads only a window of it.

The keys are cut into slices of about a row group. A census tallies what is due in each, and is then
kept up from what commits write and windows show. It only steers: what is leased comes from the
window, and a run does not run out of work on the word of an old census.
"""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice, zip_longest

import pyarrow as pa
import pyarrow.compute as pc

from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import literal, load, query, registered
from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.storage.tables.table import TEXT
from nightcrawl.storage.zones import FIRST, LAST, Spans
from nightcrawl.tasks.frontier.due import DueQuery
from nightcrawl.tasks.web.urls.normalize import host_of

WINDOW = 64  # slices; a frontier of no more is read whole
_WIDEST = 2 * WINDOW  # if that gives more hosts a slice
_LASTS, _LASTS_AT_LEAST = 30, 60.0  # times as long as it took; seconds


class DueCounts:
    def __init__(self, reader: Reader, due: DueQuery, now: datetime) -> None:
        began = time.monotonic()
        self._reader, self._edges = reader, [*reader.cuts(FRONTIER), LAST]
        # A lease that follows links needs all its hosts' known URLs, and these have too many.
        self._large = {h for h, n in Counter(map(host_of, self._edges[1:-1])).items() if n > WINDOW}
        self._taken_of = self._seen = reader.manifest
        slices = range(len(self._edges) - 1)
        parts = (self._rows_of(slices[n : n + _WIDEST]) for n in slices[::_WIDEST])
        self.tallies = pa.concat_tables(
            replace(due, among=rows).ask(reader.con, "tally", now) for rows in parts
        )
        ended = time.monotonic()
        self._lasts_until = ended + max(_LASTS_AT_LEAST, _LASTS * (ended - began))

    @property
    def has_expired(self) -> bool:
        """URLs fall due with time alone, and slices grow."""
        return time.monotonic() > self._lasts_until

    @property
    def is_exact(self) -> bool:
        return self._taken_of is self._reader.manifest

    def catch_up(self, due: DueQuery, now: datetime) -> None:
        con, written = self._reader.con, self._reader.written_since(FRONTIER, self._seen)
        if written:
            among = f"(SELECT f.*, slice FROM ({written}) f ASOF JOIN cuts ON f.key >= cuts.low)"
            cuts = pa.table({"low": self._edges, "slice": range(len(self._edges))})
            since = replace(due, among=among).ask(con, "tally", now, {"cuts": cuts})
            tallies = {"tallies": self.tallies, "since": since}
            self.tallies = query(con, load(__file__, "due_counts"), tallies).cast(
                self.tallies.schema
            )
        self._seen = self._reader.manifest

    def open_window(
        self, due: DueQuery, now: datetime, hosts: Sequence[str]
    ) -> tuple[DueQuery, pa.Table, set[str]]:
        """Read the best slices of as many of `hosts` as fit, from the first on.

        Returns the query for that window, its tallies, and the hosts that have more outside it.
        """
        con, wanted = self._reader.con, {"wanted": _hosts(hosts)}
        ranked = query(con, load(__file__, "slices"), {"tallies": self.tallies} | wanted, now=now)
        of_host = dict(zip(*ranked.to_pydict().values(), strict=True))
        slices = _choose([of_host[host] for host in hosts])
        inside = _hosts([host for host in hosts if of_host[host][0] in slices])
        rows = f"FROM {self._rows_of(sorted(slices))} SEMI JOIN inside USING (host)"
        with registered(con, inside=inside):
            con.execute(f"CREATE OR REPLACE TEMP TABLE in_window AS {rows}")
        due = replace(due, among="in_window")
        tallies = due.ask(con, "tally", now)
        read = pc.and_(
            pc.is_in(self.tallies["slice"], pa.array(slices, self.tallies["slice"].type)),
            pc.is_in(self.tallies["host"], inside["host"]),
        )
        self.tallies = pa.concat_tables([self.tallies.filter(pc.invert(read)), tallies])
        beyond = {host for host in hosts if not slices.issuperset(of_host[host])}
        return due, tallies, beyond | self._large

    def _rows_of(self, slices: Sequence[int]) -> str:
        """SQL for the rows of these slices that can ever be due, each with its `slice`."""
        ends = [(self._edges[n], self._edges[n + 1]) for n in slices]
        starts = dict.fromkeys([FIRST, *(high for _, high in ends)], "NULL")
        starts |= {low: str(n) for n, (low, _) in zip(slices, ends, strict=True)}
        sql = f"""(
            SELECT *, {_bisection(starts)}::INT AS slice FROM near.frontier
            WHERE next_visit_at NOTNULL AND slice NOTNULL
        )"""
        return self._reader.narrow(sql, Spans(ends))


def _choose(ranked: list[list[int]]) -> set[int]:
    """Each host's best slice, and while there is room their next best."""
    chosen: set[int] = set()
    for place, slices in enumerate(islice(zip_longest(*ranked), WINDOW)):
        for one in slices:
            if len(chosen) >= (WINDOW if place else _WIDEST):
                return chosen
            if one is not None:
                chosen.add(one)
    return chosen


def _bisection(values: Mapping[str, str]) -> str:
    """SQL for the value at the last of these keys that is not past `key`."""

    def among(keys: list[str]) -> str:
        if not (half := len(keys) // 2):
            return values[keys[0]]
        return f"if(key < {literal(keys[half])}, {among(keys[:half])}, {among(keys[half:])})"

    return among(sorted(values))


def _hosts(hosts: Sequence[str]) -> pa.Table:
    return pa.table({"host": pa.array(hosts, TEXT)})
