"""The rows of `links` that a lease collects."""

from collections.abc import Sequence

import pyarrow as pa

from nightcrawl.storage.tables.crawl import LINKS
from nightcrawl.tasks.web.links.page import Link

_PACK_EVERY = 10_000  # links; Arrow holds them in a third of the memory


class LinkRows:
    def __init__(self) -> None:
        self._columns: dict[str, list[object]] = {name: [] for name in LINKS.columns}
        self._packed: list[pa.Table] = []

    def add(self, fetch_id: str, source: str, keys: Sequence[str], links: Sequence[Link]) -> None:
        """`source` is the key of the capture that has the links, and `keys` are theirs."""
        if not links:
            return
        urls, anchors, nofollows, roles, *_ = zip(*links, strict=True)
        values = [fetch_id] * len(keys), [source] * len(keys), keys, urls, roles, anchors, nofollows
        for column, more in zip(self._columns.values(), values, strict=True):
            column += more
        if len(self._columns["fetch_id"]) >= _PACK_EVERY:
            self._pack()

    def hand_over(self) -> pa.Table:
        """The rows added since the last call."""
        self._pack()
        packed, self._packed = self._packed, []
        return pa.concat_tables(packed)

    def _pack(self) -> None:
        self._packed.append(pa.table(self._columns, schema=LINKS.schema))
        for column in self._columns.values():
            column.clear()
