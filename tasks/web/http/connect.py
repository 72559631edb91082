"""Open a connection within a deadline: DNS, the address guard, TCP, a proxy tunnel and TLS."""

import os
import socket
import ssl
import threading
from collections import deque
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from pathlib import Path
from urllib.request import getproxies_environment

from requests.utils import DEFAULT_CA_BUNDLE_PATH

from nightcrawl.tasks.web.http.dns import Resolver
from nightcrawl.tasks.web.http.event_loop import READ, WRITE, wait
from nightcrawl.tasks.web.http.exchange import TICK, Deadline, FetchError
from nightcrawl.tasks.web.http.guard import is_public
from nightcrawl.tasks.web.http.proxy import Proxy, from_environment
from nightcrawl.tasks.web.http.recording_socket import RecordingSocket
from nightcrawl.tasks.web.http.settings import HttpSettings
from nightcrawl.tasks.web.http.tunnel import open_tunnel
from nightcrawl.tasks.web.reasons import Reason
from nightcrawl.tasks.web.urls.normalize import host_of, port_of

_ATTEMPT_DELAY = 0.25  # seconds
_MAX_ATTEMPTS = 4  # at once
# Browsers offer these for TLS 1.2 and Python does not: CBC with SHA-1, and RSA key exchange.
_OLDER_CIPHERS = (
    "ECDHE-ECDSA-AES128-SHA", "ECDHE-RSA-AES128-SHA", "ECDHE-ECDSA-AES256-SHA",
    "ECDHE-RSA-AES256-SHA", "AES128-GCM-SHA256", "AES256-GCM-SHA384", "AES128-SHA", "AES256-SHA",
)  # fmt: skip
_LOADING_AUTHORITIES = threading.Lock()


@dataclass(frozen=True, slots=True)
class Connection:
    """An open connection that serves one origin."""

    recorder: RecordingSocket
    address: str | None
    forwarder: Proxy | None  # the proxy that forwards plain HTTP requests; None for a tunnel


class Connector:
    def __init__(
        self,
        settings: HttpSettings,
        private_allowed: Container[tuple[str, int]],
        resolver: Resolver,
    ) -> None:
        self._settings = settings
        self._private_allowed = private_allowed
        self._resolver = resolver
        self._proxies = getproxies_environment()
        self._ca_bundle = str(
            settings.ca_bundle or os.environ.get("REQUESTS_CA_BUNDLE") or DEFAULT_CA_BUNDLE_PATH
        )

    def connect(self, origin: str, deadline: Deadline) -> Connection:
        host, port, secure = host_of(origin), port_of(origin), origin.startswith("https:")
        guarded = not (self._settings.allow_private or (host, port) in self._private_allowed)
        proxy, address = self._proxy_for(origin), None
        if proxy and proxy.resolves_names:
            if guarded:
                self._guard_for_proxy(host, deadline)
            targets: Sequence[str] = [host]
        else:
            # Connect by IP address, so that a second lookup cannot bypass the guard (DNS
            # rebinding).
            targets = self._look_up(host, deadline)
            if guarded and not (targets := [ip for ip in targets if is_public(ip)]):
                raise _private(host, self._resolver.known(host))
        if not proxy:
            sock, address = _connect(targets, port, deadline)
        elif secure or proxy.is_socks:
            sock = self._tunnel(proxy, targets, port, deadline)
        else:
            return Connection(RecordingSocket(self._reach(proxy, deadline), deadline), None, proxy)
        if secure:
            with sock:  # a handshake takes the descriptor over; any failure before it closes it
                sock = _tls_handshake(sock, host, self._ca_bundle, deadline)
        return Connection(RecordingSocket(sock, deadline), address, None)

    def _tunnel(
        self, proxy: Proxy, targets: Sequence[str], port: int, deadline: Deadline
    ) -> socket.socket:
        """To the first of the targets that the proxy can reach, IPv4 before IPv6."""
        first, *others = sorted(targets, key=lambda target: ":" in target)[:_MAX_ATTEMPTS]
        sock = self._reach(proxy, deadline)
        try:
            open_tunnel(RecordingSocket(sock, deadline), proxy, first, port)
        except BaseException as error:
            sock.close()
            is_down = isinstance(error, FetchError) and error.refusal.reason is Reason.CONNECTION
            if is_down and others:
                return self._tunnel(proxy, others, port, deadline)
            raise
        return sock

    def _look_up(self, host: str, deadline: Deadline) -> tuple[str, ...]:
        return self._resolver.addresses(host, self._settings.dns_timeout, deadline)

    def _proxy_for(self, origin: str) -> Proxy | None:
        if self._settings.proxy:
            return Proxy.parse(self._settings.proxy.get_secret_value())
        try:
            return from_environment(origin, self._proxies)
        except ValueError as error:
            raise FetchError(Reason.PROXY, str(error)) from None

    def _guard_for_proxy(self, host: str, deadline: Deadline) -> None:
        """The proxy picks the address, so all must be public. Names that only it resolves pass."""
        try:
            addresses = self._look_up(host, deadline)
        except FetchError as error:
            if error.refusal.reason is Reason.DNS:
                return
            raise
        for address in addresses:
            if not is_public(address):
                raise _private(host, address)

    def _reach(self, proxy: Proxy, deadline: Deadline) -> socket.socket:
        try:
            return _connect(self._look_up(proxy.host, deadline), proxy.port, deadline)[0]
        except FetchError as error:
            if error.refusal.reason is Reason.INTERRUPTED:
                raise
            raise FetchError(Reason.PROXY, f"{proxy} is out of reach: {error}") from None


