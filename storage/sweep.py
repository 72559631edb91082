"""Delete those of the store's own files that no reader can still need."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise

from pyarrow.fs import FileInfo

from nightcrawl.storage import catalog, delivery, manifest
from nightcrawl.storage.backends.files import TEMP_FILE, Files
from nightcrawl.storage.file_tags import DATA_FILE
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.own_files import SWEEPING, OwnFiles, parts_of
from nightcrawl.storage.tables.crawl import WARCS
from nightcrawl.storage.verify.parquet import fault_of, require_intact
from nightcrawl.storage.writer import Writer

_ABANDONED_AFTER = 3600  # seconds; a delivery takes a moment


@dataclass(frozen=True, slots=True)
class Swept:
    files: int
    size: int
    waiting: int  # bytes of superseded files that are kept for open readers


def sweep(writer: Writer, grace: timedelta, *, archive: bool = False) -> Swept:
    """Remove uncommitted leftovers, and what was superseded more than `grace` ago.

    No task may be at work. Looking for leftover WARC files lists the whole archive, so it is done
    only when `archive` is set.
    """
    files = writer.store.files
    if archive:
        delivery.accept_deliveries(writer)
    found = files.list(manifest.FOLDER)
    recent = _recently_superseded(files, found, grace)
    found |= files.list("tables")
    if archive:
        found |= files.list("warc") | _abandoned(files)
    current = _paths(writer, writer.manifest.parts, archive=archive)
    current.add(manifest.path_of(writer.manifest.number))
    earlier = parts_of(writer.store, recent) - set(writer.manifest.parts)
    if archive:  # nobody reads a damaged file, and it may have been repaired since
        earlier -= {part for part in earlier if part.table == WARCS.name and fault_of(files, part)}
    spared = _paths(writer, earlier, archive=archive) | set(map(manifest.path_of, recent))

    unused, own = found.keys() - current, OwnFiles(writer.store, writer.con)
    # Manifests sort early, so a sweep that is cut short leaves none that names a missing file.
    garbage = sorted(path for path in unused - spared if path in own)
    if garbage:  # a stock DuckDB client finds its files through the catalog, which may lag
        catalog.refresh(writer.store, writer.manifest)
    if untagged := [p for p in garbage if DATA_FILE.fullmatch(p) and not own.has_own_tag(p)]:
        files.put(SWEEPING, json.dumps(untagged).encode())
    for path in garbage:
        files.delete(path)
    if untagged or archive:
        files.delete(SWEEPING)
    size, waiting = (sum(found[path].size for path in some) for some in (garbage, unused & spared))
    return Swept(len(garbage), size, waiting)


def is_overdue(writer: Writer, grace: timedelta) -> bool:
    """Whether superseded files have been waiting for more than twice `grace`."""
    listed = writer.store.files.list(manifest.FOLDER)
    written = sorted(
        listed[path].mtime_ns / 1e9 for path in filter(manifest.NAME.fullmatch, listed)
    )
    return len(written) > 1 and written[1] < time.time() - 2 * grace.total_seconds()


def _recently_superseded(files: Files, listed: dict[str, FileInfo], grace: timedelta) -> list[int]:
    """A manifest was current until the next was written, and a reader may have opened it then."""
    if not grace:  # whatever the file system's clock says
        return []
    cutoff = time.time() - grace.total_seconds()
    return [
        number
        for number, successor in pairwise(manifest.numbers(files))
        if listed[manifest.path_of(successor)].mtime_ns / 1e9 > cutoff
    ]


def _paths(writer: Writer, parts: Iterable[Part], *, archive: bool) -> set[str]:
    """The files of `parts`, and with `archive` the WARC files that they list."""
    paths = set()
    for part in parts:
        paths.add(part.path)
        if archive and part.table == WARCS.name:
            # A path misread here would cost a good WARC file.
            require_intact(writer.store.files, [part])
            paths.update(writer.store.read_part(part)["path"].to_pylist())
    return paths


def _abandoned(files: Files) -> dict[str, FileInfo]:
    """Files that killed commands left. Release 0.1 left credentials in inbox/."""
    cutoff = time.time() - _ABANDONED_AFTER
    left = files.list(delivery.FOLDER) | files.list("inbox")
    old = {path: info for path, info in left.items() if info.mtime_ns / 1e9 < cutoff}
    leases = files.list("leases")
    return old | {
        path: info for path, info in leases.items() if TEMP_FILE.fullmatch(info.base_name)
    }
