"""Delete files that no reader can still need."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise

from pyarrow.fs import FileInfo

from nightcrawl.storage import catalog, delivery, manifest
from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.errors import ManifestError
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.tables.crawl import WARCS
from nightcrawl.storage.verify.parquet import fault_of, require_sound
from nightcrawl.storage.writer import Writer

SET_ASIDE = "damaged"  # the folder where a repair leaves damaged files, which no sweep touches
_ABANDONED_AFTER = 3600  # seconds; a delivery takes a moment


@dataclass(frozen=True, slots=True)
class Swept:
    files: int
    size: int
    waiting: int  # the size of superseded files that were spared for their readers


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
    earlier = set(_earlier_parts(files, recent, archive=archive)) - set(writer.manifest.parts)
    spared = _paths(writer, earlier, archive=archive) | set(map(manifest.path_of, recent))

    unused = found.keys() - current
    # Manifests sort early, so a sweep that is cut short leaves none that names a missing file.
    garbage = sorted(unused - spared)
    if garbage:  # a stock DuckDB client finds its files through the catalog, which may lag
        catalog.refresh(writer.store, writer.manifest)
    for path in garbage:
        files.delete(path)
    size, waiting = (sum(found[path].size for path in some) for some in (garbage, unused & spared))
    return Swept(len(garbage), size, waiting)


def is_overdue(writer: Writer, grace: timedelta) -> bool:
    """Whether garbage has lain for a whole second `grace`."""
    listed = writer.store.files.list(manifest.FOLDER).values()
    written = sorted(info.mtime_ns / 1e9 for info in listed)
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


def _earlier_parts(files: Files, numbers: list[int], *, archive: bool) -> Iterator[Part]:
    """What is damaged has no readers, and may have been repaired since."""
    parts: set[Part] = set()
    for number in numbers:
        with suppress(ManifestError):
            parts.update(manifest.read(files, number).parts)
    return (p for p in parts if not (archive and p.table == WARCS.name and fault_of(files, p)))


def _paths(writer: Writer, parts: Iterable[Part], *, archive: bool) -> set[str]:
    """The files of `parts`, and with `archive` the WARC files that they list."""
    paths = set()
    for part in parts:
        paths.add(part.path)
        if archive and part.table == WARCS.name:
            # A path misread here would cost a good WARC file.
            require_sound(writer.store.files, [part])
            paths.update(writer.store.read_part(part)["path"].to_pylist())
    return paths


def _abandoned(files: Files) -> dict[str, FileInfo]:
    """What killed commands left in mailboxes. inbox/ is the first release's, with credentials."""
    cutoff = time.time() - _ABANDONED_AFTER
    left = files.list(delivery.FOLDER) | files.list("inbox")
    return {path: info for path, info in left.items() if info.mtime_ns / 1e9 < cutoff}
