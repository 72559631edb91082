"""What a rendered page was made from. The frontier keeps it, for a revisit to check."""

import json
from collections.abc import Collection
from typing import NamedTuple, Self

_MAX_REQUESTS = 60
UNSENT = "unsent"  # the digest of a request that was not made, and that a revisit does not make


class Need(NamedTuple):
    """One of a page's requests. With no digest, only rendering can check it."""

    url: str
    kind: str
    headers: dict[str, str]
    digest: str | None
    etag: str | None = None
    last_modified: str | None = None
    failed: bool = False


class Needs(NamedTuple):
    requests: Collection[Need]
    text_length: int | None  # None if an earlier release stored them, without the failures

    @classmethod
    def load(cls, stored: str | None) -> Self:
        parsed = json.loads(stored or "[]")
        rows, length = (parsed, None) if isinstance(parsed, list) else parsed.values()
        return cls([Need(*fields) for fields in rows], length)

    def dump(self) -> str:
        rows = sorted(self.requests, key=lambda need: (need.kind, need.url))
        if len(rows) > _MAX_REQUESTS:
            rows = [need._replace(headers={}, digest=None) for need in rows[:_MAX_REQUESTS]]
        return json.dumps(self._replace(requests=rows)._asdict(), separators=(",", ":"))

    @property
    def can_be_checked(self) -> bool:
        return self.text_length is not None and all(need.digest for need in self.requests)

    def was_answered(self, url: str) -> bool:
        return {need.failed for need in self.requests if need.url == url} == {False}

    def had_failed(self, url: str) -> bool:
        """Whatever its query, which may be new at each visit."""
        place = url.partition("?")[0]
        return any(need.failed and need.url.partition("?")[0] == place for need in self.requests)
