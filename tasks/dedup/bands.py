"""Locality-sensitive hashing: each band is a hash of a few bins of a page's MinHash sketch.

Two pages with similarity s share a given band with probability s⁸. So 99% of the pairs at 0.88
share one of the ten bands, and unrelated pages share none. Many pages may share a band that covers
only their site's template, so only `MAX_BUCKET` pages are compared for each band. A true copy is
then found by another band, or by the last one, which is a hash of the whole sketch.
"""

from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from nightcrawl.tasks.web.text.similarity import SKETCH_BYTES

_SKETCH_BANDS, _BINS = 10, 8
BANDS = _SKETCH_BANDS + 1
MAX_BUCKET = 32  # pages that are compared for one band
# A band's bins are far apart. Adjacent bins of a short text would all be filled from one neighbour.
_PLACES = np.arange(_BINS * _SKETCH_BANDS).reshape(_BINS, -1) * (
    SKETCH_BYTES // (_BINS * _SKETCH_BANDS)
)
_MIX = np.uint64(0x9E3779B97F4A7C15)
_AT_ONCE = 4096


def bands_of(sketches: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """Return a row of `BANDS` hashes for each sketch."""
    starts = range(0, max(1, len(sketches)), _AT_ONCE)
    return np.concatenate([_bands(sketches[start : start + _AT_ONCE]) for start in starts])


def _bands(sketches: NDArray[np.uint8]) -> NDArray[np.uint32]:
    # Densify: an empty bin takes the value of the next filled bin, wrapping around at the end.
    first = (sketches != 0).argmax(axis=1).astype(np.int16)[:, None] + SKETCH_BYTES
    filled = np.where(sketches != 0, np.arange(SKETCH_BYTES, dtype=np.int16), first)
    following = np.minimum.accumulate(filled[:, ::-1], axis=1)[:, ::-1]
    hashes = np.tile(np.arange(_SKETCH_BANDS, dtype=np.uint64), (len(sketches), 1))
    for places in _PLACES:
        bins = following[:, places] % SKETCH_BYTES
        values = bins.astype(np.uint64) << 8 | np.take_along_axis(sketches, bins, axis=1)
        hashes = ((hashes << 20 | hashes >> 44) ^ values) * _MIX
    whole = np.array([crc32(sketch) for sketch in map(bytes, sketches)], dtype=np.uint64)
    return np.column_stack([hashes >> 32, whole]).astype(np.uint32)
