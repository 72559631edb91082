"""The requests that a rendered page depends on. They are stored in `frontier.needs`."""

import json
from collections.abc import Collection
from typing import NamedTuple, Self

_MAX_REQUESTS = 60
UNSENT = "unsent"  # the digest of a withheld request, which a revisit does not send either


class Dependency(NamedTuple):
    """One request of a page. Without a digest, it can only be checked by rendering again."""

    url: str
    kind: str
    headers: dict[str, str]
    digest: str | None
    etag: str | None = None
    last_modified: str | None = None
    failed: bool = False


class Dependencies(NamedTuple):
    requests: Collection[Dependency]
    text_length: int | None  # None in old stores, which did not record failed requests

    @classmethod
    def load(cls, stored: str | None) -> Self:
        parsed = json.loads(stored or "[]")
        rows, length = (parsed, None) if isinstance(parsed, list) else parsed.values()
        return cls([Dependency(*fields) for fields in rows], length)

    def dump(self) -> str:
        rows = sorted(self.requests, key=lambda request: (request.kind, request.url))
        if len(rows) > _MAX_REQUESTS:
            rows = [request._replace(headers={}, digest=None) for request in rows[:_MAX_REQUESTS]]
        return json.dumps(self._replace(requests=rows)._asdict(), separators=(",", ":"))

    @property
    def can_be_checked(self) -> bool:
        return self.text_length is not None and all(request.digest for request in self.requests)

    def was_answered(self, url: str) -> bool:
        return {request.failed for request in self.requests if request.url == url} == {False}

    def had_failed(self, url: str) -> bool:
        """Ignores the query string, which may differ at each visit."""
        place = url.partition("?")[0]
        return any(
            request.failed and request.url.partition("?")[0] == place for request in self.requests
        )
