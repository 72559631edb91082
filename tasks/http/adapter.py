"""A requests transport adapter over one tapped connection, and the requests that it sends.

It is called directly. A `Session` would inflate the bodies of redirects, fail on a Latin-1
Location and send credentials from .netrc.

Every private hook of urllib3 and `http.client` is here. The archive needs them: the public
interface gives a body that is already de-chunked, and warcio's `capture_http` misses requests
made from threads.
"""

import http.client
import re
import urllib.request
from collections.abc import Mapping
from http.cookiejar import CookieJar
from io import BytesIO
from typing import Any, cast
from urllib.response import addinfourl

from requests import PreparedRequest, Response
from requests.adapters import HTTPAdapter
from requests.structures import CaseInsensitiveDict
from urllib3 import HTTPConnectionPool, HTTPResponse
from urllib3.connection import HTTPConnection

from nightcrawl.tasks.http.dial import Line
from nightcrawl.tasks.http.exchange import FetchError, Headers
from nightcrawl.tasks.http.head import Head, read_head
from nightcrawl.tasks.http.tap import Tap
from nightcrawl.tasks.web.reasons import Reason
from nightcrawl.tasks.web.urls import origin_of

_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_LINE_BREAK = re.compile(r"[\r\n\0]")


class _Response(http.client.HTTPResponse):
    """Reads the head through `read_head`, and leaves the body's framing to its parent."""

    head: Head

    def begin(self) -> None:
        self.head = head = read_head(cast(Tap, self.fp))
        self.status, self.reason, self.version = head.status, "", 11
        self.headers = self.msg = http.client.HTTPMessage()
        self.chunked, self.chunk_left, self.length = False, None, None
        # RFC 9112 6.3, in its order.
        if head.status in (204, 304):
            self.length = 0
        elif "chunked" in head.headers.tokens("transfer-encoding"):
            self.chunked = True
        elif lengths := {
            int(text) for text in head.headers.tokens("content-length") if text.isdecimal()
        }:
            if len(lengths) > 1:
                raise FetchError(Reason.BAD_RESPONSE, "the Content-Length headers disagree")
            self.length = lengths.pop()
            self.headers["Content-Length"] = str(self.length)  # for urllib3 to enforce
        self.will_close = not head.keep_alive or (self.length is None and not self.chunked)


class _Connection(HTTPConnection):
    response_class = _Response

    def __init__(self, *, adapter: "TapAdapter", **options: Any) -> None:
        super().__init__(**options)
        self._adapter = adapter

    @property
    def is_connected(self) -> bool:
        return True  # the client has just looked

    def connect(self) -> None:
        self.sock = self._adapter.line.tap

    def putrequest(self, method: str, url: str, *flags: bool, **named: bool) -> None:
        # urllib3 re-quotes the target, and some servers tell `[` from `%5B`.
        super().putrequest(method, self._adapter.target, *flags, **named)


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Connection


class TapAdapter(HTTPAdapter):
    """Sends requests down a line that is already open, guarded and encrypted."""

    def __init__(self, line: Line) -> None:
        super().__init__(max_retries=0)
        self.line = line
        self.target = "/"
        self._pool = _Pool("tapped", adapter=self)

    def ask(self, request: PreparedRequest) -> tuple[Head, HTTPResponse]:
        """Send the request and read the head. The body is left to be read."""
        url = cast(str, request.url)
        self.target = url if self.line.forwarder else url[len(origin_of(url)) :] or "/"
        stream = self.send(request, stream=True).raw
        self._response = cast(_Response, stream._original_response)
        return self._response.head, stream

    def is_reusable(self) -> bool:
        """Whether the last response was read to its end, on a connection that stays open."""
        response, tap = self._response, self.line.tap
        return response.isclosed() and not response.will_close and tap.position == len(tap.received)

    def get_connection_with_tls_context(self, *_: Any, **__: Any) -> HTTPConnectionPool:
        return self._pool

    def cert_verify(self, *_: Any, **__: Any) -> None:
        """Done in the handshake, with a shared context that loads the authorities once."""

    def request_url(self, *_: Any, **__: Any) -> str:
        return "/"  # see `_Connection.putrequest`

    def build_response(self, req: PreparedRequest, resp: Any) -> Response:
        # The parent's would go on to parse cookies and a charset, which nothing here reads.
        response = Response()
        response.raw = resp
        return response

    def close(self) -> None:
        self._pool.close()
        self.line.tap.socket.close()
        self.line.tap.received.clear()  # now, rather than when the pool's cycle is collected


def prepare(
    url: str, headers: Mapping[str, str], cookies: CookieJar | None, body: bytes | None = None
) -> PreparedRequest:
    """Filled in by hand, because `PreparedRequest.prepare` would re-quote the URL."""
    request = PreparedRequest()
    request.method, request.url, request.body = "GET" if body is None else "POST", url, body
    fields: CaseInsensitiveDict[Any] = CaseInsensitiveDict(Host=origin_of(url).partition("//")[2])
    for name, value in headers.items():
        fields[name] = _encode(name, value)
    if cookies and (cookie := _cookie_header(url, cookies)):
        given = [fields["Cookie"]] if "Cookie" in fields else []
        fields["Cookie"] = b"; ".join([*given, _encode("Cookie", cookie)])
    if body is not None:
        fields["Content-Length"] = str(len(body))
    request.headers = fields
    return request


def keep_cookies(url: str, headers: Headers, cookies: CookieJar) -> None:
    if offered := headers.getlist("set-cookie"):
        message = http.client.HTTPMessage()
        for cookie in offered:
            message["Set-Cookie"] = cookie
        response: Any = addinfourl(BytesIO(), message, url)
        cookies.extract_cookies(response, urllib.request.Request(url))


def _cookie_header(url: str, cookies: CookieJar) -> str | None:
    request = urllib.request.Request(url)
    cookies.add_cookie_header(request)
    return request.get_header("Cookie")


def _encode(name: str, value: str) -> bytes:
    # Checked here, since the message of `http.client` would quote the value, perhaps a secret.
    if not _NAME.fullmatch(name):
        raise FetchError(Reason.CONNECTION, "not sent: a header's name is not one word; correct it")
    if _LINE_BREAK.search(value):
        raise FetchError(Reason.CONNECTION, f"not sent: put the header {name} on one line")
    try:
        return value.encode("latin-1")  # so that an ETag goes back as it came
    except UnicodeEncodeError:
        return value.encode(errors="replace")
