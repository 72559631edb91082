"""Keep a pool's workers within their memory, while letting one at a time work on a large page.

Resident size is watched from outside. Under a kernel limit an allocation would fail instead, and
a parser that swallows the failure gives a page's text in part, which would read as a change.
"""

import gc
import threading
from contextlib import suppress

import psutil
import pyarrow as pa

from nightcrawl.storage.memory import MB

_GROWTH = 16 * MB


class MemoryWatch:
    """A process may take `share` bytes, and `most` while it holds `turn`."""

    def __init__(self, pid: int, turn: threading.Lock, share: int, most: int) -> None:
        self._pid, self._turn, self._share, self._most = pid, turn, share, most
        self._has_turn = False

    def look(self) -> str | None:
        """Returns why the process must end, if it must. Pauses it while it waits for the turn."""
        with suppress(psutil.Error):  # its pipe tells of its end
            process = psutil.Process(self._pid)
            size = process.memory_info().rss
            if size > self._most:
                return f"it needed over {self._most // MB:,} MB; a higher max_memory gives it more"
            if size <= self._share:
                self.release()
            elif not self._has_turn:
                process.suspend()
                self._has_turn = self._turn.acquire()
                process.resume()
        return None

    def is_past_share(self) -> bool:
        with suppress(psutil.Error):
            return bool(psutil.Process(self._pid).memory_info().rss > self._share)
        return False

    def release(self) -> None:
        if self._has_turn:
            self._has_turn = False
            self._turn.release()


class Sweeper:
    """The worker's side: what one call leaves behind must not count against the next.

    Python collects cycles by the number of objects, and one of them may hold a whole file.
    """

    def __init__(self) -> None:
        self._process = psutil.Process()
        self._swept_to = self._process.memory_info().rss

    def sweep(self) -> None:
        size = self._process.memory_info().rss
        self._swept_to = min(self._swept_to, size)
        if size > self._swept_to + _GROWTH:
            gc.collect()
            pa.system_memory_pool().release_unused()  # trims the C heap, where that can be done
            self._swept_to = self._process.memory_info().rss
