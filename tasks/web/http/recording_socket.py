"""A socket wrapper that records the bytes of the current exchange and obeys its deadline."""

import re
import socket
from typing import Self

from urllib3.util import wait_for_read

from nightcrawl.tasks.web.http.event_loop import READ, WRITE
from nightcrawl.tasks.web.http.exchange import Deadline, FetchError
from nightcrawl.tasks.web.reasons import Reason

_READ_SIZE = 65536
_MAX_BUFFERED = 2**20
BLANK_LINE = re.compile(rb"\n\r?\n")


class RecordingSocket:
    """Acts as both the socket and its file, as far as `http.client` uses them.

    The record of what was received is also the read buffer, so nothing is copied twice.
    """

    def __init__(self, sock: socket.socket, deadline: Deadline) -> None:
        self.socket = sock
        self.begin(deadline)

    def begin(self, deadline: Deadline) -> None:
        """Forget the last exchange."""
        self.deadline = deadline
        self.sent = b""
        self.received = bytearray()
        self.position = 0

    def drain(self) -> bytearray:
        """Return the bytes that have been read, and drop them from the buffer."""
        taken = self.received[: self.position]
        del self.received[: self.position]
        self.position = 0
        return taken

    def is_quiet(self) -> bool:
        """False if the server has hung up, or sent more than it announced."""
        return self.position == len(self.received) and not wait_for_read(self.socket, 0)

    def sendall(self, data: bytes) -> None:
        try:
            while data:
                count = self.deadline.retry(self.socket, WRITE, self.socket.send, data)
                self.sent += data[:count]
                data = data[count:]
        except OSError as error:
            raise _lost(error) from None

    def readline(self, size: int) -> bytes:
        searched = self.position
        while (end := self.received.find(b"\n", searched)) < 0:
            searched = len(self.received)
            if searched - self.position >= size or not self._fill():
                return self._take(size)
        return self._take(min(size, end + 1 - self.position))

    def skip_headers(self, most: int) -> bool:
        """From the start of a line, pass the next blank one. False if none ends by byte `most`."""
        searched = self.position - 1
        while not (blank := BLANK_LINE.search(self.received, searched, most)):
            searched = max(searched, len(self.received) - 2)
            if len(self.received) >= most or not self._fill():
                return False
        self.position = blank.end()
        return True

    def read(self, size: int) -> bytes:
        while len(self.received) - self.position < size and self._fill():
            pass
        return self._take(size)

    def read1(self, size: int) -> bytes:
        if size and self.position == len(self.received):
            self._fill()
        return self._take(size)

    def makefile(self, mode: str) -> Self:
        return self

    def settimeout(self, seconds: float | None) -> None:
        """Ignored: the deadline applies instead."""

    def flush(self) -> None:
        """Writes are not buffered."""

    def close(self) -> None:
        """The socket outlives each response; its adapter closes it."""

    def _take(self, size: int) -> bytes:
        if size < 0:
            raise FetchError(Reason.BAD_RESPONSE, "a chunk has a negative size")
        data = bytes(self.received[self.position : self.position + size])
        self.position += len(data)
        return data

    def _fill(self) -> bool:
        if len(self.received) > _MAX_BUFFERED:
            raise endless()
        try:
            data = self.deadline.retry(self.socket, READ, self.socket.recv, _READ_SIZE)
        except OSError as error:
            raise _lost(error) from None
        self.received += data
        return bool(data)


def endless() -> FetchError:
    return FetchError(Reason.TOO_LARGE, "headers or chunk framing go on without end")


def _lost(error: OSError) -> FetchError:
    return FetchError(Reason.CONNECTION, f"the connection was lost: {error.strerror or error}")
