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
    """A process may use `share` bytes, and more while it holds the pool's lock `turn`.

    It may then use `assured` bytes, or what this process and its other children leave of `total`.
    """

    def __init__(
        self, pid: int, turn: threading.Lock, share: int, assured: int, total: int = 0
    ) -> None:
        self._pid, self._turn = pid, turn
        self._share, self._assured, self._total = share, assured, total
        self._has_turn = False

    def check(self) -> str | None:
        """Returns a reason if the process must be killed. Suspends it while it waits for `turn`."""
        with suppress(psutil.Error):  # it has ended, which the reader of its pipe will notice
            process = psutil.Process(self._pid)
            size = process.memory_info().rss
            if size > self._assured and _resident_in_all() > self._total:
                return f"it needed over {size // MB:,} MB; a higher max_memory gives it more"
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


def _resident_in_all() -> int:
    own, total = psutil.Process(), 0
    for process in (own, *own.children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


class GarbageCollector:
    """Runs in the worker, so that one call's garbage does not count against the next call.

    Python collects cycles by the number of objects, and one of them may hold a whole file.
    """

    def __init__(self) -> None:
        self._process = psutil.Process()
        self._baseline = self._process.memory_info().rss

    def collect_if_grown(self) -> None:
        size = self._process.memory_info().rss
        self._baseline = min(self._baseline, size)
        if size > self._baseline + _GROWTH:
            gc.collect()
            pa.system_memory_pool().release_unused()  # trims the C heap, where that can be done
            self._baseline = self._process.memory_info().rss
