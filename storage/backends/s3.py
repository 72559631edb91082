"""The files of a store, under a prefix of an S3 bucket."""

import errno
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

import duckdb
import pyarrow.fs

from nightcrawl.storage.backends.files import WRITER, Lock, lock_path
from nightcrawl.storage.backends.s3_bucket import open_bucket
from nightcrawl.storage.backends.s3_lock import S3Lock, inspect
from nightcrawl.storage.backends.s3_sql import PROTOCOL, TableFiles
from nightcrawl.storage.errors import InputError, StoreError

_IN_MEMORY = 8 * 2**20  # bytes of a file that is being written


class S3Files:
    folder: Path | None = None

    def __init__(self, place: str) -> None:
        """`place` is `bucket/prefix`."""
        name, *steps = place.split("/")
        if {".", ".."} & set(steps):
            raise InputError(f"s3://{place} has . or .. in its prefix. Write it out in full.")
        self._bucket = open_bucket(name)
        self._prefix = "".join(f"{step}/" for step in steps if step)
        self._lock: S3Lock | None = None
        self.location = f"s3://{name}/{self._prefix}".removesuffix("/")

    def read(self, path: str, offset: int = 0, length: int | None = None) -> bytes:
        try:
            return self._bucket.read(self._prefix + path, offset, length)
        except FileNotFoundError:
            raise FileNotFoundError(2, "No such file", f"{self.location}/{path}") from None

    @contextmanager
    def create(self, path: str) -> Iterator[BinaryIO]:
        """Upload with one atomic PUT. Its limit of 5 GB is more than any file of a store."""
        with tempfile.SpooledTemporaryFile(_IN_MEMORY) as file:
            try:
                yield cast(BinaryIO, file)
                file.seek(0)
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                raise StoreError(
                    f"{tempfile.gettempdir()} is full, and files for S3 are written there first. "
                    "All that was committed is safe. Free some space, or set TMPDIR."
                ) from error
            self._bucket.call("put_object", Key=self._key_to_change(path), Body=file)

    def put(self, path: str, data: bytes) -> None:
        self._bucket.call("put_object", Key=self._key_to_change(path), Body=data)

    def put_if_absent(self, path: str, data: bytes) -> bool:
        return self._bucket.put_if(self._key_to_change(path), data, replacing=None) is not None

    def exists(self, path: str) -> bool:
        with suppress(FileNotFoundError):
            return bool(self._bucket.call("head_object", Key=self._prefix + path))
        return False

    def list(self, folder: str) -> dict[str, pyarrow.fs.FileInfo]:
        found, request = {}, {"Prefix": f"{self._prefix}{folder}/"}
        while True:
            page = self._bucket.call("list_objects_v2", **request)
            for item in page.get("Contents", ()):
                if not (key := item["Key"]).endswith("/"):
                    found[key.removeprefix(self._prefix)] = pyarrow.fs.FileInfo(
                        key, pyarrow.fs.FileType.File, mtime=item["LastModified"], size=item["Size"]
                    )
            if not page["IsTruncated"]:
                return found
            request["ContinuationToken"] = page["NextContinuationToken"]

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self._bucket.call("delete_object", Key=self._key_to_change(path))

    def try_lock(self, name: str = WRITER, fence: Callable[[], None] | None = None) -> Lock | None:
        if (lock := S3Lock.try_take(self._bucket, self._prefix + lock_path(name))) is None:
            return None
        if name == WRITER:
            self._lock = lock
        try:
            if lock.expired and fence:
                fence()
        except BaseException:
            lock.abandon()
            raise
        return lock

    def is_locked(self, name: str = WRITER) -> bool:
        return inspect(self._bucket, self._prefix + lock_path(name))[0] == "held"

    def attach(self, con: duckdb.DuckDBPyConnection) -> None:
        con.register_filesystem(TableFiles(self._bucket, self._prefix))

    def sql_path(self, path: str) -> str:
        return f"{PROTOCOL}://{path}"

    def _key_to_change(self, path: str) -> str:
        if self._lock:
            self._lock.check()
        return self._prefix + path
