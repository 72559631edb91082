"""A requests transport adapter over one recorded connection, and the requests that it sends.

It is called directly. A `Session` would inflate the bodies of redirects, fail on a Latin-1
Location and send credentials from .netrc.

Every private hook of urllib3 and `http.client` is here. The archive needs them: the public
interface gives a body that is already de-chunked, and warcio's `capture_http` misses requests
made from threads.
"""

import http.client
import re
from collections.abc import Mapping
from http.cookiejar import CookieJar
from typing import Any, cast

from requests import PreparedRequest
from requests.adapters import HTTPAdapter
from requests.structures import CaseInsensitiveDict
from urllib3 import HTTPResponse
from urllib3.connection import HTTPConnection

from nightcrawl.tasks.web.http.connect import Connection
from nightcrawl.tasks.web.http.cookies import cookies_for
from nightcrawl.tasks.web.http.exchange import FetchError
from nightcrawl.tasks.web.http.head import Head, read_head
from nightcrawl.tasks.web.http.recording_socket import RecordingSocket
from nightcrawl.tasks.web.reasons import Reason
from nightcrawl.tasks.web.urls.normalize import origin_of

_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_LINE_BREAK = re.compile(r"[\r\n\0]")


class _Response(http.client.HTTPResponse):
    """Reads the head through `read_head`, and leaves the body's framing to its parent."""

    head: Head

    def begin(self) -> None:
        self.head = head = read_head(cast(RecordingSocket, self.fp))
        self.status, self.reason, self.version = head.status, "", 11
        self.headers = self.msg = http.client.HTTPMessage()
        self.chunked, self.chunk_left, self.length = False, None, None
        # RFC 9112 6.3, in its order.
        if head.status in (204, 304) or cast(Any, self)._method == "HEAD":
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


class _HTTPConnection(HTTPConnection):
    """Also acts as its own pool, to avoid the retries, redirects and timeouts of urllib3's."""

    response_class = _Response

    def __init__(self, recorder: RecordingSocket) -> None:
        super().__init__("unused")
        self._recorder = recorder

    def connect(self) -> None:
        self.sock = self._recorder

    def urlopen(self, method: str, url: str, body: Any, headers: Any, **_: Any) -> HTTPResponse:
        # A pool would re-quote the target, and some servers tell `[` from `%5B`.
        self.request(method, url, body, headers, preload_content=False, decode_content=False)
        return self.getresponse()


class RecordingAdapter(HTTPAdapter):
    """Sends requests over a connection that is already open, guarded and encrypted."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(max_retries=0)
        self.connection = connection
        self._http = _HTTPConnection(connection.recorder)

    def ask(self, request: PreparedRequest) -> tuple[Head, HTTPResponse]:
        """Send the request and read the head. The body is left to be read."""
        stream = cast(HTTPResponse, self.send(request, stream=True))
        self._response = cast(_Response, stream._original_response)
        return self._response.head, stream

    def is_reusable(self) -> bool:
        """Whether the last response was read to its end, on a connection that stays open."""
        response, recorder = self._response, self.connection.recorder
        return (
            response.isclosed()
            and not response.will_close
            and recorder.position == len(recorder.received)
        )

    def init_poolmanager(self, *_: Any, **__: Any) -> None:
        """No pool is needed for one connection."""

    def get_connection_with_tls_context(self, *_: Any, **__: Any) -> Any:
        return self._http

    def cert_verify(self, *_: Any, **__: Any) -> None:
        """Done in the handshake, with a shared context that loads the authorities once."""

    def request_url(self, request: PreparedRequest, proxies: object) -> str:
        url = cast(str, request.url)
        return url if self.connection.forwarder else url[len(origin_of(url)) :] or "/"

    def build_response(self, req: PreparedRequest, resp: Any) -> Any:
        """Return urllib3's response. The cookies and charset of a `Response` are not needed."""
        return resp

    def close(self) -> None:
        self._http.close()
        self.connection.recorder.socket.close()


def prepare(
    method: str, url: str, headers: Mapping[str, str], cookies: CookieJar | None, body: bytes | None
) -> PreparedRequest:
    """Filled in by hand, because `PreparedRequest.prepare` would re-quote the URL."""
    request = PreparedRequest()
    request.method, request.url, request.body = method, url, body
    fields: CaseInsensitiveDict[Any] = CaseInsensitiveDict(Host=origin_of(url).partition("//")[2])
    for name, value in headers.items():
        fields[name] = _encode(name, value)
    if cookies and (sent := cookies_for(cookies, url)):
        cookie = "; ".join(f"{one.name}={one.value}" for one in sent)
        given = [fields["Cookie"]] if "Cookie" in fields else []
        fields["Cookie"] = b"; ".join([*given, _encode("Cookie", cookie)])
    if body is not None:
        fields["Content-Length"] = str(len(body))
    request.headers = fields
    return request


def override_cookies(request: PreparedRequest, header: str) -> None:
    """Add the cookies of a Cookie header, in place of those with the same names."""
    if header:
        given = _encode("Cookie", header).split(b"; ")
        names = {pair.partition(b"=")[0] for pair in given}
        fields: Any = request.headers
        others = map(bytes.strip, fields.get("Cookie", b"").split(b";"))
        kept = [pair for pair in others if pair and pair.partition(b"=")[0] not in names]
        fields["Cookie"] = b"; ".join(kept + given)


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
