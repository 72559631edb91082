"""The links among the URLs of the table `nodes`, as pairs of their `id`s.

Links are a hundred times as many as pages, and a join in SQL that outgrows memory spills 90 bytes
for each. So they are read once, as a stream, and kept in a temporary file at a few bytes each.
"""

from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO

import numpy as np
import pyarrow as pa

from nightcrawl.storage.writer import Writer

_AT_ONCE = 2**18
_EDGES = pa.schema({"source": pa.int32(), "target": pa.int32()})
_LINKS = "SELECT hash(fetch_id), hash(target_key) FROM stored.links WHERE NOT nofollow"
_REDIRECTS = "SELECT node, redirect FROM nodes WHERE redirect NOTNULL"


class LinkGraph:
    """A redirect counts as a link, and a page's link to itself does not."""

    def __init__(self, writer: Writer, size: int, file: IO[bytes]) -> None:
        self.size, self._writer, self._file = size, writer, file
        self.out_degrees = self.vector(np.int32)
        self._urls = urls = self._index("node")
        captures = self._index("capture")
        options = pa.ipc.IpcWriteOptions(compression="lz4")
        with pa.ipc.new_stream(file, _EDGES, options=options) as edges:
            for sql, sources in (_LINKS, captures), (_REDIRECTS, urls):
                for batch in self._batches(sql):
                    source, target = _find(batch[0], *sources), _find(batch[1], *urls)
                    kept = (source >= 0) & (target >= 0) & (source != target)
                    np.add.at(self.out_degrees, source[kept], np.int32(1))
                    edges.write(pa.record_batch([source[kept], target[kept]], _EDGES))

    def ids_of(self, hashed_keys: pa.Array) -> np.ndarray:
        """-1 for a URL that is not a node."""
        return _find(hashed_keys, *self._urls)

    def edges(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Sources and targets, a batch at a time."""
        self._file.seek(0)
        for batch in pa.ipc.open_stream(self._file):
            self._writer.raise_if_stopped()
            yield batch["source"].to_numpy(), batch["target"].to_numpy()

    def vector(self, dtype: type) -> np.ndarray:
        """A zero for each node. It is backed by a file, so the system can take its memory back."""
        with TemporaryFile() as file:
            np.zeros(self.size, dtype).tofile(file)  # a sparse file on a full disk means SIGBUS
            return np.asarray(np.memmap(file, dtype, "r+"))

    def column(self, sql: str, dtype: type) -> np.ndarray:
        """The result of a query of one column, with at most a row for each node."""
        values, end = self.vector(dtype), 0
        for batch in self._batches(sql):
            values[end : end + len(batch)] = batch[0].to_numpy()
            end += len(batch)
        return values[:end]

    def _index(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A column's hashes in order, and the node of each."""
        rows = f"FROM nodes WHERE {name} NOTNULL ORDER BY {name}, id"
        hashes = self.column(f"SELECT {name} {rows}", np.uint64)
        return hashes, self.column(f"SELECT id {rows}", np.int32)

    def _batches(self, sql: str) -> pa.RecordBatchReader:
        return self._writer.con.sql(sql).to_arrow_reader(_AT_ONCE)


def _find(wanted: pa.Array, hashes: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """The node of each wanted hash, or -1."""
    if not len(hashes):
        return np.full(len(wanted), -1, np.int32)
    encoded = wanted.dictionary_encode()  # most links are a menu's, and are looked up once
    distinct = encoded.dictionary.to_numpy()
    places = np.searchsorted(hashes, distinct).clip(max=len(hashes) - 1)
    found = np.where(hashes[places] == distinct, ids[places], -1)
    return found.take(np.asarray(encoded.indices, np.int32))
