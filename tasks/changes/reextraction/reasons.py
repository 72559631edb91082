"""Captures that go back on the extraction queue, and why. `Batches.requeue` takes them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum

import pyarrow as pa

from nightcrawl.storage.writer import Rows

BATCH_SIZE = 150  # captures, which take a few seconds to extract


class Reason(Enum):
    REPROCESS = "as asked"
    FAILED = "which an earlier run could not extract"
    OUTDATED = "so that new visits are compared with text from the same extractor and settings"
    NEW_TEMPLATE = "now that their sites' templates are known"
    RELEASED = "which were held back until their sites were known to be up"

    @property
    def is_routine(self) -> bool:
        """Whether it is part of most runs, and so not worth a line in the log."""
        return self in (Reason.OUTDATED, Reason.RELEASED)


@dataclass(frozen=True, slots=True)
class Reextraction:
    reason: Reason
    batches: Iterable[pa.Table] = ()  # of rows of the queue
    rows: Rows = field(default_factory=dict)  # of other tables, for the same commit


def in_batches(rows: pa.Table, size: int = BATCH_SIZE) -> Iterator[pa.Table]:
    return (rows.slice(start, size) for start in range(0, rows.num_rows, size))
