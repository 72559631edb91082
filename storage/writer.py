"""The store's one writer. A commit is the creation of the next numbered manifest."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Self

import duckdb
import pyarrow as pa

from nightcrawl.storage import catalog, manifest, views
from nightcrawl.storage.backends.files import Lock
from nightcrawl.storage.cooldown import Cooldown
from nightcrawl.storage.errors import InputError, StoreError
from nightcrawl.storage.manifest import Manifest, Part
from nightcrawl.storage.memory import MemoryPlan
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.crawl import CHECKPOINTS
from nightcrawl.storage.tables.table import LONG, Table

Rows = Mapping[Table, pa.Table]

ROWS_A_FILE = 100_000  # for callers that write more rows than fit in memory
_CHECKPOINTED = {"frontier", "seeds", "pages", "fingerprints", "exclusions"}


class Writer(Reader):
    """Holds the lock. `con` always shows the latest commit, as `stored.*`."""

    def __init__(self, store: Store, lock: Lock, memory: MemoryPlan) -> None:
        self.store, self.memory = store, memory
        self._lock = lock
        self._stop: threading.Event | None = None
        self._shown = store.manifest()
        super().__init__(store.connect(self._shown, public=False), store.files, self._shown)
        self.con.execute(
            f"SET memory_limit = '{memory.database}B'; SET threads = {memory.threads};"
            "SET preserve_insertion_order = false"
        )
        # Both caches would otherwise keep every file that a long run ever read.
        self.con.execute(
            "SET enable_external_file_cache = false; SET parquet_metadata_cache = false"
        )
        self._catalog_cooldown = Cooldown(10, times=50, first=10 if self.manifest.number else 2.5)
        if self.manifest.number == 0:
            self._publish(())

    @classmethod
    def try_open(cls, store: Store, memory: MemoryPlan | None = None) -> Self | None:
        """Become the writer, creating the store if need be. None if there is a writer already."""
        _refuse_foreign_files(store)
        if (lock := store.files.try_lock(fence=lambda: manifest.fence(store.files))) is None:
            return None
        try:
            return cls(store, lock, memory or MemoryPlan())
        except BaseException:
            lock.release()
            raise

    @classmethod
    def open(cls, store: Store, memory: MemoryPlan | None = None) -> Self:
        if writer := cls.try_open(store, memory):
            return writer
        raise StoreError(
            f"Another nightcrawl is writing to {store.location}. Try again when it has ended."
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            catalog.refresh(self.store, self.manifest)
            self.con.close()
        finally:
            self._lock.release()

    def commit(
        self,
        rows: Rows | None = None,
        *,
        fresh: Rows | None = None,
        add: Iterable[Part] = (),
        drop: Iterable[Part] = (),
        in_place: bool = False,
        is_merge: bool = False,
    ) -> None:
        """Publish everything given, or nothing.

        `rows` may replace rows with the same key, and hold each key once. `fresh` rows are known
        to replace none, which spares readers the check. `add` and `drop` name whole files.
        With `in_place`, those in `add` take the place of the dropped ones in their table's order.
        With `is_merge`, they have the same current rows as the dropped ones, so checkpoints hold.
        """
        added, dropped, written = list(add), set(drop), []
        if not is_merge and any(part.table in _CHECKPOINTED for part in dropped):
            dropped.update(self.manifest.of(CHECKPOINTS.name))
        for tables, may_replace in ((rows, True), (fresh, False)):
            for table, data in (tables or {}).items():
                if data.num_rows:
                    written.append(self.write(table, data, may_replace=may_replace))
        if added or dropped or written:
            parts = self.manifest.parts
            kept = [part for part in parts if part not in dropped]
            place = min(map(parts.index, dropped)) if in_place else len(kept)
            self._publish((*kept[:place], *added, *kept[place:], *written))

    @contextmanager
    def interruptible(self, stop: threading.Event) -> Iterator[None]:
        """Abandon the block, and whatever query it is running, soon after `stop` is set."""
        done = threading.Event()

        def watch() -> None:
            while not done.wait(0.5):
                if stop.is_set():
                    self.con.interrupt()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        self._stop = stop
        try:
            yield
        except (duckdb.InterruptException, OSError):  # the latter, through an Arrow reader
            if not stop.is_set():
                raise
        finally:
            self._stop = None
            done.set()
            watcher.join()
            self._show(self.manifest)

    def raise_if_stopped(self) -> None:
        """Long work outside DuckDB calls this regularly, so that it is `interruptible` too."""
        if self._stop and self._stop.is_set():
            raise duckdb.InterruptException

    def write(self, table: Table, rows: pa.Table, *, may_replace: bool) -> Part:
        """Write a file for the next commit to add."""
        rows = table.conform(rows)
        if not table.key:
            return self.store.write_part(table, rows)
        if table.has_ranges:
            rows = rows.sort_by(table.lookup_column)
        number = pa.repeat(pa.scalar(self.manifest.number + 1, LONG), rows.num_rows)
        delta = may_replace and bool(self.manifest.of(table.name))
        return self.store.write_part(table, rows.append_column(views.COMMIT, number), delta=delta)

    def _publish(self, parts: tuple[Part, ...]) -> None:
        after = Manifest(self.manifest.number + 1, parts)
        if not manifest.publish(self.store.files, after):
            raise StoreError(
                f"Another writer has taken over {self.store.location}, so this one stops. "
                "Nothing committed is lost; run the command again to go on."
            )
        self.manifest = after
        self._show(after)
        if self._catalog_cooldown.is_over:
            with self._catalog_cooldown.restart():
                catalog.refresh(self.store, after)

    def _show(self, commit: Manifest) -> None:
        for name in {part.table for part in set(self._shown.parts) ^ set(commit.parts)}:
            views.show(self.con, self.store.files, TABLES[name], commit.of(name), lazy=True)
        self._shown = commit


def _refuse_foreign_files(store: Store) -> None:
    """A folder that holds somebody's own tables/ or warc/ is most often a mistyped path."""
    if store.files.exists("writer.lock") or manifest.latest_number(store.files):
        return
    for folder in ("tables", "warc", "leases", manifest.FOLDER):
        if store.files.list(folder) and not store.files.exists("writer.lock"):
            raise InputError(
                f"{store.location} is not a store, yet it has files under {folder}/. "
                "Choose a new folder with --store."
            )