def _private(host: str, address: str | None) -> FetchError:
    verdict = "is" if host.strip("[]") == address else f"resolves to {address},"
    detail = f"{host} {verdict} a private address; pass --allow-private to crawl it"
    return FetchError(Reason.PRIVATE_ADDRESS, detail)


def _connect(addresses: Sequence[str], port: int, deadline: Deadline) -> tuple[socket.socket, str]:
    """Happy Eyeballs: start overlapping attempts, and keep the first to connect (RFC 8305)."""
    families = ([ip for ip in addresses if (":" in ip) == six] for six in (False, True))
    waiting = deque(ip for pair in zip_longest(*families) for ip in pair if ip)
    faults: list[str] = []
    attempts: dict[int, tuple[socket.socket, str]] = {}  # by descriptor, the oldest first
    try:
        while waiting or attempts:
            deadline.check()
            if len(attempts) == _MAX_ATTEMPTS and waiting:
                attempts.pop(list(attempts)[1])[0].close()  # the first stays
            try:
                if waiting:
                    sock = _begin(address := waiting.popleft(), port)
                    attempts[sock.fileno()] = sock, address
                patience = _ATTEMPT_DELAY if waiting else TICK
                if ready := wait(dict.fromkeys(attempts, WRITE), patience):
                    sock, address = attempts.pop(ready[0])
                    return _connected(sock), address
            except OSError as error:
                faults.append(f"{address} port {port}: {error.strerror}")
    finally:
        for sock, _ in attempts.values():
            sock.close()
    raise FetchError(Reason.CONNECTION, f"cannot connect to {faults[0]}")


def _begin(address: str, port: int) -> socket.socket:
    sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    try:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.setblocking(False)
        with suppress(BlockingIOError):
            sock.connect((address, port))
    except BaseException:
        sock.close()
        raise
    return sock


def _connected(sock: socket.socket) -> socket.socket:
    if code := sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
        sock.close()
        raise OSError(code, os.strerror(code))
    return sock


def _tls_handshake(
    sock: socket.socket, host: str, ca_bundle: str, deadline: Deadline
) -> ssl.SSLSocket:
    with _LOADING_AUTHORITIES:
        context = _tls_context(ca_bundle)
    name = host.strip("[]").removesuffix(".")
    try:
        secured = context.wrap_socket(sock, server_hostname=name, do_handshake_on_connect=False)
        try:
            deadline.retry(secured, READ, secured.do_handshake)
        except BaseException:
            secured.close()
            raise
    except ssl.SSLCertVerificationError as error:
        detail = (
            f"the certificate of {host} is not trusted: {error.verify_message.rstrip('.')}; "
            "for a private authority, set ca_bundle"
        )
        raise FetchError(Reason.TLS, detail) from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "reason", None) or error
        raise FetchError(Reason.TLS, f"the TLS handshake with {host} failed: {cause}") from None
    return secured


@cache
def _tls_context(bundle: str) -> ssl.SSLContext:
    """One for the process: loading the authorities costs several handshakes."""
    try:
        if Path(bundle).is_dir():
            context = ssl.create_default_context(capath=bundle)
        else:
            context = ssl.create_default_context(cafile=bundle)
    except OSError:
        detail = f"{bundle} is no PEM file of certificates; correct ca_bundle or REQUESTS_CA_BUNDLE"
        raise FetchError(Reason.TLS, detail) from None
    usual = [cipher["name"] for cipher in context.get_ciphers()]
    context.set_ciphers(":".join([*usual, *_OLDER_CIPHERS]))
    context.set_alpn_protocols(["http/1.1"])
    return context
