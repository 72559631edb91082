"""The result of one request, and its time limit."""

import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from nightcrawl.storage.archive.warc import sha1_digest
from nightcrawl.tasks.web.http import event_loop
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls.normalize import from_location

T = TypeVar("T")

# No call blocks for longer, so a deadline or an abort is noticed within this many seconds.
TICK = 0.1


class Headers:
    """Response headers by case-insensitive name. Values are Latin-1, so no byte is lost."""

    __slots__ = ("_values",)

    def __init__(self, fields: Iterable[tuple[str, str]] = ()) -> None:
        self._values: dict[str, list[str]] = {}
        for name, value in fields:
            self._values.setdefault(name.lower(), []).append(value)

    def get(self, name: str) -> str | None:
        """The first value. A repeated Location or ETag is no list to be joined."""
        values = self._values.get(name.lower())
        return values[0] if values else None

    def getlist(self, name: str) -> list[str]:
        return list(self._values.get(name.lower(), ()))

    def items(self) -> list[tuple[str, str]]:
        return [(name, value) for name, values in self._values.items() for value in values]

    def tokens(self, name: str) -> list[str]:
        """The items of a comma-separated header, in lower case."""
        values = self._values.get(name.lower(), ())
        return [item.strip().lower() for value in values for item in value.split(",")]


@dataclass(frozen=True, slots=True)
class Exchange:
    """With a `failure` the bodies are empty; the head and status are there if they arrived."""

    url: str
    request: bytes = b""  # as sent, with credentials redacted; empty if nothing was sent
    head: bytes = b""  # the final status line and headers as received, with the blank line
    wire_body: bytes = field(default=b"", repr=False)  # chunk framing and content coding intact
    body: bytes = field(default=b"", repr=False)  # decoded
    status: int | None = None
    headers: Headers = field(default_factory=Headers)
    media_type: str = ""  # lower case, without parameters; sniffed when not declared
    address: str | None = None  # the server's; unknown behind a proxy
    elapsed: float = 0.0  # seconds
    truncated: bool = False  # the body was cut at the size limit
    failure: Refusal | None = None  # a fault of transport, never an HTTP status
    large: bool = False  # it blocks other large bodies until `Client.release`

    @property
    def payload_digest(self) -> str:
        return sha1_digest(self.wire_body)

    @property
    def is_redirect(self) -> bool:
        return 300 <= (self.status or 0) < 400 and self.status != 304

    @property
    def location(self) -> str | None:
        """Where a 3xx's Location header points, if that is an http or https URL."""
        if not 300 <= (self.status or 0) < 400:
            return None
        return from_location((self.headers.get("location") or "").encode("latin-1"), self.url)


class FetchError(Exception):
    """Carries a failure up to the client. Not an OSError, which urllib3 would rewrap."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.refusal = Refusal(reason, detail)


@dataclass(frozen=True, slots=True)
class Deadline:
    """One time limit for a whole request. A socket's own timeout starts afresh at every byte."""

    seconds: float
    aborted: threading.Event
    started: float = field(default_factory=time.monotonic)
    _stalled: float = field(default_factory=event_loop.stalled)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def check(self) -> None:
        if self.aborted.is_set():
            raise FetchError(Reason.INTERRUPTED, "the crawl was stopped")
        if self.elapsed >= self.seconds and self._active_seconds() >= self.seconds:
            detail = f"no whole response within {self.seconds:g} s; a longer --timeout may help"
            raise FetchError(Reason.TIMEOUT, detail)

    def wait(self, ready: Callable[[float], bool], seconds: float) -> bool:
        """Ask `ready(timeout)` until it is true. False if `seconds` pass first."""
        until = self.elapsed + seconds
        while not event_loop.try_blocking(ready, TICK):
            self.check()
            if self.elapsed >= until:
                return False
        return True

    def retry(self, sock: socket.socket, event: int, call: Callable[..., T], *given: object) -> T:
        """Repeat a call on a non-blocking socket until it succeeds."""
        event_loop.yield_if_due()
        while True:
            self.check()
            try:
                return call(*given)
            except BlockingIOError:
                needed = event
            except ssl.SSLWantReadError:
                needed = event_loop.READ
            except ssl.SSLWantWriteError:
                needed = event_loop.WRITE
            event_loop.wait({sock.fileno(): needed}, TICK)

    def _active_seconds(self) -> float:
        """The elapsed time, less the time for which the event loop was too busy to read."""
        return self.elapsed - (event_loop.stalled() - self._stalled)
