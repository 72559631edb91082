"""Opening a connection within a deadline: look up, judge, connect, tunnel, shake hands."""

import errno
import os
import socket
import ssl
import threading
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cache, partial
from ipaddress import ip_address
from pathlib import Path
from urllib.request import getproxies_environment

from requests.utils import DEFAULT_CA_BUNDLE_PATH, should_bypass_proxies
from urllib3.util import wait_for_write

from nightcrawl.tasks.http.dns import Resolver, fixed_address
from nightcrawl.tasks.http.exchange import TICK, Deadline, FetchError
from nightcrawl.tasks.http.guard import is_public
from nightcrawl.tasks.http.head import read_head
from nightcrawl.tasks.http.settings import HttpSettings, Proxy
from nightcrawl.tasks.http.tap import Tap
from nightcrawl.tasks.web.reasons import Reason
from nightcrawl.tasks.web.urls import host_of, port_of

_MOST_ADDRESSES = 4
_LOADING_AUTHORITIES = threading.Lock()


@dataclass(frozen=True, slots=True)
class Line:
    """An open connection that serves one origin."""

    tap: Tap
    address: str | None
    forwarder: Proxy | None  # the proxy that reads its requests; none for a tunnel


class Dialer:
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

    def dial(self, origin: str, deadline: Deadline) -> Line:
        host, port, secure = host_of(origin), port_of(origin), origin.startswith("https:")
        guarded = not (self._settings.allow_private or (host, port) in self._private_allowed)
        if proxy := self._proxy_for(origin):
            if guarded:
                self._judge_for_proxy(host, deadline)
            sock, address = self._reach(proxy, deadline), None
        else:
            addresses: Sequence[str] = self._look_up(host, deadline)
            if guarded and not (addresses := [ip for ip in addresses if is_public(ip)]):
                raise _private(host, self._resolver.known(host))
            # By number, so that no second lookup can give an answer that was not judged.
            sock, address = _connect(addresses, port, deadline)
        if not secure:
            return Line(Tap(sock, deadline), address, proxy)
        with sock:  # a handshake takes the descriptor over; any failure before it closes it
            if proxy:
                _tunnel(Tap(sock, deadline), proxy, f"{host}:{port}")
            secured = _shake_hands(sock, host, self._ca_bundle, deadline)
        return Line(Tap(secured, deadline), address, None)

    def _look_up(self, host: str, deadline: Deadline) -> tuple[str, ...]:
        return self._resolver.addresses(host, self._settings.dns_timeout, deadline)

    def _proxy_for(self, origin: str) -> Proxy | None:
        if self._settings.proxy:
            return Proxy.parse(self._settings.proxy.get_secret_value())
        scheme = origin.partition(":")[0]
        if scheme not in self._proxies or should_bypass_proxies(origin, no_proxy=None):
            return None
        # A proxy's loopback is not this machine's.
        if (address := fixed_address(host_of(origin))) and ip_address(address).is_loopback:
            return None
        try:
            return Proxy.parse(self._proxies[scheme])
        except ValueError as error:
            raise FetchError(Reason.PROXY, f"{scheme.upper()}_PROXY is wrong: {error}") from None

    def _judge_for_proxy(self, host: str, deadline: Deadline) -> None:
        """The proxy picks the address, so all must be public. Some names only it can resolve."""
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


def _tunnel(tap: Tap, proxy: Proxy, authority: str) -> None:
    lines = [f"CONNECT {authority} HTTP/1.1", f"Host: {authority}"]
    if proxy.authorization:
        lines.append(f"Proxy-Authorization: {proxy.authorization}")
    try:
        tap.sendall("\r\n".join([*lines, "", ""]).encode())
        status = read_head(tap).status
    except FetchError as error:
        if error.refusal.reason in (Reason.INTERRUPTED, Reason.TIMEOUT):
            raise
        raise FetchError(Reason.PROXY, f"{proxy} opened no tunnel: {error}") from None
    if status >= 300:
        raise proxy_refusal(proxy, status)


def proxy_refusal(proxy: Proxy, status: int) -> FetchError:
    remedy = "; check its user name and password" if status == 407 else ""
    return FetchError(Reason.PROXY, f"{proxy} answered {status}{remedy}")


def _connect(addresses: Sequence[str], port: int, deadline: Deadline) -> tuple[socket.socket, str]:
    """Try the addresses in turn, each with an equal share of the time that is left."""
    addresses = addresses[:_MOST_ADDRESSES]
    faults = []
    for tried, address in enumerate(addresses):
        share = (deadline.seconds - deadline.elapsed) / (len(addresses) - tried)
        try:
            return _open(address, port, share, deadline), address
        except OSError as error:
            faults.append(f"{address} port {port}: {error.strerror}")
    raise FetchError(Reason.CONNECTION, f"cannot connect to {faults[0]}")


def _open(address: str, port: int, seconds: float, deadline: Deadline) -> socket.socket:
    sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    try:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.setblocking(False)
        code = sock.connect_ex((address, port))
        if code in (errno.EINPROGRESS, errno.EWOULDBLOCK):
            answered = deadline.wait(partial(wait_for_write, sock), seconds)
            code = sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
            if not answered:
                code = errno.ETIMEDOUT
        if code:
            raise OSError(code, os.strerror(code))
        sock.settimeout(TICK)
    except BaseException:
        sock.close()
        raise
    return sock


def _shake_hands(
    sock: socket.socket, host: str, ca_bundle: str, deadline: Deadline
) -> ssl.SSLSocket:
    with _LOADING_AUTHORITIES:
        context = _tls_context(ca_bundle)
    name = host.strip("[]").removesuffix(".")
    try:
        secured = context.wrap_socket(sock, server_hostname=name, do_handshake_on_connect=False)
        try:
            deadline.persist(secured.do_handshake)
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
    context.set_alpn_protocols(["http/1.1"])
    return context
