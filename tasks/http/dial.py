"""Opening a connection: look up, judge, connect, tunnel, shake hands."""

import os
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.request import getproxies_environment

from requests.utils import DEFAULT_CA_BUNDLE_PATH, should_bypass_proxies

from nightcrawl.tasks.http.connect import connect, shake_hands
from nightcrawl.tasks.http.deadline import Deadline
from nightcrawl.tasks.http.dns import Resolver, fixed_address
from nightcrawl.tasks.http.exchange import FetchError
from nightcrawl.tasks.http.guard import is_public
from nightcrawl.tasks.http.head import read_head
from nightcrawl.tasks.http.proxy import Proxy
from nightcrawl.tasks.http.settings import HttpSettings
from nightcrawl.tasks.http.tap import Tap
from nightcrawl.tasks.web.reasons import Reason
from nightcrawl.tasks.web.urls import host_of, port_of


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
        private_allowed: frozenset[tuple[str, int]],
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
            sock, address = connect(addresses, port, deadline)
        if not secure:
            return Line(Tap(sock, deadline), address, proxy)
        with sock:  # a handshake takes the descriptor over; any failure before it closes it
            if proxy:
                _tunnel(Tap(sock, deadline), proxy, f"{host}:{port}")
            secured = shake_hands(sock, host, self._ca_bundle, deadline)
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
            return connect(self._look_up(proxy.host, deadline), proxy.port, deadline)[0]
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
