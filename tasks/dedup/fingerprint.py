"""Reduce a text to a simhash, which finds likely copies, and a sketch, which confirms them."""

from dataclasses import dataclass

from simhash import Simhash
from xxhash import xxh3_64_digest

from nightcrawl.tasks.dedup.figures import NO_FIGURES, figures_of
from nightcrawl.tasks.web.similarity import shingles, sketch_of


@dataclass(frozen=True)
class Fingerprint:
    simhash: int | None
    sketch: bytes
    figures: bytes = NO_FIGURES


def fingerprint(text: str) -> Fingerprint:
    """A text without words has no simhash, so empty pages are never copies of each other."""
    phrases = shingles(text)
    if not phrases:
        return Fingerprint(None, b"")
    simhash = Simhash(phrases, hashfunc=xxh3_64_digest).value
    return Fingerprint(simhash, sketch_of(phrases), figures_of(text))
