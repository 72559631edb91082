"""A DNS cache that expires, in front of a system resolver that has no timeout."""

import socket
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from ipaddress import ip_address
from math import inf

from nightcrawl.tasks.web.http.exchange import Deadline, FetchError
from nightcrawl.tasks.web.reasons import Reason

# The system resolver does not tell a record's own time to live.
KEEP_ANSWER = 300.0
KEEP_FAILURE = 30.0
_MAX_NAMES = 50_000


def fixed_address(host: str) -> str | None:
    """The address of a host that needs no lookup: an IP literal, or localhost (RFC 6761 6.3)."""
    if f".{host}".removesuffix(".").endswith(".localhost"):
        return "127.0.0.1"
    if not host[-1:].isdigit() and ":" not in host:
        return None
    try:
        return str(ip_address(host.strip("[]")))
    except ValueError:
        return None


def _ask_system(host: str) -> Iterable[str]:
    # As bytes, since Python would apply its own, older IDNA rules to a string.
    found = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


@dataclass(slots=True)
class _Lookup:
    done: threading.Event = field(default_factory=threading.Event)
    addresses: tuple[str, ...] = ()
    error: str = "no address"
    expires: float = inf


class Resolver:
    """Safe for many threads. Concurrent callers for one name share one lookup."""

    def __init__(
        self,
        ask: Callable[[str], Iterable[str]] = _ask_system,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._ask = ask
        self._clock = clock
        self._lookups: dict[str, _Lookup] = {}
        self._lock = threading.Lock()

    def addresses(self, host: str, timeout: float, deadline: Deadline) -> tuple[str, ...]:
        if address := fixed_address(host):
            return (address,)
        lookup = self._join(host)
        if not deadline.wait(lookup.done.wait, timeout):
            detail = f"looking up {host} took over {timeout:g} s; a longer dns_timeout may help"
            raise FetchError(Reason.DNS, detail)
        if not lookup.addresses:
            raise FetchError(Reason.DNS, f"{host} does not resolve: {lookup.error}")
        return lookup.addresses

    def known(self, host: str) -> str | None:
        """The first address of the last answer, with no lookup."""
        lookup = self._lookups.get(host)
        return lookup.addresses[0] if lookup and lookup.addresses else fixed_address(host)

    def _join(self, host: str) -> _Lookup:
        with self._lock:
            lookup = self._lookups.get(host)
            if lookup is None or lookup.expires <= self._clock():
                lookup = _Lookup()
                # A daemon, so that a resolver that hangs cannot keep the process from exiting.
                threading.Thread(target=self._run, args=(host, lookup), daemon=True).start()
                self._lookups.pop(host, None)
                self._lookups[host] = lookup
                if len(self._lookups) > _MAX_NAMES:
                    del self._lookups[next(iter(self._lookups))]
            return lookup

    def _run(self, host: str, lookup: _Lookup) -> None:
        try:
            # IPv4 first: a broken IPv6 route hangs rather than fails. Sorted, so that a host
            # with rotating records keeps one address, which politeness counts by.
            lookup.addresses = tuple(sorted(set(self._ask(host)), key=lambda ip: (":" in ip, ip)))
        except OSError as error:
            lookup.error = error.strerror or str(error)
        finally:
            lookup.expires = self._clock() + (KEEP_ANSWER if lookup.addresses else KEEP_FAILURE)
            lookup.done.set()


SHARED_RESOLVER = Resolver()
