"""A store, as its readers and its tasks see it. Only a `Writer` publishes to it."""

import math
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from nightcrawl.storage import file_tags, manifest, row_groups
from nightcrawl.storage.backends import open_files
from nightcrawl.storage.errors import InputError, damaged, unreadable
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.manifest import KEY_PREFIX, Manifest, Part
from nightcrawl.storage.memory import reader_threads
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.table import COMMIT, Table

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# The small dictionary limit makes a column of unique values, such as keys, use plain encoding.
_PARQUET = {"compression": "zstd", "write_page_checksum": True, "dictionary_pagesize_limit": 2**14}


class Store:
    def __init__(self, location: str | Path) -> None:
        self.files = open_files(str(location))
        self.location = self.files.location

    def __reduce__(self) -> tuple[type["Store"], tuple[str]]:
        return Store, (self.location,)

    def manifest(self) -> Manifest:
        """The latest commit. Its number is 0 if there has been none."""
        return manifest.latest(self.files)

    def require(self) -> "Store":
        """Raise if there is no store here, since that is most often a mistyped path."""
        if not self.manifest().number:
            raise InputError(
                f"There is no store at {self.location}. "
                "Run `nightcrawl crawl URL` to make one, or name yours with --store."
            )
        return self

    def connect(
        self, commit: Manifest | None = None, *, public: bool = True, at: datetime | None = None
    ) -> "DuckDBPyConnection":
        """An in-memory database whose views show one commit, by default the latest.

        Without `public` it has only `stored.*`, and opens several times faster. With `at`, the
        views show what that commit tells of an earlier time.
        """
        import duckdb  # here, since workers run no SQL and are lighter without it

        from nightcrawl.storage import views
        from nightcrawl.storage.views import past

        con = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "threads": reader_threads(),
                "temp_directory": str(Path(tempfile.gettempdir(), f"nightcrawl-{new_id()}")),
            }
        )
        con.execute("SET GLOBAL TimeZone = 'UTC'; SET parquet_metadata_cache = true")
        with suppress(duckdb.InvalidInputException):  # in Jupyter without ipywidgets, it is off
            con.execute("SET enable_progress_bar = false")
        self.files.attach(con)
        try:
            views.create(con, self.files, commit or self.manifest(), public=public)
            if at:
                past.rewind(con, at)
        except (duckdb.IOException, duckdb.InvalidInputException) as error:
            raise unreadable(error) from error
        return con

    def write_part(self, table: Table, rows: pa.Table, *, delta: bool = False) -> Part:
        """Write rows to a new file, which no reader sees until a commit lists it."""
        return self.write_batches(table, rows.schema, [rows], delta=delta)

    def write_batches(
        self,
        table: Table,
        schema: pa.Schema,
        batches: Iterable[pa.Table],
        *,
        delta: bool,
        full: float = math.inf,
    ) -> Part:
        """Write batches to a new file, and stop taking them once the file has `full` bytes."""
        path = file_tags.new_path(self.files, f"tables/{table.name}/", ".parquet")
        count, ends, commits = 0, list[str](), [0]
        with self.files.create(path) as file:
            with pq.ParquetWriter(file, schema, **_PARQUET) as parquet:
                for batch in batches:
                    for group in row_groups.cut(batch, table.group_rows):
                        parquet.write(group)
                    count += batch.num_rows
                    if table.key:
                        ends += (key[:KEY_PREFIX] for key in _ends(batch[table.key[0]]))
                    if COMMIT in batch.column_names:
                        commits += _ends(batch[COMMIT])
                    if file.tell() >= full:
                        break
            size = file.tell()
        low, high = min(ends, default=None), max(ends, default=None)
        part = Part(table.name, path, count, size, delta, len(schema))
        return replace(part, low=low, high=high, commit=max(commits))

    def read_part(self, part: Part) -> pa.Table:
        data = pa.BufferReader(self.files.read(part.path))
        return _with_added(part, pq.ParquetFile(data).read(use_threads=False))

    def read_batches(self, part: Part) -> Iterator[pa.Table]:
        """Its rows in order, about a row group at a time."""
        try:
            data = pa.BufferReader(self.files.read(part.path))
            for rows in row_groups.read(pq.ParquetFile(data, page_checksum_verification=True)):
                yield _with_added(part, rows)
        except (OSError, pa.ArrowInvalid) as error:
            raise damaged(part.path) from error


def _ends(values: pa.ChunkedArray) -> list[Any]:
    import pyarrow.compute as pc  # here, since it is slow to load and a reader has no use for it

    return [end for end in pc.min_max(values).as_py().values() if end is not None]


def _with_added(part: Part, rows: pa.Table) -> pa.Table:
    table = TABLES[part.table]
    return table.with_nulls(rows, table.added)
