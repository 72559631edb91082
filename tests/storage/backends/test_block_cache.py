from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightcrawl.storage.backends import block_cache

FILES = {"a": Random(0).randbytes(100), "b": Random(1).randbytes(37)}


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 110), st.integers(0, 32))))
def test_it_reads_like_the_files_and_asks_for_nothing_that_it_has_just_read(reads):
    asked = []

    def fetch(name, offset, length):
        asked.append(name)
        return FILES[name][offset : offset + length]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(block_cache, "BLOCK", 16)
        patch.setattr(block_cache, "_BLOCKS", 3)
        cache = block_cache.BlockCache(fetch)
        for name, offset, length in reads:
            assert cache.read(name, offset, length) == FILES[name][offset : offset + length]
            asked.clear()
            assert cache.read(name, offset, length) == FILES[name][offset : offset + length]
            assert not asked
