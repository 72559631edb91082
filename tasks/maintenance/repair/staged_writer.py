"""A writer whose commits are published together, so that a killed repair changes nothing."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from nightcrawl.storage import file_tags, manifest, views
from nightcrawl.storage.backends.files import Files, Lock, read_chunks
from nightcrawl.storage.errors import ManifestError
from nightcrawl.storage.manifest import Manifest, Part
from nightcrawl.storage.memory import MemoryPlan
from nightcrawl.storage.own_files import SET_ASIDE
from nightcrawl.storage.sql import quoted
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.crawl import CHECKPOINTS
from nightcrawl.storage.tables.table import Table
from nightcrawl.storage.verify.parquet import fault_of
from nightcrawl.storage.writer import ROWS_A_FILE, Writer

# What makes two rows of a table without a key the same row. Otherwise it is all their columns.
_SAME = {"fetches": ("fetch_id",), "warcs": ("path",), "changes": ("key", "seen_at", "kind")}
# The tables to rebuild from each other when it is not known which of them is wrong.
_DERIVED = ("warcs", "fetches", "links", "frontier", "pending", "texts", "pages", "changes")


class _StoreAt(Store):
    def __init__(self, store: Store, commit: Manifest) -> None:
        self.files, self.location, self._commit = store.files, store.location, commit

    def manifest(self) -> Manifest:
        return self._commit


class StagedWriter(Writer):
    """Starts from the latest commit's intact files. Only `con` sees commits before `publish`."""

    def __init__(self, store: Store, lock: Lock, memory: MemoryPlan) -> None:
        self.lost: set[str] = set()  # the tables that may lack rows
        self.damaged_files: list[str] = []  # `publish` moves them to damaged/
        self.keys = file_tags.keys(store.files)  # as they were before this repair wrote anything
        recorded = _recorded(store.files)
        self.has_no_manifest = recorded is None
        intact = []
        for part in recorded.parts if recorded else _parts_found(store.files, self.keys):
            if fault_of(store.files, part):
                self.lost.add(part.table)
                self.damaged_files.append(part.path)
            elif part.table != CHECKPOINTS.name:  # they may not hold for the files that are left
                intact.append(part)
        number = max(1, manifest.highest_known_number(store.files), *manifest.numbers(store.files))
        super().__init__(_StoreAt(store, Manifest(number, tuple(intact))), lock, memory)
        if self.has_no_manifest:
            self._keep_newest_rows()

    def distrust_derived_tables(self) -> None:
        self.lost.update(_DERIVED)

    def put(self, table: Table, query: str) -> int:
        """Commit the rows of a query, with null for the columns that it lacks. Returns how many."""
        reader = self.con.sql(query).to_arrow_reader(
            ROWS_A_FILE if table.order else table.group_rows
        )
        parts = [
            self.write(table, table.with_nulls(pa.table(batch), table.columns), may_replace=True)
            for batch in reader
            if batch.num_rows
        ]
        self.commit(add=parts)
        return sum(part.rows for part in parts)

    def clear(self, table: Table) -> None:
        self.commit(drop=self.manifest.of(table.name))

    def rows(self, query: str, size: int = 150) -> Iterator[list[dict[str, Any]]]:
        """A query's rows in batches, between which the caller may commit."""
        self.con.execute(
            "CREATE OR REPLACE TEMP TABLE batched AS "
            f"SELECT *, (row_number() OVER () - 1) // {size} AS batch FROM ({query})"
        )
        for number in range(-(-len(self.con.table("batched")) // size)):
            batch = self.con.sql(f"SELECT * EXCLUDE (batch) FROM batched WHERE batch = {number}")
            yield batch.to_arrow_table().to_pylist()

    def publish(self) -> None:
        """Damaged files are copied before the commit that unlists them, and removed after it."""
        files = self.store.files
        self.damaged_files = [path for path in self.damaged_files if files.exists(path)]
        for path in self.damaged_files:
            with files.create(f"{SET_ASIDE}/{path}") as copy:
                for chunk in read_chunks(files, path):
                    copy.write(chunk)
        super()._publish(self.manifest.parts)
        for path in self.damaged_files:
            files.delete(path)

    def _publish(self, parts: tuple[Part, ...]) -> None:
        self.manifest = Manifest(self.manifest.number + 1, parts)
        self._show(self.manifest)

    def _keep_newest_rows(self) -> None:
        """Superseded files are among those found, so keep the newest of each row."""
        self.distrust_derived_tables()
        for transient in ("pending", "url_totals", "page_totals", "due_times"):
            self.clear(TABLES[transient])
        for table in TABLES.values():
            if not (parts := self.manifest.of(table.name)):
                continue
            files, schema = self.store.files, views.file_schema(table)
            names = table.key or _SAME.get(table.name) or table.columns
            same = quoted(names)
            order = f"{views.COMMIT} DESC, " if table.key else ""
            found = views.scan(files, parts, "file_index")
            reader = self.con.sql(
                f"FROM {found} QUALIFY 1 = row_number() "
                f"OVER (PARTITION BY {same} ORDER BY {order} file_index DESC)"
            ).to_arrow_reader(table.group_rows)
            batches = (pa.table(batch).select(schema.names).cast(schema) for batch in reader)
            merged = self.store.write_batches(table, schema, batches, delta=False)
            self.commit(add=[merged], drop=parts)
            if table.key:  # exports tell what is new by these numbers, so they must go on rising
                last = f"SELECT max({views.COMMIT}) FROM {views.scan(files, [merged])}"
                number = max(self.manifest.number, self.con.sql(last).fetchall()[0][0] or 0)
                self.manifest = replace(self.manifest, number=number)


def _recorded(files: Files) -> Manifest | None:
    """The latest manifest or its copy. An older one would lose new rows and restore purged rows."""
    with suppress(ManifestError):
        return manifest.latest(files)
    copy = manifest.copy(files)
    return copy if copy and copy.number >= max(manifest.numbers(files), default=0) else None


def _parts_found(files: Files, keys: list[bytes]) -> Iterator[Part]:
    """Oldest first. A file that cannot be read is given no rows, and fails its check."""
    for path, info in sorted(files.list("tables").items()):
        if (table := path.split("/")[1]) in TABLES and file_tags.may_be_own(path, keys):
            rows = columns = 0
            with suppress(OSError, ValueError, pa.ArrowException):
                file = pq.ParquetFile(pa.BufferReader(files.read(path)))
                rows, columns = file.metadata.num_rows, len(file.schema_arrow)
            yield Part(table, path, rows, info.size, columns=columns)
