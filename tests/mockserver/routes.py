"""An ordinary page, and the ways real servers go wrong."""

import gzip
import hashlib
import socket
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field

from tests.mockserver.request import Request, Route

HTML = "text/html; charset=utf-8"
_CHUNKED = {"Content-Type": HTML, "Transfer-Encoding": "chunked"}


def _chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)


@dataclass
class Page:
    """A well-behaved answer. A 200 has an ETag, and is a 304 to a client that holds it."""

    body: str | bytes = b""
    status: int = 200
    headers: Mapping[str, object] = field(default_factory=dict)
    content_type: str | None = HTML
    etag: bool = True
    latency: float = 0

    def __call__(self, request: Request) -> None:
        request.pause(self.latency)
        body = self.body.encode() if isinstance(self.body, str) else self.body
        status = self.status
        headers: dict[str, object] = {}
        if self.content_type:
            headers["Content-Type"] = self.content_type
        if self.etag and status == 200:
            headers["ETag"] = f'"{hashlib.sha256(body).hexdigest()[:16]}"'
        headers.update(self.headers)
        if status == 200 and _is_held(request, headers):
            status = 304
        if status in (204, 304):
            body = b""
        else:
            headers.setdefault("Content-Length", len(body))
        request.finish(request.head(status, headers) + (b"" if request.method == "HEAD" else body))


def _is_held(request: Request, headers: Mapping[str, object]) -> bool:
    for condition, validator in ("If-None-Match", "ETag"), ("If-Modified-Since", "Last-Modified"):
        if condition in request.headers:
            return request.headers[condition] == headers.get(validator)
    return False


@dataclass
class Redirect:
    location: str | bytes
    status: int = 302

    def __call__(self, request: Request) -> Route:
        return Page(status=self.status, headers={"Location": self.location})


@dataclass
class CookieRedirect:
    """Sets a cookie and redirects to itself until the cookie comes back."""

    page: Route = field(default_factory=lambda: Page("<p>Welcome back.</p>"))

    def __call__(self, request: Request) -> Route:
        if "seen=yes" in request.headers.get("Cookie", ""):
            return self.page
        headers = {"Location": request.path, "Set-Cookie": "seen=yes; Path=/"}
        return Page(status=302, headers=headers)


class Sequence:
    """Answers with each route in turn, then with the last for good."""

    def __init__(self, *routes: Route) -> None:
        self._routes = list(routes)

    def __call__(self, request: Request) -> Route:
        return self._routes.pop(0) if len(self._routes) > 1 else self._routes[0]


class Chunked:
    """A sound body, cut into the given chunks."""

    def __init__(self, *chunks: bytes) -> None:
        self._wire = b"".join(map(_chunk, [*chunks, b""]))

    def __call__(self, request: Request) -> None:
        request.finish(request.head(200, _CHUNKED) + self._wire)


class BrokenChunks:
    def __call__(self, request: Request) -> None:
        request.finish(request.head(200, _CHUNKED) + _chunk(b"<p>so far") + b"oops\r\nno more")
        request.hang_up()


@dataclass
class SlowDrip:
    """One byte every `interval` seconds for ever, of the body or of the head."""

    interval: float = 0.05
    in_head: bool = False

    def __call__(self, request: Request) -> None:
        head = request.head(200, {"Content-Type": HTML})
        request.write(head[:-2] + b"X-Drip: " if self.in_head else head)
        while True:
            request.pause(self.interval)
            request.write(b"x")


class Stall:
    """Takes the request and never answers."""

    def __call__(self, request: Request) -> None:
        request.socket.recv(1)
        request.hang_up()


@dataclass
class Endless:
    """A body that never ends, as fast as the client takes it."""

    piece: bytes = b"<p>and on</p>\n"

    def __call__(self, request: Request) -> None:
        request.write(request.head(200, _CHUNKED))
        while True:
            request.write(_chunk(self.piece * 1000))


class Reset:
    """A TCP reset in place of an answer."""

    def __call__(self, request: Request) -> None:
        request.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        request.hang_up()


@dataclass
class EarlyHints:
    page: Route = field(default_factory=lambda: Page("<p>The real answer.</p>"))

    def __call__(self, request: Request) -> Route:
        request.write(request.head(103, {"Link": "</style.css>; rel=preload"}))
        return self.page


@dataclass
class Bomb:
    """Gzip of about a kilobyte for each megabyte it inflates to."""

    megabytes: int = 256

    def __call__(self, request: Request) -> Route:
        member = gzip.compress(b" " * 2**20)
        return Page(member * self.megabytes, headers={"Content-Encoding": "gzip"})


@dataclass
class Raw:
    """Exactly these bytes."""

    data: bytes
    close: bool = True

    def __call__(self, request: Request) -> None:
        code = self.data[9:12]
        request.status = int(code) if code.isdigit() else None
        request.finish(self.data)
        if self.close:
            request.hang_up()
