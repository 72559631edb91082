"""A proxy's address, and which proxy the environment names for an origin."""

import base64
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from ipaddress import ip_address, ip_network
from urllib.parse import unquote_to_bytes, urlsplit

from requests.utils import should_bypass_proxies

from nightcrawl.tasks.web.http.dns import fixed_address
from nightcrawl.tasks.web.urls.normalize import host_of

_PORTS = {"http": 80, "socks5": 1080, "socks5h": 1080}
_AROUND_A_RANGE = re.compile(r"^all://|[][]")
_LONGEST_SOCKS_FIELD = 255  # bytes


@dataclass(frozen=True, slots=True)
class Proxy:
    scheme: str
    host: str
    port: int
    credentials: tuple[bytes, bytes] | None = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> "Proxy":
        # The message never quotes the URL, which may hold a password.
        wrong = ValueError(
            "write the proxy as http://[user:password@]host:port, or with socks5h:// or socks5://, "
            "and percent-encode special characters; https:// and SOCKS4 are not supported"
        )
        try:
            parts = urlsplit(url.strip() if "://" in url else f"http://{url.strip()}")
            port = parts.port or _PORTS.get(parts.scheme)
        except ValueError:
            raise wrong from None
        beyond_port = parts.path.strip("/") or parts.query or parts.fragment
        if parts.scheme not in _PORTS or not (parts.hostname and port) or beyond_port:
            raise wrong
        user, password = (unquote_to_bytes(one or "") for one in (parts.username, parts.password))
        credentials = None if parts.username is None else (user, password)
        proxy = cls(parts.scheme, parts.hostname, port, credentials)
        if proxy.is_socks and max(len(user), len(password)) > _LONGEST_SOCKS_FIELD:
            raise ValueError("SOCKS takes a user name and a password of up to 255 bytes each")
        if proxy.is_socks and not find_spec("socksio"):
            raise ValueError("SOCKS needs socksio. In a clone, run: pip install '.[socks]'")
        return proxy

    @property
    def is_socks(self) -> bool:
        return self.scheme != "http"

    @property
    def resolves_names(self) -> bool:
        return self.scheme != "socks5"

    @property
    def authorization(self) -> str | None:
        return (
            self.credentials and f"Basic {base64.b64encode(b':'.join(self.credentials)).decode()}"
        )

    def __str__(self) -> str:
        return f"the proxy {self.host}:{self.port}"


def from_environment(origin: str, variables: Mapping[str, str]) -> Proxy | None:
    """`variables` are those of `getproxies_environment`. Raises ValueError for a wrong one."""
    name = next((one for one in (origin.partition(":")[0], "all") if one in variables), None)
    if name is None or _is_exempt(origin, variables.get("no", "")):
        return None
    try:
        return Proxy.parse(variables[name])
    except ValueError as error:
        raise ValueError(f"{name.upper()}_PROXY cannot be used: {error}") from None


def _is_exempt(origin: str, no_proxy: str) -> bool:
    """requests knows no IPv6 ranges, and takes `*` only when it stands alone."""
    entries = no_proxy.replace(",", " ").split()
    if literal := fixed_address(host_of(origin)):
        if (address := ip_address(literal)).is_loopback:  # a proxy's is not this machine's
            return True
        for entry in entries:
            with suppress(ValueError):
                if address in ip_network(_AROUND_A_RANGE.sub("", entry), strict=False):
                    return True
    return "*" in entries or should_bypass_proxies(origin, no_proxy=None)
