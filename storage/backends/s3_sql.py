"""Let DuckDB read a store's tables through Python, since its own S3 support is a download."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import pyarrow as pa
from fsspec import AbstractFileSystem
from fsspec.spec import AbstractBufferedFile

from nightcrawl.storage.backends.s3_bucket import Bucket

PROTOCOL = "store"
_SMALL = 256 * 1024  # bytes; most files are deltas, which every query reads


class TableFiles(AbstractFileSystem):  # type: ignore[misc]
    """Read-only. A table's file never changes, so nothing is asked about it twice."""

    protocol = PROTOCOL
    cachable = False

    def __init__(self, bucket: Bucket, prefix: str) -> None:
        super().__init__()
        self._bucket, self._prefix = bucket, prefix
        self._size = lru_cache(maxsize=65_536)(self._ask_size)
        self._whole = lru_cache(maxsize=256)(self._download)

    def glob(self, path: str, *_: Any, **__: Any) -> list[str]:
        try:
            return [self.info(path)["name"]]
        except FileNotFoundError:
            return []  # DuckDB then tells of it as it does of a local file

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        name = self._strip_protocol(path)
        return {"name": name, "type": "file", "size": self._size(name)}

    def modified(self, path: str) -> datetime:
        return datetime(2000, 1, 1, tzinfo=UTC)

    def cat_file(self, path: str, start: int, end: int, **_: Any) -> bytes:
        return self._bucket.read(self._prefix + path, start, end - start)

    def _open(self, path: str, mode: str = "rb", **_: Any) -> Any:
        if mode != "rb":
            raise PermissionError("A query cannot write to the store")
        if (size := self._size(path)) <= _SMALL:
            return pa.BufferReader(self._whole(path))
        return AbstractBufferedFile(self, path, size=size, cache_type="none")

    def _ask_size(self, path: str) -> int:
        return int(self._bucket.call("head_object", Key=self._prefix + path)["ContentLength"])

    def _download(self, path: str) -> bytes:
        return self._bucket.read(self._prefix + path)
