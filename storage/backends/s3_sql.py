"""Let DuckDB read S3 through Python, since its own S3 extension must be downloaded."""

import os
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache, partial
from threading import get_ident
from typing import Any

from fsspec import AbstractFileSystem

from nightcrawl.storage.backends.block_cache import BlockCache
from nightcrawl.storage.backends.s3_bucket import Bucket

PROTOCOL = "store"


class TableFiles(AbstractFileSystem):  # type: ignore[misc]
    """Read-only. A table's file never changes, so its size and its blocks are cached."""

    protocol = PROTOCOL
    cachable = False

    def __init__(self, bucket: Bucket, prefix: str) -> None:
        super().__init__()
        self._bucket, self._prefix = bucket, prefix
        self._size = lru_cache(maxsize=65_536)(self._ask_size)
        self._cache = BlockCache(bucket.read)

    def glob(self, path: str, *_: Any, **__: Any) -> list[str]:
        try:
            return [self.info(path)["name"]]
        except FileNotFoundError:
            return []  # DuckDB then reports it like a missing local file

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        name = self._strip_protocol(path)
        return {"name": name, "type": "file", "size": self._size(name)}

    def modified(self, path: str) -> datetime:
        return datetime(2000, 1, 1, tzinfo=UTC)

    def _open(self, path: str, mode: str = "rb", **_: Any) -> Any:
        if mode != "rb":
            raise PermissionError("A query cannot write to the store")
        return _File(self._size(path), partial(self._cache.read, self._prefix + path))

    def _ask_size(self, path: str) -> int:
        return int(self._bucket.call("head_object", Key=self._prefix + path)["ContentLength"])


class _File:
    """DuckDB's threads share a file and each seeks, then reads. So each has its own position."""

    def __init__(self, size: int, read: Callable[[int, int], bytes]) -> None:
        self.size, self._read = size, read
        self._positions: dict[int, int] = {}

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._positions[get_ident()] = offset + (0, self.tell(), self.size)[whence]
        return self.tell()

    def tell(self) -> int:
        return self._positions.get(get_ident(), 0)

    def read(self, length: int) -> bytes:
        data = self._read(self.tell(), min(length, self.size - self.tell()))
        self.seek(len(data), os.SEEK_CUR)
        return data

    def close(self) -> None:
        """There is nothing to release."""
