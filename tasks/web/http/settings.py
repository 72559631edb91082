"""Settings for how requests are made."""

import base64
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

from pydantic import ByteSize, Field, SecretStr, field_validator

from nightcrawl.tasks.settings import StageSettings, parse_duration


class HttpSettings(StageSettings):
    timeout: float = Field(
        default=30, gt=0, description="Seconds for a whole response, connecting included."
    )
    dns_timeout: float = Field(default=10, gt=0, description="Seconds to look up a host name.")
    contact: str | None = Field(
        default=None,
        description="A URL or email address where site owners can reach you; sent in User-Agent.",
    )
    allow_private: bool = Field(
        default=False, description="Fetch from loopback, intranet and other non-public addresses."
    )
    proxy: SecretStr | None = Field(
        default=None,
        description="A proxy for every request, as http://[user:password@]host:port. "
        "Without it, HTTP_PROXY, HTTPS_PROXY and NO_PROXY apply.",
    )
    ca_bundle: Path | None = Field(
        default=None,
        description="A PEM file or folder of the authorities to trust for TLS. "
        "Without it, REQUESTS_CA_BUNDLE applies, then Mozilla's list.",
    )
    max_html_size: ByteSize = Field(
        default=ByteSize(10 * 2**20), gt=0, description="The largest HTML page, once decoded."
    )
    max_other_size: ByteSize = Field(
        default=ByteSize(50 * 2**20), gt=0, description="The largest other body, once decoded."
    )

    _read_durations = field_validator("timeout", "dns_timeout", mode="before")(parse_duration)

    @field_validator("contact")
    @classmethod
    def _fits_in_a_header(cls, contact: str | None) -> str | None:
        if contact and not contact.isprintable():
            raise ValueError("write the contact on one line, such as https://example.com/crawler")
        return contact or None

    @field_validator("proxy")
    @classmethod
    def _names_a_proxy(cls, proxy: SecretStr | None) -> SecretStr | None:
        if proxy:
            Proxy.parse(proxy.get_secret_value())
        return proxy or None

    @field_validator("ca_bundle")
    @classmethod
    def _exists(cls, path: Path | None) -> Path | None:
        if path is None:
            return None
        path = path.expanduser().absolute()
        if not path.exists():
            raise ValueError(f"{path} does not exist; name a PEM file of certificates")
        return path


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
