"""The connection to an S3 bucket, and what its failures mean.

Botocore makes the small and the conditional requests, which pyarrow cannot; pyarrow moves the data.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import Any

import botocore.session
import pyarrow.fs
from botocore import exceptions
from botocore.config import Config

from nightcrawl.storage.errors import InputError, StoreError
from nightcrawl.storage.ids import new_id

_CONNECT_TIMEOUT, _READ_TIMEOUT = 5, 30  # seconds
_ATTEMPTS = 4
_KEYS = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_REFUSED = {
    "403", "AccessDenied", "ExpiredToken", "InvalidAccessKeyId", "InvalidToken",
    "SignatureDoesNotMatch",
}  # fmt: skip


def open_bucket(name: str) -> "Bucket":
    """Making a client is slow, so a process keeps one for as long as its AWS_* variables hold."""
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

    @cached_property
    def arrow(self) -> pyarrow.fs.S3FileSystem:
        headers = self.call("head_bucket")["ResponseMetadata"]["HTTPHeaders"]
        amazon = self.endpoint.endswith(".amazonaws.com")
        return pyarrow.fs.S3FileSystem(
            region=headers.get("x-amz-bucket-region") or self._client.meta.region_name,
            endpoint_override=None if amazon else self.endpoint,
            connect_timeout=_CONNECT_TIMEOUT,
            request_timeout=_READ_TIMEOUT,
            retry_strategy=pyarrow.fs.AwsStandardS3RetryStrategy(_ATTEMPTS),
            allow_delayed_open=True,  # a small file then takes one request
        )

    def call(self, operation: str, **arguments: Any) -> Any:
        with self.explaining():
            answer = getattr(self._client, operation)(Bucket=self.name, **arguments)
            return answer | {"Body": answer["Body"].read()} if "Body" in answer else answer

    def put_if(self, key: str, data: bytes, *, replacing: str | None) -> str | None:
        """Write over the version with that ETag, or over nothing. Returns the new ETag, if so."""
        condition = {"IfMatch": replacing} if replacing else {"IfNoneMatch": "*"}
        mark = new_id()
        request = {"Bucket": self.name, "Key": key, "Body": data, "Metadata": {"write": mark}}
        with self.explaining():
            for attempt in range(_ATTEMPTS):
                try:
                    return str(self._client.put_object(**request, **condition)["ETag"])
                except exceptions.ClientError as error:
                    status = error.response["ResponseMetadata"]["HTTPStatusCode"]
                    if status == 412 or _code(error) == "NoSuchKey":
                        repeated = attempt or error.response["ResponseMetadata"]["RetryAttempts"]
                        return self._etag_if_marked(key, mark) if repeated else None
                    if status != 409 or attempt == _ATTEMPTS - 1:  # 409: another is under way
                        raise
                time.sleep(0.1 * 2**attempt)
        return None

    def _etag_if_marked(self, key: str, mark: str) -> str | None:
        """A write whose answer was lost is repeated, and then finds its own file in the way."""
        found = self.call("head_object", Key=key)
        marks = {name.lower(): value for name, value in found["Metadata"].items()}
        return str(found["ETag"]) if marks.get("write") == mark else None

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn either client's failures into ours. A missing file is a FileNotFoundError."""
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
            if code in _REFUSED:
                raise StoreError(refused) from error
            raise StoreError(f"A request to {where} failed: {error}") from error
        except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError) as error:
            raise InputError(f"There are no keys for {where}. Set {_KEYS}.") from error
        except (exceptions.BotoCoreError, OSError) as error:
            if not isinstance(error, exceptions.BotoCoreError) and "AWS Error" not in str(error):
                raise  # from the block that was writing, or a missing file
            if "ACCESS_DENIED" in str(error):
                raise StoreError(refused) from error
            raise StoreError(
                f"Cannot reach {where}: {str(error).rstrip('.')}. All that was committed is safe. "
                "Check AWS_ENDPOINT_URL and the network, then run the command again."
            ) from error


def _code(error: exceptions.ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code"))
