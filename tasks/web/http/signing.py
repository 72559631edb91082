"""Web Bot Auth: sign requests with an Ed25519 key (RFC 9421), and describe it to verifiers."""

import base64
import hashlib
import json
import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any, Literal

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from http_message_signatures import HTTPMessageSigner, MappingKeyResolver, algorithms

DIRECTORY_PATH = "/.well-known/http-message-signatures-directory"
_DIRECTORY_TYPE = "application/http-message-signatures-directory+json"
_LABEL = "sig1"
_SKEW, _LIFETIME = timedelta(seconds=10), timedelta(minutes=5)
_LARGEST_KEY = 2**16  # bytes
# The header's value, and the component that covers it.
_AGENT_FORMS = {
    "string": ('"{}"', "signature-agent"),
    "dictionary": (f'{_LABEL}="{{}}"', f'"signature-agent";key="{_LABEL}"'),
}


@dataclass
class _Request:
    method: str
    url: str
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class _Response:
    request: _Request
    url: str
    headers: dict[str, str]
    status_code: int = 200


class SigningKey:
    def __init__(self, key: Ed25519PrivateKey) -> None:
        point = _base64url(key.public_key().public_bytes_raw())
        self._public = {"crv": "Ed25519", "kty": "OKP", "x": point}
        # RFC 7638: the members in this order, with no white space.
        canonical = json.dumps(self._public, separators=(",", ":")).encode()
        self.thumbprint = _base64url(hashlib.sha256(canonical).digest())
        keys = MappingKeyResolver(public_keys={}, private_keys={self.thumbprint: key})
        self._signer = HTTPMessageSigner(signature_algorithm=algorithms.ED25519, key_resolver=keys)

    def request_headers(
        self, method: str, origin: str, agent: str, form: Literal["string", "dictionary"]
    ) -> dict[str, str]:
        """The path is not covered, since a CDN may rewrite it before it verifies."""
        value, component = _AGENT_FORMS[form]
        request = _Request(method, origin, {"Signature-Agent": value.format(agent)})
        nonce = base64.b64encode(secrets.token_bytes(64)).decode()
        covered = "@authority", "@method", component
        self._sign(request, "web-bot-auth", _LIFETIME, covered_component_ids=covered, nonce=nonce)
        return request.headers

    def directory(self) -> bytes:
        """A JSON Web Key Set with the public key."""
        return json.dumps(
            {"keys": [self._public | {"kid": self.thumbprint, "use": "sig"}]}
        ).encode()

    def directory_headers(self, agent: str, lifetime: timedelta) -> dict[str, str]:
        """For the directory's response. They prove that the holder of the key has put it there."""
        request = _Request("GET", agent + DIRECTORY_PATH)
        response = _Response(request, request.url, {"Content-Type": _DIRECTORY_TYPE})
        covered = {"covered_component_ids": ['"@authority";req'], "body": self.directory()}
        self._sign(response, "http-message-signatures-directory", lifetime, **covered)
        return response.headers

    def _sign(self, message: object, tag: str, lifetime: timedelta, **options: Any) -> None:
        now = datetime.now(UTC)
        options |= {"created": now - _SKEW, "expires": now + lifetime}
        self._signer.sign(message, key_id=self.thumbprint, label=_LABEL, tag=tag, **options)


def read_key(path: Path) -> SigningKey:
    """Raises ValueError. No message quotes the path, where a user may have put the key itself."""
    try:
        with path.open("rb") as file:
            return _parsed(file.read(_LARGEST_KEY))
    except OSError as error:
        raise ValueError(
            f"its file cannot be read ({error.strerror}); name one that `nightcrawl keys` has made"
        ) from None


@cache
def _parsed(pem: bytes) -> SigningKey:
    try:
        key = load_pem_private_key(pem, None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise ValueError(
            "its file is no Ed25519 private key in PEM without a passphrase; "
            "`nightcrawl keys` makes one"
        )
    return SigningKey(key)


def _base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()
