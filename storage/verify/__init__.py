"""Check a store's manifests, Parquet and WARC files against each other."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Damage:
    place: str  # a file's path in the store, or a table
    problem: str
    remedy: str
