import pytest

from tests.outside import need
from tests.tasks.dedup.planted import EDITIONS, accuracy, manual_texts


@pytest.mark.parametrize("language", EDITIONS)
def test_copies_of_real_texts_are_found_and_decoys_are_not(language):
    texts = manual_texts(language)[:50]
    need(len(texts) == 50, "Debian's debian-handbook and installation-guide-amd64 packages")
    result = accuracy(texts)
    assert result.recall >= 0.95
    assert result.precision >= 0.99
    assert result.reprints >= 0.95
    assert result.lost == 0
