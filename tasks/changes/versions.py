"""What tells one version of a page from another, and the versions that a batch's pages have had."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from nightcrawl.storage.key_ranges import KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.tasks.extract.digests import stamps
from nightcrawl.tasks.extract.digests.stamps import Difference, Stamps

_IDS = """
    SELECT unnest([version_id, previous_version_id]) AS version_id
    FROM near.changes SEMI JOIN pages USING (key)
    UNION SELECT version_id FROM pages
"""
_TEXTS = """
    SELECT key, reading, digest, details, stamps, version_id, fetched_at
    FROM near.texts SEMI JOIN had USING (version_id)
"""


class Version(NamedTuple):
    """Two captures that agree in all this are one version."""

    reading: str | None
    digest: str | None
    details: str | None
    stamps: frozenset[int]

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "Version":
        return cls(row["reading"], row["digest"], row["details"], stamps.values(row["stamps"]))


class Versions:
    """`pages` have a key and a current `version_id`. The versions of no other page are loaded."""

    def __init__(self, reader: Reader, pages: list[dict[str, str]]) -> None:
        self._rows: dict[str, Mapping[str, Any]] = {}  # by version id
        self._ids = defaultdict[str, dict[str, Version]](dict)  # by key
        if pages:
            keys = pa.Table.from_pylist(pages)
            had = reader.query(_IDS, {"pages": keys}, near=KeyRanges.of_keys(keys["key"]))
            rows = reader.query(_TEXTS, {"had": had}, near=KeyRanges.of_keys(had["version_id"]))
            for row in rows.to_pylist():
                self.add(row)

    def add(self, row: Mapping[str, Any]) -> None:
        """`row` is of `texts`."""
        self._rows[row["version_id"]] = row
        self._ids[row["key"]][row["version_id"]] = Version.of(row)

    def get(self, version_id: str) -> Mapping[str, Any]:
        return self._rows.get(version_id, {})

    def equal_to(self, seen: Mapping[str, Any]) -> str | None:
        text = Version.of(seen)
        return next((one for one, had in self._ids[seen["key"]].items() if had == text), None)

    def is_like(self, version_id: str, seen: Mapping[str, Any]) -> bool:
        """Whether an earlier or later capture differs from a version only in stamps and ages."""
        if not (had := self.get(version_id)):
            return False
        if had["reading"] != seen["reading"]:
            return bool(had["digest"] == seen["digest"])
        same_words = had["digest"] == seen["digest"] or stamps.has_times(had["stamps"])
        pair: list[Stamps] = [had["stamps"], seen["stamps"]]
        return (same_words and had["details"] == seen["details"]) and any(
            stamps.judge(old, old, new, lasting=False) < Difference.CHANGE
            for old, new in (pair, pair[::-1])
        )
