import pytest

from nightcrawl.storage.backends.files import open_files
from nightcrawl.storage.turns import leased, turn


@pytest.mark.parametrize("take", [turn, leased])
def test_one_holder_at_a_time(tmp_path, take):
    files = open_files(str(tmp_path))
    for _ in range(2):
        with take(files, "a") as first, take(files, "a") as second, take(files, "b") as other:
            assert (first, second, other) == (True, False, True)


def test_a_dead_holders_lease_runs_out(tmp_path):
    files = open_files(str(tmp_path))
    files.put("a/000000000007", b"1000.0")
    with leased(files, "a") as held:
        assert (held, list(files.list("a"))) == (True, ["a/000000000008"])
