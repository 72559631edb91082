"""The files of a store, by paths relative to its root. Each backend implements this."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Protocol

import pyarrow.fs

if TYPE_CHECKING:  # workers run no SQL, and are lighter without it
    from duckdb import DuckDBPyConnection

WRITER = "writer"
_CHUNK = 8 * 2**20
TEMP_FILE = re.compile(r"\.[0-9a-f-]{32,36}\.draft(\.wal)?")  # the name of an unfinished file


class Lock(Protocol):
    def release(self) -> None: ...


class Files(Protocol):
    """What the store needs of a file system. A missing file raises FileNotFoundError."""

    location: str
    folder: Path | None  # None for an object store

    def read(self, path: str, offset: int = 0, length: int | None = None) -> bytes: ...

    def create(self, path: str) -> AbstractContextManager[BinaryIO]:
        """Write a new, uniquely named file. It is durable once the block ends."""

    def put(self, path: str, data: bytes) -> None:
        """Replace a small, transient file atomically. Only its owner may read it."""

    def put_if_absent(self, path: str, data: bytes) -> bool:
        """Create a file atomically and durably. False if it exists, so only one caller wins."""

    def exists(self, path: str) -> bool: ...

    def list(self, folder: str) -> dict[str, pyarrow.fs.FileInfo]:
        """Every file below `folder`, by its path in the store."""

    def delete(self, path: str) -> None:
        """Remove a file, if it is there."""

    def try_lock(self, name: str = WRITER, fence: Callable[[], None] | None = None) -> Lock | None:
        """Take a lock, or return None if it is held. A lock is freed when its holder dies.

        `fence` is called if the last holder may have stalled rather than died, to shut it out. The
        writer's lock needs a `fence`, so take that lock through `Writer`.
        """

    def is_locked(self, name: str = WRITER) -> bool:
        """Whether a lock has a live holder. The check never makes a `try_lock` fail."""

    def attach(self, con: "DuckDBPyConnection") -> None:
        """Let `con` read the paths that `sql_path` gives."""

    def sql_path(self, path: str) -> str: ...


def read_chunks(files: Files, path: str) -> Iterator[bytes]:
    offset = 0
    while chunk := files.read(path, offset, _CHUNK):
        yield chunk
        if len(chunk) < _CHUNK:
            return
        offset += _CHUNK


def lock_path(name: str) -> str:
    if name == WRITER:
        return "writer.lock"
    return f"turns/{hashlib.sha256(name.encode()).hexdigest()[:16]}.lock"
