"""Which of the files in a store's folders that store is known to have written.

No other file is ever deleted or moved, even if its name looks like one of ours.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import duckdb

from nightcrawl.storage import file_tags, manifest
from nightcrawl.storage.archive.records import WarcFile
from nightcrawl.storage.backends.files import TEMP_FILE
from nightcrawl.storage.errors import ManifestError, StoreError
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.scratch import WORKING_FILE
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import WARCS

SET_ASIDE = "damaged"  # where a repair puts damaged files; no sweep deletes them
WORKING_FOLDERS = "leases", "queue", "deliveries", "inbox"  # the last is release 0.1's
# Lists the untagged files that a sweep is deleting, since the manifests that list them go first.
SWEEPING = "sweep.unfinished"
# Exists until a purge has deleted its last old file. Before the commit, it holds the target.
PURGING = "purge.unfinished"
_FOLDERS = manifest.FOLDER, "tables", "warc", SET_ASIDE, *WORKING_FOLDERS


class OwnFiles:
    """Answers `path in own`. `con` shows the store's `runs`."""

    def __init__(self, store: Store, con: duckdb.DuckDBPyConnection) -> None:
        self._store, self._files, self._con = store, store.files, con

    def __contains__(self, path: str) -> bool:
        folder, _, rest = path.partition("/")
        name = path.rpartition("/")[2]
        if TEMP_FILE.fullmatch(name) or manifest.NAME.fullmatch(path):
            return True
        if folder in WORKING_FOLDERS:
            return bool(WORKING_FILE.fullmatch(name)) or path == "queue/writer.key"
        if folder == SET_ASIDE:
            return bool(manifest.NAME.fullmatch(rest)) or file_tags.may_be_own(rest, self._keys)
        if not (data := file_tags.DATA_FILE.fullmatch(path)):
            return False
        if self.has_own_tag(path) or path in self._being_swept:
            return True
        if folder == "tables":
            return path in self._listed_parts
        return path in self._listed_warcs or (not data["tag"] and self.is_of_own_run(path))

    def foreign(self) -> list[str]:
        """The other files of the store's folders."""
        found = (path for folder in _FOLDERS for path in self._files.list(folder))
        return sorted(path for path in found if path not in self and self._files.exists(path))

    def has_own_tag(self, path: str) -> bool:
        return file_tags.has_own_tag(path, self._keys)

    def is_of_own_run(self, warc: str) -> bool:
        """A WARC file's first record has the file's name, and the id of the run that wrote it."""
        try:
            info = WarcFile(self._files, warc).record(0)
        except StoreError:
            return False
        run = re.search(rb"^isPartOf: ([\w-]+)", info.block, re.MULTILINE)
        if not run or info.headers.get("WARC-Filename") != warc.rpartition("/")[2]:
            return False
        known = self._con.execute("FROM stored.runs WHERE run_id = ?", [run[1].decode()])
        return bool(known.fetchall())

    @cached_property
    def _keys(self) -> list[bytes]:
        return file_tags.keys(self._files)

    @cached_property
    def _being_swept(self) -> set[str]:
        with suppress(FileNotFoundError, ValueError):
            return set(json.loads(self._files.read(SWEEPING)))
        return set()

    @cached_property
    def _listed_parts(self) -> dict[str, Part]:
        return {part.path: part for part in parts_of(self._store, manifest.numbers(self._files))}

    @cached_property
    def _listed_warcs(self) -> set[str]:
        paths = set()
        for part in self._listed_parts.values():
            if part.table == WARCS.name:
                with suppress(StoreError):
                    for rows in self._store.read_batches(part):
                        paths.update(rows["path"].to_pylist())
        return paths


def parts_of(store: Store, commits: Iterable[int]) -> set[Part]:
    """The files of these commits. A commit whose manifest cannot be read is skipped."""
    parts: set[Part] = set()
    for number in commits:
        with suppress(ManifestError, FileNotFoundError):
            parts.update(manifest.read(store.files, number).parts)
    return parts
