"""Which proxy a request goes through."""

import base64
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes, urlsplit


@dataclass(frozen=True, slots=True)
class Proxy:
    host: str
    port: int
    authorization: str | None = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> "Proxy":
        # The message never quotes the URL, which may hold a password.
        wrong = ValueError(
            "write the proxy as http://[user:password@]host:port, with special characters "
            "percent-encoded; https:// and SOCKS proxies are not supported"
        )
        try:
            parts = urlsplit(url.strip() if "://" in url else f"http://{url.strip()}")
            port = parts.port or 80
        except ValueError:
            raise wrong from None
        beyond_port = parts.path.strip("/") or parts.query or parts.fragment
        if parts.scheme != "http" or not parts.hostname or beyond_port:
            raise wrong
        if parts.username is None:
            return cls(parts.hostname, port, None)
        credentials = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
        return cls(parts.hostname, port, "Basic " + base64.b64encode(credentials).decode())

    def __str__(self) -> str:
        return f"the proxy {self.host}:{self.port}"
