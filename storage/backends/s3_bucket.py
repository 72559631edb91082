"""The connection to an S3 bucket, and what its failures mean.

Botocore makes every request, so the same profile, CA bundle, proxy and endpoint apply to all.
"""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import botocore.session
from botocore import exceptions
from botocore.config import Config

from nightcrawl.storage.errors import InputError, NightcrawlError, StoreError
from nightcrawl.storage.ids import new_id

_CONNECT_TIMEOUT, _READ_TIMEOUT = 5, 30  # seconds
_ATTEMPTS = 4
_OUTAGE, _PAUSE = 60.0, 2.0  # seconds: how long a failing server is waited for, and between tries
_KEYS = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_REFUSED = {
    "403", "AccessDenied", "ExpiredToken", "InvalidAccessKeyId", "InvalidToken",
    "SignatureDoesNotMatch",
}  # fmt: skip
_NETWORK = exceptions.ConnectionError, exceptions.HTTPClientError


class _IncompleteBodyError(exceptions.HTTPClientError):  # type: ignore[misc]
    """The connection failed during a response body, which botocore does not retry."""

    fmt = "a download broke off ({error})"


def open_bucket(name: str) -> "Bucket":
    """Making a client is slow, so a process reuses it until its AWS_* variables change."""
    if not re.fullmatch(r"[A-Za-z0-9._-]+", name):
        raise InputError("Write an S3 location as s3://bucket/prefix, with no keys or port in it.")
    return _bucket(name, frozenset(item for item in os.environ.items() if item[0][:4] == "AWS_"))


@lru_cache(maxsize=8)
def _bucket(name: str, _variables: object) -> "Bucket":
    return Bucket(name)


