"""One request at a time, recorded byte for byte. Redirects, retries and pauses are the caller's."""

import math
import os
import sys
import threading
import time
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from http.cookiejar import CookieJar
from types import MappingProxyType
from typing import TYPE_CHECKING

from requests import PreparedRequest

from nightcrawl.tasks.web.content_type import HTML_TYPES
from nightcrawl.tasks.web.http.adapter import RecordingAdapter, override_cookies, prepare
from nightcrawl.tasks.web.http.body import ACCEPT_ENCODING, Body
from nightcrawl.tasks.web.http.connect import Connector
from nightcrawl.tasks.web.http.cookies import keep_cookie
from nightcrawl.tasks.web.http.dns import SHARED_RESOLVER, Resolver
from nightcrawl.tasks.web.http.exchange import Deadline, Exchange, FetchError, Headers
from nightcrawl.tasks.web.http.head import CREDENTIALS, Head, redact
from nightcrawl.tasks.web.http.settings import HttpSettings
from nightcrawl.tasks.web.http.tunnel import proxy_refusal
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls.normalize import origin_of

if TYPE_CHECKING:
    from nightcrawl.tasks.web.http.signing import SigningKey

_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_NO_HEADERS: Mapping[str, str] = MappingProxyType({})
# Past this a NAT on the way may have forgotten the connection, and a request would just hang.
_LONGEST_IDLE = 60.0
_MAX_IDLE = 1024
# Left for requests in flight and for files.
_RESERVED_DESCRIPTORS = 512


@dataclass(slots=True)
class _Attempt:
    """How far a request has got, so that a failure still reports what came before it."""

    deadline: Deadline
    adapter: RecordingAdapter | None = None
    head: Head | None = None
    media_type: str = ""
    wire_body: bytes = b""
    body: bytes = b""
    truncated: bool = False
    failure: Refusal | None = None
    unread: Body | None = None
    large: bool = False
    waited: float = 0  # seconds spent waiting for memory, which are not the server's latency

    def exchange(self, url: str, secret_headers: Mapping[str, str], private: bool) -> Exchange:
        connection, head = self.adapter.connection if self.adapter else None, self.head
        secrets = CREDENTIALS.union(
            name.lower().encode(errors="replace") for name in secret_headers
        )
        raw_head = head.raw if head else b""
        return Exchange(
            url=url,
            request=redact(connection.recorder.sent, secrets) if connection else b"",
            # A cookie given in return for a credential is one too.
            head=redact(raw_head, {b"set-cookie"}) if secret_headers or private else raw_head,
            wire_body=self.wire_body,
            body=self.body,
            status=head.status if head else None,
            headers=head.headers if head else Headers(),
            media_type=self.media_type,
            address=connection.address if connection else None,
            elapsed=self.deadline.elapsed - self.waited,
            truncated=self.truncated,
            failure=self.failure,
            large=self.large,
        )


