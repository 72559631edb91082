"""A manifest lists the Parquet files that make up the store at one commit.

Each published manifest is also copied to `manifest.copy`. If that copy is ahead of the manifests,
the latest manifest was lost, and a repair restores it from the copy.
"""

import json
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.errors import ManifestError, StoreError
from nightcrawl.storage.file_tags import DATA_FILE

FORMAT = 3
KEY_PREFIX = 100  # characters of a key in `Part.low` and `Part.high`
FOLDER = "manifests"
COPY = "manifest.copy"
CATALOG_STAMP = "crawl.duckdb.stamp"  # begins with a commit's number, since format 1 has no COPY
NAME = re.compile(rf"{FOLDER}/(\d{{12}})\.json")


@dataclass(frozen=True, slots=True)
class Part:
    """One Parquet file. A delta may hold rows that replace rows of other files."""

    table: str
    path: str
    rows: int
    size: int
    delta: bool = False
    columns: int = 0  # how many the file has; 0 in format 1
    ranged: bool = False  # sorted by key, and its range overlaps no other ranged file's
    # The first characters of its lowest and highest key, if known.
    low: str | None = None
    high: str | None = None
    commit: int = 0  # the last that wrote one of its rows, in a keyed table; 0 in older files

    def may_hold(self, key: str) -> bool:
        return self.low is None or self.high is None or self.low <= key[:KEY_PREFIX] <= self.high


@dataclass(frozen=True, slots=True)
class Manifest:
    number: int = 0
    parts: tuple[Part, ...] = ()

    def of(self, table: str) -> list[Part]:
        return [part for part in self.parts if part.table == table]

    def since(self, table: str, number: int) -> list[Part]:
        """A keyed table's files with rows that were written after the commit `number`."""
        return [part for part in self.of(table) if part.commit > number]

    def encode(self) -> bytes:
        parts = [{name: getattr(part, name) for name in Part.__slots__} for part in self.parts]
        fields = {"format": FORMAT, "number": self.number, "parts": parts}
        return json.dumps(fields | {"crc32": _checksum(fields)}).encode()


def path_of(number: int) -> str:
    return f"{FOLDER}/{number:012d}.json"


def numbers(files: Files) -> list[int]:
    return sorted(int(name[1]) for path in files.list(FOLDER) if (name := NAME.fullmatch(path)))


def read(files: Files, number: int) -> Manifest:
    return replace(_read(files, path_of(number)), number=number)


def copy(files: Files) -> Manifest | None:
    """The copy is not synced to disk, so after a power cut it may be stale or unreadable."""
    with suppress(OSError, ManifestError):
        return _read(files, COPY)
    return None


def highest_known_number(files: Files) -> int:
    """The highest commit that is known, from outside the manifests, to have been published."""
    number = found.number if (found := copy(files)) else 0
    if not found and files.folder:
        with suppress(OSError, ValueError):
            number = int(files.read(CATALOG_STAMP).partition(b" ")[0])
    return number


def latest_number(files: Files) -> int:
    """0 where there is no store. Raises if the latest manifest is lost."""
    known = highest_known_number(files)  # read first, since a writer may commit meanwhile
    number = max(numbers(files), default=0)
    if not number and holds_data(files) and not (number := max(numbers(files), default=0)):
        raise ManifestError(files.location, path_of(known) if known else FOLDER, "is missing")
    if 0 < number < known:
        raise ManifestError(files.location, path_of(known), "is missing")
    return number


def holds_data(files: Files) -> bool:
    found = (path for folder in ("tables", "warc") for path in files.list(folder))
    return any(map(DATA_FILE.fullmatch, found))


def latest(files: Files) -> Manifest:
    return read(files, number) if (number := latest_number(files)) else Manifest()


def publish(files: Files, commit: Manifest) -> bool:
    """Create the manifest. Returns False if another writer has used its number."""
    data = commit.encode()
    if not files.put_if_absent(path_of(commit.number), data):
        return False
    with suppress(StoreError):  # the commit stands, and a full disk will stop the next
        files.put(COPY, data)
    return True


def fence(files: Files) -> None:
    """Shut out a stalled writer, with an empty commit under the number that it would use next."""
    while True:
        last = latest(files)
        if publish(files, replace(last, number=last.number + 1)):
            return


def _read(files: Files, path: str) -> Manifest:
    try:
        fields = dict(json.loads(files.read(path)))
        if (written := fields.pop("crc32", None)) not in (None, _checksum(fields)):
            raise ValueError(f"its checksum is not {written}")
        if fields["format"] > FORMAT:
            raise StoreError(
                f"{files.location} has store format {fields['format']}, and this nightcrawl "
                f"reads up to format {FORMAT}. Upgrade nightcrawl to open it."
            )
        return Manifest(fields["number"], tuple(Part(**part) for part in fields["parts"]))
    except (ValueError, KeyError, TypeError) as error:
        raise ManifestError(files.location, path, f"is damaged ({error})") from error


def _checksum(fields: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(fields).encode())
