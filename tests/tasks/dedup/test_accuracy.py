import pytest

from benchmarks.duplicate_accuracy import EDITIONS, accuracy, manual_texts


@pytest.mark.parametrize("language", EDITIONS)
def test_copies_of_real_texts_are_found_and_decoys_are_not(language):
    texts = manual_texts(language)[:50]
    if len(texts) < 50:
        pytest.skip("needs Debian's debian-handbook and installation-guide-amd64 packages")
    result = accuracy(texts)
    assert result.recall >= 0.95
    assert result.precision >= 0.99
