"""How alike two texts are: the share of their runs of three words that they have in common."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_digest

SKETCH_BYTES = 512

# Scripts written without spaces, where each character stands for a word: Thai and Lao,
# Myanmar, Khmer, kana, and the Han blocks.
_UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff"
    r"\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
# Words are defined by what ends them, because `\w` would drop the vowel marks of Indic scripts.
_SEPARATORS = (
    r"\x00-/:-@\[-`{-\xbf\u060c\u061b\u061f\u0964\u0965\u2000-\u206f\u3000-\u303f"
    r"\ud800-\udfff\ufeff"
)
_WORD = re.compile(f"[^{_SEPARATORS}{_UNSPACED}]+|[{_UNSPACED}]")


def words_of(text: str) -> list[str]:
    """Without regard to case, punctuation or Unicode form."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def shingles(text: str) -> set[str]:
    """Every run of three words."""
    words = words_of(text)
    if 0 < len(words) < 3:
        return {" ".join(words)}
    return set(map(" ".join, zip(words, words[1:], words[2:], strict=False)))


def similarity(sketch: NDArray[np.uint8], others: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Estimate the Jaccard similarity of one page's shingles to those of each row of `others`."""
    used, different = _count((others | sketch) != 0), _count(others != sketch)
    return np.asarray((used - different) / used)


def are_alike(sketch: bytes, others: Sequence[bytes], least: float = 0.5) -> list[bool]:
    rows = np.frombuffer(b"".join(others), np.uint8).reshape(-1, SKETCH_BYTES)
    return list(similarity(np.frombuffer(sketch, np.uint8), rows) >= least)


def _count(flags: NDArray[np.bool_]) -> NDArray[np.int16]:
    """How many are set in each row. Counting 64 at a time is several times faster than a sum."""
    words = np.packbits(flags, axis=1).view(np.uint64)
    return np.asarray(np.bitwise_count(words).sum(axis=1, dtype=np.int16))


def sketch_of(phrases: set[str]) -> bytes:
    """One-permutation MinHash: a byte of the least hash in each bin, or 0 for an empty bin.

    The fixed size lets one page be compared with thousands in a single array operation.
    """
    hashes = np.frombuffer(b"".join(map(xxh3_64_digest, map(str.encode, phrases))), dtype="<u8")
    empty = np.iinfo(np.uint64).max
    least = np.full(SKETCH_BYTES, empty, dtype=np.uint64)
    np.minimum.at(least, hashes % SKETCH_BYTES, hashes)
    return np.where(least == empty, 0, least // SKETCH_BYTES % 255 + 1).astype(np.uint8).tobytes()
