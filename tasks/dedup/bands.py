"""The keys under which a page is looked for: each is a hash of a few bins of its sketch.

Pages of similarity s share a band with probability s⁸, so 99% of the pairs at 0.88 share one of the
ten, and unrelated pages none. Pages of one template share those that lie wholly in the template.
Such a band is crowded, and only its best pages are compared. A true copy is found by the others,
or by the last band, which is a hash of the whole sketch.
"""

from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from nightcrawl.tasks.web.text.similarity import SKETCH_BYTES

_SKETCH_BANDS, _BINS = 10, 8
BANDS = _SKETCH_BANDS + 1
CROWD = 32  # pages
# A band's bins lie far apart, or those of a short text would all borrow from one neighbour.
_PLACES = np.arange(_BINS * _SKETCH_BANDS).reshape(_BINS, -1) * (
    SKETCH_BYTES // (_BINS * _SKETCH_BANDS)
)
_MIX = np.uint64(0x9E3779B97F4A7C15)
_AT_ONCE = 4096


def bands_of(sketches: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """A row for each sketch."""
    starts = range(0, max(1, len(sketches)), _AT_ONCE)
    return np.concatenate([_bands(sketches[start : start + _AT_ONCE]) for start in starts])


def _bands(sketches: NDArray[np.uint8]) -> NDArray[np.uint32]:
    # An empty bin stands for the next one that is not, going round.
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
