"""A lock on S3. Its holder keeps renewing it, and anyone may take it once it has expired.

Only the server's clock decides expiry. A stalled writer is shut out in two ways: it writes nothing
while it cannot renew, and the next writer takes the next manifest's number.
"""

import threading
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Literal, Self

from nightcrawl.storage.backends.s3_bucket import Bucket
from nightcrawl.storage.errors import NightcrawlError, StoreError
from nightcrawl.storage.ids import new_id

LIFETIME = 30.0  # seconds
_FREE = b"free"


def inspect(bucket: Bucket, key: str) -> tuple[Literal["free", "held", "expired"], str | None]:
    """A lock's state, and its ETag if it was ever taken."""
    try:
        found = bucket.call("get_object", Key=key)
    except FileNotFoundError:
        return "free", None
    if found["Body"] == _FREE:
        return "free", found["ETag"]
    now = parsedate_to_datetime(found["ResponseMetadata"]["HTTPHeaders"]["date"])
    age = (now - found["LastModified"]).total_seconds()
    return "held" if age <= LIFETIME else "expired", found["ETag"]


class S3Lock:
    def __init__(self, bucket: Bucket, key: str, etag: str, since: float, *, expired: bool) -> None:
        self._bucket, self._key, self._renewed_at = bucket, key, since
        self._etag: str | None = etag  # None once it is lost
        self.expired = expired  # whether it was taken from a holder that let it expire
        self._released, self._renewing = threading.Event(), threading.Lock()
        threading.Thread(target=self._keep_renewing, daemon=True).start()

    @classmethod
    def try_take(cls, bucket: Bucket, key: str) -> Self | None:
        state, version = inspect(bucket, key)
        if state == "held":
            return None
        bucket.check_conditions(key)
        since = time.time()
        if not (etag := bucket.put_if(key, new_id().encode(), replacing=version)):
            return None
        return cls(bucket, key, etag, since, expired=state == "expired")

    def check(self) -> None:
        """Raise if another writer may have taken over."""
        # The wall clock, because a monotonic one stands still while the machine sleeps.
        if abs(time.time() - self._renewed_at) > LIFETIME / 2:
            self._renew()
        if self._etag is None:
            raise StoreError(
                f"Another writer has taken over s3://{self._bucket.name}/{self._key}, so this one "
                "stops. Nothing committed is lost; run the command again to go on."
            )

    def release(self) -> None:
        with self._renewing, suppress(NightcrawlError):  # if this fails, the lock expires
            self._released.set()
            if self._etag:
                self._bucket.put_if(self._key, _FREE, replacing=self._etag)

    def abandon(self) -> None:
        """Let the lock expire, so that the next holder knows that it must fence the old writer."""
        self._released.set()

    def _keep_renewing(self) -> None:
        while self._etag and not self._released.wait(LIFETIME / 6):
            with suppress(NightcrawlError, FileNotFoundError):  # `check` raises if it persists
                self._renew()

    def _renew(self) -> None:
        with self._renewing:
            if self._etag and not self._released.is_set():
                began = time.time()
                self._etag = self._bucket.put_if(self._key, new_id().encode(), replacing=self._etag)
                self._renewed_at = began
