"""Delete files that no reader can still need."""

import time
from dataclasses import dataclass
from datetime import timedelta

from storage import manifest
from storage.tables.crawl import WARCS
from storage.writer import Writer


@dataclass(frozen=True, slots=True)
class Swept:
    files: int
    size: int


def sweep(writer: Writer, grace: timedelta, *, archive: bool = False) -> Swept:
    """Remove uncommitted leftovers, and what was superseded more than `grace` ago.

    No task may be at work. Looking for leftover WARC files lists the whole archive, so it is done
    only when `archive` is set.
    """
    files = writer.store.files
    numbers, manifests = manifest.numbers(files), files.list(manifest.FOLDER)
    cutoff = time.time() - grace.total_seconds()
    # A manifest was current until the next was written, and a reader may have opened it then.
    live = [
        number
        for number, successor in zip(numbers, [*numbers[1:], None], strict=True)
        if successor is None or manifests[manifest.path_of(successor)].mtime_ns / 1e9 > cutoff
    ]
    needed = {manifest.path_of(number) for number in live}
    archive_lists: set[str] = set()
    for number in live:
        for part in manifest.read(files, number).parts:
            needed.add(part.path)
            if part.table == WARCS.name:
                archive_lists.add(files.sql_path(part.path))
    found = manifests | files.list("tables")
    if archive:
        found |= files.list("warc")
        if archive_lists:
            listed = writer.con.execute(
                "SELECT DISTINCT path FROM read_parquet(?)", [sorted(archive_lists)]
            )
            needed.update(path for (path,) in listed.fetchall())
    # Manifests sort first, so a sweep that is cut short leaves none that names a missing file.
    garbage = sorted(found.keys() - needed)
    for path in garbage:
        files.delete(path)
    return Swept(len(garbage), sum(found[path].size for path in garbage))