class Bucket:
    def __init__(self, name: str) -> None:
        self.name = name
        config = Config(
            connect_timeout=_CONNECT_TIMEOUT,
            read_timeout=_READ_TIMEOUT,
            retries={"mode": "standard", "total_max_attempts": _ATTEMPTS},
            # Many servers other than Amazon's do not know the newer checksums.
            request_checksum_calculation="when_required",
        )
        region = os.environ.get("AWS_REGION") or None  # botocore reads only AWS_DEFAULT_REGION
        try:
            self._client = botocore.session.Session().create_client("s3", region, config=config)
        except (exceptions.BotoCoreError, ValueError) as error:
            raise InputError(f"The AWS_* settings cannot be used: {error}.") from error
        self.endpoint: str = self._client.meta.endpoint_url
        self._has_answered, self._failing_since = False, 0.0
        self._checking, self._is_checked, self._takes_quotes = threading.Lock(), False, True
        self._client.meta.events.register("needs-retry.s3", self._pause)

    def call(self, operation: str, **arguments: Any) -> Any:
        with self.translating_errors():
            for _ in range(_ATTEMPTS - 1):
                with suppress(_IncompleteBodyError):
                    return self._call(operation, arguments)
            return self._call(operation, arguments)

    def read(self, key: str, offset: int = 0, length: int | None = None) -> bytes:
        if length == 0:
            return b""
        last = "" if length is None else offset + length - 1
        span = {"Range": f"bytes={offset}-{last}"} if offset or length else {}
        with suppress(EOFError):
            return bytes(self.call("get_object", Key=key, **span)["Body"])
        return b""

    def _call(self, operation: str, arguments: dict[str, Any]) -> Any:
        response = getattr(self._client, operation)(Bucket=self.name, **arguments)
        try:
            return response | {"Body": response["Body"].read()} if "Body" in response else response
        except exceptions.BotoCoreError as error:
            raise _IncompleteBodyError(error=error) from error

    def _pause(self, response: Any, caught_exception: Exception | None, **_: Any) -> float | None:
        """The seconds to wait before another retry, once botocore's own retries are used up.

        An endpoint that has never answered is more likely mistyped than down.
        """
        self._has_answered |= response is not None
        if response:
            failing = response[0].status_code in (429, 500, 502, 503, 504)
        else:
            failing = self._has_answered and isinstance(caught_exception, _NETWORK)
        self._failing_since = (self._failing_since or time.monotonic()) if failing else 0.0
        return _PAUSE if failing and time.monotonic() < self._failing_since + _OUTAGE else None

    def put_if(self, key: str, data: bytes, *, replacing: str | None) -> str | None:
        """Write if the object has the ETag `replacing` or, with None, if it does not exist.

        Returns the new ETag, or None if that condition fails.
        """
        etag = replacing and (replacing if self._takes_quotes else replacing.strip('"'))
        condition = {"IfMatch": etag} if etag else {"IfNoneMatch": "*"}
        token = new_id()
        request = {"Bucket": self.name, "Key": key, "Body": data, "Metadata": {"write": token}}
        with self.translating_errors():
            for attempt in range(_ATTEMPTS):
                try:
                    return str(self._client.put_object(**request, **condition)["ETag"])
                except exceptions.ClientError as error:
                    status = error.response["ResponseMetadata"]["HTTPStatusCode"]
                    if status == 412 or _code(error) == "NoSuchKey":
                        repeated = attempt or error.response["ResponseMetadata"]["RetryAttempts"]
                        return self._etag_if_ours(key, token) if repeated else None
                    if status != 409 or attempt == _ATTEMPTS - 1:  # 409: a concurrent write
                        raise
                time.sleep(0.1 * 2**attempt)
        return None

    def check_conditions(self, prefix: str) -> None:
        """Raise unless both conditions of `put_if` work, as tried once on an object of its own."""
        with self._checking:
            if self._is_checked:
                return
            key = f"{prefix}.{new_id()}.probe"
            try:
                fault = self._fault_in_conditions(key)
            finally:
                with suppress(NightcrawlError, FileNotFoundError):
                    self.call("delete_object", Key=key)
            if fault:
                raise StoreError(
                    f"{self.endpoint} {fault}, so commits there would not be safe. Nothing was "
                    "changed. Use a server that has conditional writes."
                )
            self._is_checked = True

    def _fault_in_conditions(self, key: str) -> str | None:
        if not (first := self.put_if(key, b"first", replacing=None)):
            return "refuses every If-None-Match"
        if self.put_if(key, b"again", replacing=None):
            return "ignores If-None-Match"
        # RFC 9110 wants the quotes of an ETag, but some servers match it only without them.
        for takes_quotes in (True, False):
            self._takes_quotes = takes_quotes
            if self.put_if(key, b"second", replacing=first):
                return "ignores If-Match" if self.put_if(key, b"third", replacing=first) else None
        return "refuses every If-Match"

    def _etag_if_ours(self, key: str, token: str) -> str | None:
        """A retried write gets 412 if its first try succeeded. The token shows whether it did."""
        found = self.call("head_object", Key=key)
        metadata = {name.lower(): value for name, value in found["Metadata"].items()}
        return str(found["ETag"]) if metadata.get("write") == token else None

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        """Turn botocore's failures into ours. A missing file is a FileNotFoundError."""
        where = f"the bucket {self.name} at {self.endpoint}"
        refused = (
            f"Access to {where} was refused. Check {_KEYS}, "
            "and that they may list, read, write and delete there."
        )
        try:
            yield
        except exceptions.ClientError as error:
            code = _code(error)
            if code == "NoSuchBucket" or (code == "404" and error.operation_name == "HeadBucket"):
                raise InputError(
                    f"There is no bucket {self.name} at {self.endpoint}. "
                    "Create it, or check its name and AWS_ENDPOINT_URL."
                ) from error
            if code in ("404", "NoSuchKey"):
                raise FileNotFoundError(f"No such file in {where}") from error
            if code == "InvalidRange":
                raise EOFError from error
            if code in _REFUSED:
                raise StoreError(refused) from error
            raise StoreError(f"A request to {where} failed: {error}") from error
        except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError) as error:
            raise InputError(f"There are no keys for {where}. Set {_KEYS}.") from error
        except exceptions.BotoCoreError as error:
            raise StoreError(
                f"Cannot reach {where}: {str(error).rstrip('.')}. All that was committed is safe. "
                "Check AWS_ENDPOINT_URL and the network, then run the command again."
            ) from error


def _code(error: exceptions.ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code"))
