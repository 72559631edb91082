"""An LRU cache of blocks of remote files, which never change. It is one temporary file.

Parquet is read in many small pieces. Without the cache, each would be a request to S3.
"""

import os
import tempfile
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress

BLOCK = 2**20
_BLOCKS = 1024


class BlockCache:
    def __init__(self, fetch: Callable[[str, int, int], bytes]) -> None:
        """`fetch` takes a file's name, an offset and a length."""
        self._fetch, self._lock = fetch, threading.Lock()
        self._held = OrderedDict[tuple[str, int], tuple[int, int]]()  # offset in `_file`, and size
        self._free = [slot * BLOCK for slot in reversed(range(_BLOCKS))]
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def read(self, name: str, offset: int, length: int) -> bytes:
        end = offset + length
        return b"".join(
            self._piece((name, start), max(offset - start, 0), end - start)
            for start in range(offset - offset % BLOCK, end, BLOCK)
        )

    def _piece(self, block: tuple[str, int], start: int, stop: int) -> bytes:
        with self._lock:
            if block in self._held:
                self._held.move_to_end(block)
                place, size = self._held[block]
                return os.pread(self._file.fileno(), max(0, min(stop, size) - start), place + start)
        data = self._fetch(*block, BLOCK)
        with self._lock, suppress(OSError):  # if the disk is full, the block is not cached
            if block not in self._held:
                if not self._free:
                    self._free.append(self._held.popitem(last=False)[1][0])
                if os.pwrite(self._file.fileno(), data, self._free[-1]) == len(data):
                    self._held[block] = self._free.pop(), len(data)
        return data[start:stop]
