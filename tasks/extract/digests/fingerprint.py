"""Fingerprint a page: a simhash and a MinHash to find similar pages, and its statements."""

from collections.abc import Sequence
from dataclasses import dataclass

from simhash import Simhash
from xxhash import xxh3_64_digest

from nightcrawl.tasks.web.text.similarity import shingles, sketch_of
from nightcrawl.tasks.web.text.statements import Index, own_statements_of, statements_of

# Characters. That is enough to find similar pages, whose statements are then compared.
_MAX_TEXT = 2_000_000


@dataclass(frozen=True)
class Fingerprint:
    """See `storage.tables.text.FINGERPRINTS` for the fields."""

    simhash: int | None
    sketch: bytes
    statements: Sequence[int] = ()
    own_statements: Sequence[int] | None = None
    targets: Sequence[str] | None = None


def fingerprint(text: str, title: str | None = None, index: Index | None = None) -> Fingerprint:
    """A text without words has no simhash, so empty pages are never copies of each other."""
    if not (phrases := shingles(text[:_MAX_TEXT])):
        return Fingerprint(None, b"")
    return Fingerprint(
        Simhash(phrases, hashfunc=xxh3_64_digest).value,
        sketch_of(phrases),
        statements_of(title, text),
        own_statements_of(index) if index else None,
        index.targets if index else None,
    )
