"""crawl.duckdb: the views of a local store, for any DuckDB client.

It holds no data. It is built under another name and then renamed, so an open client blocks nothing.
"""

import os
import shutil
import tempfile
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import duckdb

from nightcrawl.storage import views
from nightcrawl.storage.backends.files import TEMP_FILE
from nightcrawl.storage.errors import StoreError
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.manifest import CATALOG_STAMP, Manifest
from nightcrawl.storage.sql import literal
from nightcrawl.storage.store import Store

NAME = "crawl.duckdb"


def connect(
    store: Store, commit: Manifest | None = None, *, public: bool = True, at: datetime | None = None
) -> duckdb.DuckDBPyConnection:
    """Open an existing store for reading. If the store has moved, rebuild its catalog first."""
    manifest = store.require().manifest()
    if (folder := store.files.folder) and not (_stamp(store) or "").endswith(f" {folder}"):
        refresh(store, manifest)
    return store.connect(commit or manifest, public=public, at=at)


def refresh(store: Store, manifest: Manifest) -> None:
    """Rebuild the catalog if it is behind, or the store has moved.

    The catalog can be rebuilt later, so a full or read-only disk raises no error here.
    """
    if (folder := store.files.folder) is None:
        return
    stamp = f"{manifest.number} {folder}"
    if _stamp(store) == stamp:
        return
    for path in folder.glob(".*.draft*"):  # of a command that was killed
        with suppress(OSError):
            if TEMP_FILE.fullmatch(path.name) and path.stat().st_mtime < time.time() - 3600:
                path.unlink()
    temporary = folder / f".{new_id()}.draft"
    with suppress(OSError, StoreError, duckdb.IOException, duckdb.FatalException):
        try:
            _build(store, manifest, temporary)
            # A client's leftover WAL belongs to the old file, and would stop the new from opening.
            store.files.delete(f"{NAME}.wal")
            temporary.replace(folder / NAME)
            store.files.put(CATALOG_STAMP, os.fsencode(stamp))
        finally:
            store.files.delete(temporary.name)


def _build(store: Store, manifest: Manifest, target: Path) -> None:
    """Build in a temporary folder: DuckDB misplaces the WAL of a file with `?` in its path."""
    with tempfile.TemporaryDirectory(prefix="nightcrawl-") as scratch:
        built = str(Path(scratch, NAME))
        with duckdb.connect() as con:
            # Clients older than DuckDB 2 cannot open its default format.
            con.execute(f"ATTACH {literal(built)} AS crawl (STORAGE_VERSION 'v1.0.0')")
            con.execute("SET parquet_metadata_cache = true; USE crawl; BEGIN")
            views.create(con, store.files, manifest)
            con.execute("COMMIT; CHECKPOINT")
        shutil.copyfile(built, target)


def is_damaged(store: Store) -> bool:
    if store.files.folder is None:
        return False
    try:
        with duckdb.connect() as con:
            con.execute(f"ATTACH {literal(str(store.files.folder / NAME))} AS crawl (READ_ONLY)")
            con.execute("FROM duckdb_views()").fetchall()
    except duckdb.Error as error:
        return "lock" not in str(error).replace(store.location, "").split()  # a client has it open
    return False


def _stamp(store: Store) -> str | None:
    """The commit and folder that the catalog was built for. Its views hold absolute paths."""
    with suppress(OSError):
        return os.fsdecode(store.files.read(CATALOG_STAMP)) if store.files.exists(NAME) else None
    return None
