"""Connections kept alive between requests."""

import os
import threading
import time

from nightcrawl.tasks.http.adapter import TapAdapter

# Past this a NAT on the way may have forgotten the connection, and a request would just hang.
_LONGEST_IDLE = 60.0
_MOST = 1024
# Left for requests in flight and for files.
_RESERVED_DESCRIPTORS = 512


def _capacity() -> int:
    descriptors = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    if descriptors < 0:
        return _MOST
    # Half, since a process may hold more than one client.
    return max(16, min(_MOST, (descriptors - _RESERVED_DESCRIPTORS) // 2))


class IdleConnections:
    """At most one for each origin. When there are too many, the longest unused is closed."""

    def __init__(self) -> None:
        self._capacity = _capacity()
        self._adapters: dict[str, tuple[TapAdapter, float]] = {}
        self._lock = threading.Lock()

    def take(self, origin: str) -> TapAdapter | None:
        with self._lock:
            if origin not in self._adapters:
                return None
            adapter, since = self._adapters.pop(origin)
        if time.monotonic() - since < _LONGEST_IDLE and adapter.line.tap.is_quiet():
            return adapter
        adapter.close()
        return None

    def put(self, origin: str, adapter: TapAdapter) -> None:
        with self._lock:
            if origin in self._adapters:
                self._adapters.pop(origin)[0].close()
            self._adapters[origin] = adapter, time.monotonic()
            self._trim()

    def close(self) -> None:
        """Close all, and any that a request still in flight hands back."""
        with self._lock:
            self._capacity = 0
            self._trim()

    def _trim(self) -> None:
        while len(self._adapters) > self._capacity:
            self._adapters.pop(next(iter(self._adapters)))[0].close()
