"""How processes that share only files hand each other work: runs, rows to commit, shards' URLs.

A message is one Parquet file, which appears whole or not at all. Its receiver removes it once it
has acted on it, so a crash can repeat a message, but lose none.
"""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.errors import StoreError
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.tables.table import Table


@dataclass(frozen=True, slots=True)
class Mailbox:
    files: Files
    folder: str
    table: Table  # the columns of a message, and what one is called

    def post(self, rows: pa.Table) -> str:
        """Returns the message's path."""
        data, path = pa.BufferOutputStream(), f"{self.folder}/{new_id()}.parquet"
        pq.write_table(rows, data, compression="zstd", write_page_checksum=True)
        self.files.put_if_absent(path, data.getvalue().to_pybytes())
        return path

    def waiting(self) -> list[str]:
        """The paths of the messages, oldest first."""
        return sorted(path for path in self.files.list(self.folder) if path.endswith(".parquet"))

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
