"""A request as the server saw it: the log entry, and the means to answer."""

import socket
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from http.client import responses

from urllib3 import HTTPHeaderDict


@dataclass
class Request:
    method: str
    path: str
    headers: HTTPHeaderDict
    raw: bytes = field(repr=False)
    connection: int  # counts from 0 on each server
    started: float
    socket: "socket.socket" = field(repr=False)
    stopping: threading.Event = field(repr=False)
    body: bytes = b""
    status: int | None = None
    ended: float | None = None

    def head(self, status: int, headers: Mapping[str, object]) -> bytes:
        """Log the status and render a response head. A list value repeats its header."""
        self.status = status
        lines = [f"HTTP/1.1 {status} {responses.get(status, 'Unknown')}".encode()]
        for name, values in headers.items():
            for value in values if isinstance(values, list) else [values]:
                text = value if isinstance(value, bytes) else str(value).encode()
                lines.append(name.encode() + b": " + text)
        return b"\r\n".join([*lines, b"", b""])

    def write(self, data: bytes) -> None:
        self.socket.sendall(data)

    def finish(self, data: bytes) -> None:
        """Stamp the end before the last bytes go, so no client can act before it is logged."""
        self.ended = time.time()
        self.write(data)

    def pause(self, seconds: float) -> None:
        if seconds and self.stopping.wait(seconds):
            self.hang_up()

    def hang_up(self) -> None:
        raise ConnectionAbortedError


# A route answers by itself and returns None, or returns another route to answer for it.
Route = Callable[[Request], "Route | None"]
