import pytest

from tests.soak import FAULTS, soak


@pytest.mark.slow
def test_a_month_of_faults_ends_in_a_sound_store_that_matches_the_sites(prefect, tmp_path):
    _, result = soak(tmp_path / "store", 28, seed=1, calm=1)
    assert result.problems == []
    assert set(result.faults) == set(FAULTS)