class Client:
    """Safe for many greenlets or threads. `private_allowed` are exempt from the address guard.

    A body of over `max_in_memory` bytes is received to disk. Only one such body is in memory at a
    time: the next is loaded after `release`. So a download never has to pause for lack of memory.
    """

    def __init__(
        self,
        settings: HttpSettings,
        *,
        user_agent: str,
        private_allowed: Container[tuple[str, int]] = frozenset(),
        resolver: Resolver = SHARED_RESOLVER,
        max_in_memory: int = sys.maxsize,
    ) -> None:
        self._settings = settings
        self._max_in_memory, self._large_body_lock = max_in_memory, threading.Lock()
        self._resolver = resolver
        self._connector = Connector(settings, private_allowed, resolver)
        self._idle = _IdleConnections()
        self._key: SigningKey | None = None
        self._aborted = threading.Event()
        self._headers = {
            "User-Agent": user_agent,
            "Accept": _ACCEPT,
            "Accept-Encoding": ACCEPT_ENCODING,
        }

    def get(
        self,
        url: str,
        *,
        headers: Mapping[str, str] = _NO_HEADERS,
        secret_headers: Mapping[str, str] = _NO_HEADERS,
        cookies: CookieJar | None = None,
        private: bool = False,
        post: bytes | None = None,
        method: str | None = None,
        page_cookies: str = "",
        max_size: int | None = None,
        keep_prefix: bool = False,
        type_limit: Callable[[str], int | None] | None = None,
    ) -> Exchange:
        """Request a URL that `normalize.resolve` returned. Never raises.

        `max_size` replaces the settings' limits. With `keep_prefix`, a body past the limit is
        cut and is no failure. `type_limit` is asked about the media type of a 2xx before its body
        is read, and may give the most bytes that are wanted of that type, such as 0.
        `private` says that the cookies are a session's. `post` is a body to send.
        `page_cookies` is a browser's Cookie header, whose cookies replace any of the same name.
        """
        attempt = _Attempt(Deadline(self._settings.timeout, self._aborted))
        origin = origin_of(url)
        reusable = False
        try:
            attempt.deadline.check()
            method = method or ("GET" if post is None else "POST")
            sent = {**self._headers, **headers, **secret_headers, **self._signature(method, origin)}
            request = prepare(method, url, sent, cookies, post)
            override_cookies(request, page_cookies)
            adapter, head, body = self._send(origin, request, attempt)
            if cookies is not None:
                for value in head.headers.getlist("set-cookie"):
                    keep_cookie(cookies, url, value)
            attempt.media_type = media_type = body.media_type(url)
            most = type_limit(media_type) if type_limit and head.status < 300 else None
            if most == 0:
                raise FetchError(Reason.BINARY, f"{media_type} is not a type that is archived")
            self._read(body, attempt, max_size, keep_prefix, most)
            reusable = body.complete and adapter.is_reusable()
        except FetchError as error:
            attempt.failure = error.refusal
        except Exception as error:  # noqa: BLE001 - one strange server must not end a lease
            # Only the type: a library's message may quote a header.
            detail = f"the exchange could not be completed ({type(error).__name__})"
            attempt.failure = Refusal(Reason.BAD_RESPONSE, detail)
        if attempt.unread:
            attempt.unread.close()
        exchange = attempt.exchange(url, secret_headers, private)
        if attempt.adapter and reusable:
            self._idle.put(origin, attempt.adapter)
        elif attempt.adapter:
            attempt.adapter.close()
        return exchange

    def release(self, exchange: Exchange) -> None:
        """Call when done with an exchange, so that the next large body can be loaded."""
        if exchange.large:
            self._large_body_lock.release()

    def address_of(self, host: str) -> str | None:
        """The host's address if it is known already. Makes no lookup."""
        return self._resolver.known(host)

    def look_up(self, host: str) -> str | None:
        """The host's address. A failure is remembered, and reported by the request that follows."""
        deadline = Deadline(self._settings.timeout, self._aborted)
        try:
            return self._resolver.addresses(host, self._settings.dns_timeout, deadline)[0]
        except FetchError:
            return None

    def abort(self) -> None:
        """End every request, in flight or later, as interrupted."""
        self._aborted.set()

    def close(self) -> None:
        self._idle.close()

    def _signature(self, method: str, origin: str) -> Mapping[str, str]:
        path, agent = self._settings.signing_key, self._settings.signature_agent
        if not (path and agent):
            return _NO_HEADERS
        from nightcrawl.tasks.web.http.signing import read_key  # slow to import

        try:
            self._key = self._key or read_key(path)
        except ValueError as error:  # as on a worker of a cluster, which lacks the file
            raise FetchError(
                Reason.CONNECTION, f"not sent: signing_key is set, but {error}"
            ) from None
        return self._key.request_headers(method, origin, agent, self._settings.signature_form)

    def _send(
        self, origin: str, request: PreparedRequest, attempt: _Attempt
    ) -> tuple[RecordingAdapter, Head, Body]:
        # A POST is never sent twice, so it takes no chance on a connection that may be dead.
        if request.body is None and (kept := self._idle.take(origin)):
            try:
                return _ask(kept, request, attempt, self._max_in_memory)
            except FetchError as error:
                # RFC 9112 9.3.1: the server may have closed it just as the request left.
                if (
                    error.refusal.reason is not Reason.CONNECTION
                    or kept.connection.recorder.received
                ):
                    raise
                kept.close()
        adapter = RecordingAdapter(self._connector.connect(origin, attempt.deadline))
        return _ask(adapter, request, attempt, self._max_in_memory)

    def _read(
        self,
        body: Body,
        attempt: _Attempt,
        max_size: int | None,
        keep_prefix: bool,
        most: int | None,
    ) -> None:
        setting = "max_html_size" if attempt.media_type in HTML_TYPES else "max_other_size"
        limit = int(getattr(self._settings, setting)) if max_size is None else max_size
        limit = min(limit, most or limit)
        if body.receive(limit, keep_prefix=keep_prefix):
            wire, content, more = body.load(limit, lambda: self._wait_for_memory(attempt))
            if keep_prefix or not more:
                attempt.wire_body, attempt.body, attempt.truncated = wire, content, more
                return
        if limit == most:
            detail = f"it is {attempt.media_type} of over {most:,} bytes"
            raise FetchError(Reason.BINARY, f"{detail}; add that to archive_types to fetch it")
        remedy = f"; raise {setting} to keep it" if max_size is None else ""
        raise FetchError(Reason.TOO_LARGE, f"the body is over {limit:,} bytes{remedy}")

    def _wait_for_memory(self, attempt: _Attempt) -> None:
        patience = Deadline(math.inf, self._aborted)
        patience.wait(lambda seconds: self._large_body_lock.acquire(timeout=seconds), math.inf)
        attempt.large, attempt.waited = True, patience.elapsed


def _ask(
    adapter: RecordingAdapter, request: PreparedRequest, attempt: _Attempt, max_in_memory: int
) -> tuple[RecordingAdapter, Head, Body]:
    attempt.adapter = adapter
    recorder, proxy = adapter.connection.recorder, adapter.connection.forwarder
    recorder.begin(attempt.deadline)
    if proxy and proxy.authorization:
        request.headers["Proxy-Authorization"] = proxy.authorization
    head, stream = adapter.ask(request)
    if proxy and head.status == 407:
        raise proxy_refusal(proxy, head.status)
    attempt.head, attempt.unread = head, Body(stream, head.headers, recorder, max_in_memory)
    return adapter, head, attempt.unread


def _capacity() -> int:
    descriptors = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    if descriptors < 0:
        return _MAX_IDLE
    # Half, since a process may hold more than one client.
    return max(16, min(_MAX_IDLE, (descriptors - _RESERVED_DESCRIPTORS) // 2))


class _IdleConnections:
    """At most one for each origin. When there are too many, the longest unused is closed."""

    def __init__(self) -> None:
        self._capacity = _capacity()
        self._adapters: dict[str, tuple[RecordingAdapter, float]] = {}
        self._lock = threading.Lock()

    def take(self, origin: str) -> RecordingAdapter | None:
        with self._lock:
            if origin not in self._adapters:
                return None
            adapter, since = self._adapters.pop(origin)
        if time.monotonic() - since < _LONGEST_IDLE and adapter.connection.recorder.is_quiet():
            return adapter
        adapter.close()
        return None

    def put(self, origin: str, adapter: RecordingAdapter) -> None:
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
