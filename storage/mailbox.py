"""Message queues made of files, for run requests, rows to commit and other shards' URLs.

A message is one Parquet file, created atomically. The receiver removes it after handling it, so a
crash can repeat a message but cannot lose one.

Listing is S3's most costly request. So on S3 a sender also rewrites a small signal file,
`<folder>.bell`, and an empty mailbox is listed again only when that file has changed.
"""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import pyarrow as pa
import pyarrow.parquet as pq

from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.errors import StoreError
from nightcrawl.storage.ids import ID, new_id
from nightcrawl.storage.tables.table import Table

_LIST_ANYWAY = 30.0  # seconds; a sender may have died before it wrote the signal file
# By folder: the signal file's content when the mailbox was last empty, and when to list anyway.
_EMPTY: WeakKeyDictionary[Files, dict[str, tuple[bytes, float]]] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class Mailbox:
    files: Files
    folder: str
    table: Table  # the columns of a message; errors use the table's name
    name: str = ID  # the pattern of a message's name. Other files are left alone.

    def post(self, rows: pa.Table) -> str:
        """Returns the message's path."""
        data, path = pa.BufferOutputStream(), f"{self.folder}/{new_id()}.parquet"
        pq.write_table(rows, data, compression="zstd", write_page_checksum=True)
        self.files.put_if_absent(path, data.getvalue().to_pybytes())
        if not self.files.folder:
            self.files.put(f"{self.folder}.bell", path.encode())
        return path

    def waiting(self) -> list[str]:
        """The paths of the messages, oldest first."""
        if self.files.folder:
            return self._list()
        signal, now, empty = b"", time.monotonic(), _EMPTY.setdefault(self.files, {})
        with suppress(FileNotFoundError):
            signal = self.files.read(f"{self.folder}.bell")
        if (last := empty.get(self.folder)) and last[0] == signal and now < last[1]:
            return []
        paths = self._list()
        empty[self.folder] = signal, 0 if paths else now + _LIST_ANYWAY
        return paths

    def _list(self) -> list[str]:
        message = re.compile(rf"{re.escape(self.folder)}/{self.name}\.parquet")
        return sorted(filter(message.fullmatch, self.files.list(self.folder)))

    def read(self, path: str) -> pa.Table:
        """A message that its sender has withdrawn has no rows."""
        try:
            data = pa.BufferReader(self.files.read(path))
        except FileNotFoundError:
            return self.table.rows([])
        try:
            rows = pq.ParquetFile(data, page_checksum_verification=True).read(use_threads=False)
            return self.table.conform(rows)
        except (pa.ArrowException, OSError, KeyError) as error:
            raise StoreError(
                f"{self.files.location}/{path} is not a {self.table.name} ({error}). "
                "Move it away, then run the command again."
            ) from error

    def remove(self, path: str) -> None:
        self.files.delete(path)
