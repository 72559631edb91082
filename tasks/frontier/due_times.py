"""For each slice of a large frontier, a time before which none of its URLs is due.

A run stores these times at its end, so that the next reads only the slices whose time has come.
"""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nightcrawl.storage import checkpoints
from nightcrawl.storage.key_ranges import FIRST, LAST
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.crawl import DUE_TIMES
from nightcrawl.storage.writer import Writer


@dataclass
class DueTimes:
    """They hold for the commit `number`, and for a `DueQuery` with this `digest`."""

    edges: list[str]  # each slice's first key, and then LAST
    times: NDArray[np.float64]  # in seconds since 1970
    digest: str
    number: int

    @classmethod
    def load(cls, reader: Reader, digest: str) -> Self:
        """Where none are stored, any URL may be due."""
        if (number := checkpoints.find(reader, DUE_TIMES.name, digest)) is None:
            return cls([FIRST, LAST], np.array([-np.inf]), digest, reader.manifest.number)
        rows = query(reader.con, "FROM stored.due_times ORDER BY low", {})
        return cls([*rows["low"].to_pylist(), LAST], rows["due_at"].to_numpy(), digest, number)

    def save(self, writer: Writer) -> None:
        assert self.number == writer.manifest.number
        rows = pa.table({"low": self.edges[:-1], "due_at": self.times})
        checkpoints.save(writer, DUE_TIMES.name, self.digest, {DUE_TIMES: rows})

    def cut_at(self, edges: list[str]) -> "DueTimes":
        """The times for other slices."""
        times = [
            self.times[bisect_right(self.edges, low) - 1 : bisect_left(self.edges, high)].min()
            for low, high in pairwise(edges)
        ]
        return DueTimes(edges, np.array(times), self.digest, self.number)

    def lower(self, counts: pa.Table) -> None:
        """Take account of the URLs in a result of count_due.sql."""
        np.minimum.at(self.times, counts["slice"].to_numpy(), counts["due_at"].to_numpy())
