"""A manifest lists the Parquet files that make up the store at one commit."""

import json
import re
from dataclasses import dataclass, replace

from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.errors import StoreError

FORMAT = 2
FOLDER = "manifests"
_NAME = re.compile(rf"{FOLDER}/(\d{{12}})\.json")


@dataclass(frozen=True, slots=True)
class Part:
    """One Parquet file. A delta may hold rows that replace rows of other files."""

    table: str
    path: str
    rows: int
    size: int
    delta: bool = False
    columns: int = 0  # how many it has; format 1 did not say


@dataclass(frozen=True, slots=True)
class Manifest:
    number: int = 0
    parts: tuple[Part, ...] = ()

    def of(self, table: str) -> list[Part]:
        return [part for part in self.parts if part.table == table]

    def encode(self) -> bytes:
        parts = [{name: getattr(part, name) for name in Part.__slots__} for part in self.parts]
        return json.dumps({"format": FORMAT, "number": self.number, "parts": parts}).encode()


def path_of(number: int) -> str:
    return f"{FOLDER}/{number:012d}.json"


def numbers(files: Files) -> list[int]:
    return sorted(int(name[1]) for path in files.list(FOLDER) if (name := _NAME.fullmatch(path)))


def read(files: Files, number: int) -> Manifest:
    try:
        fields = json.loads(files.read(path_of(number)))
        if fields["format"] > FORMAT:
            raise StoreError(
                f"{files.location} has store format {fields['format']}, and this nightcrawl "
                f"reads up to format {FORMAT}. Upgrade nightcrawl to open it."
            )
        return Manifest(number, tuple(Part(**part) for part in fields["parts"]))
    except (ValueError, KeyError, TypeError) as error:
        raise StoreError(
            f"{files.location}/{path_of(number)} is damaged ({error}). Restore it from a backup, "
            "or move it away to go back to the commit before it."
        ) from error


def latest(files: Files) -> Manifest:
    found = numbers(files)
    return read(files, found[-1]) if found else Manifest()


def fence(files: Files) -> None:
    """Commit nothing new, under the number that a stalled writer would use next."""
    while True:
        last = latest(files)
        empty = replace(last, number=last.number + 1)
        if files.put_if_absent(path_of(empty.number), empty.encode()):
            return
