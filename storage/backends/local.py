"""The files of a store, in a folder."""

import errno
import fcntl
import glob
import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import pyarrow.fs
from filelock import FileLock, Timeout

from nightcrawl.storage.backends.files import WRITER, Lock, lock_path
from nightcrawl.storage.errors import StoreError

if TYPE_CHECKING:  # workers run no SQL, and are lighter without it
    from duckdb import DuckDBPyConnection


class LocalFiles:
    def __init__(self, folder: Path) -> None:
        self._root = folder.expanduser().resolve()
        self._fs = pyarrow.fs.LocalFileSystem()
        self.folder: Path | None = self._root
        self.location = str(self._root)

    def read(self, path: str, offset: int = 0, length: int | None = None) -> bytes:
        with self._fs.open_input_file(str(self._root / path)) as file:
            file.seek(offset)
            return bytes(file.read(length))

    @contextmanager
    def create(self, path: str) -> Iterator[BinaryIO]:
        with self._writing(path) as target:
            try:
                with self._fs.open_output_stream(str(target), compression=None) as file:
                    yield file
                sync(target)
                sync(target.parent)
            except BaseException:
                target.unlink(missing_ok=True)
                raise

    def put(self, path: str, data: bytes) -> None:
        with self._temporary_file(path, data, mode=0o600) as (temporary, target):
            temporary.replace(target)

    def put_if_absent(self, path: str, data: bytes) -> bool:
        with self._temporary_file(path, data, mode=0o666) as (temporary, target):
            sync(temporary)
            try:
                os.link(temporary, target)
            except FileExistsError:
                return False
            sync(target.parent)
            return True

    def exists(self, path: str) -> bool:
        return (self._root / path).exists()

    def list(self, folder: str) -> dict[str, pyarrow.fs.FileInfo]:
        if not (self._root / folder).is_dir():
            return {}
        below = pyarrow.fs.FileSelector(
            str(self._root / folder), recursive=True, allow_not_found=True
        )
        start = len(self._root.as_posix()) + 1
        return {info.path[start:]: info for info in self._fs.get_file_info(below) if info.is_file}

    def delete(self, path: str) -> None:
        (self._root / path).unlink(missing_ok=True)

    def try_lock(self, name: str = WRITER, fence: Callable[[], None] | None = None) -> Lock | None:
        with self._writing(lock_path(name)) as target:
            lock = FileLock(target, thread_local=False)
            for _ in range(100):
                with suppress(Timeout):
                    lock.acquire(blocking=False)
                    return lock
                if self.is_locked(name):
                    break
                time.sleep(0.01)  # another process held the lock briefly, in `is_locked`
        return None

    def is_locked(self, name: str = WRITER) -> bool:
        try:
            with (self._root / lock_path(name)).open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def attach(self, con: "DuckDBPyConnection") -> None:
        """DuckDB reads local files by itself."""

    def sql_path(self, path: str) -> str:
        return glob.escape(str(self._root / path))

    @contextmanager
    def _temporary_file(self, path: str, data: bytes, *, mode: int) -> Iterator[tuple[Path, Path]]:
        with self._writing(path) as target:
            temporary = target.with_name(f".{uuid.uuid4().hex}.draft")
            try:
                temporary.touch(mode)
                temporary.write_bytes(data)
                yield temporary, target
            finally:
                temporary.unlink(missing_ok=True)

    @contextmanager
    def _writing(self, path: str) -> Iterator[Path]:
        target = self._root / path
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            yield target
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise StoreError(
                    f"The disk that holds {self._root} is full ({os.strerror(error.errno)}). "
                    "All that was committed is safe. Free some space, then run the command again."
                ) from error
            raise StoreError(
                f"Cannot write {target}: {error.strerror or error}. "
                "Check the folder and its permissions, or choose another with --store."
            ) from error


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
