"""Settings for how requests are made."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ByteSize, Field, SecretStr, field_validator, model_validator

from nightcrawl.tasks.settings import StageSettings, parse_duration
from nightcrawl.tasks.web.http.proxy import Proxy

_AGENT = re.compile(
    r"(https://[a-z0-9.-]+(?::\d+)?)(?:/|/\.well-known/http-message-signatures-directory)?"
)


def agent_origin(url: str) -> str:
    """A verifier adds the directory's well-known path to this."""
    if not (found := _AGENT.fullmatch(url.strip().lower())):
        raise ValueError("write https:// and a host, with no path, such as https://example.com")
    return found[1].removesuffix(":443")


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
        description="A proxy for every request, as http://[user:password@]host:port, or with "
        "socks5h:// or socks5://. Without it, HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY "
        "apply.",
    )
    ca_bundle: Path | None = Field(
        default=None,
        description="A PEM file or folder of the authorities to trust for TLS. "
        "Without it, REQUESTS_CA_BUNDLE applies, then Mozilla's list.",
    )
    signing_key: Path | None = Field(
        default=None, description="The file of a key from `nightcrawl keys`, to sign every request."
    )
    signature_agent: Annotated[str, AfterValidator(agent_origin)] | None = Field(
        default=None, description="The https:// site that publishes that key's directory."
    )
    signature_form: Literal["string", "dictionary"] = Field(
        default="string",
        description="The form of the Signature-Agent header. The latest draft asks for a "
        "dictionary, which some verifiers cannot read yet.",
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

    @field_validator("signing_key")
    @classmethod
    def _is_a_key(cls, path: Path | None) -> Path | None:
        if path:
            from nightcrawl.tasks.web.http.signing import read_key  # slow to import

            read_key(path := path.expanduser().absolute())
        return path

    @model_validator(mode="after")
    def _check_signing(self) -> Self:
        if bool(self.signing_key) != bool(self.signature_agent):
            raise ValueError(
                "Requests are signed with both signing_key and signature_agent. "
                "Set the other too; `nightcrawl keys` shows how"
            )
        return self
