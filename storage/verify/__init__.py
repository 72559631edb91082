"""Check a store's manifests, Parquet and WARC files against each other."""

from dataclasses import dataclass

RESTORE = "Restore it from a backup, or run `nightcrawl repair`, which shows what it can rebuild."


@dataclass(frozen=True, slots=True)
class Damage:
    place: str  # a file's path in the store, or a table
    problem: str
    remedy: str = RESTORE
