import numpy as np
import pytest

from tests.outside import shared_data
from tests.tasks.revisit.histories import HistoryError, read_history, replay
from tests.tasks.revisit.simulation import Production


@pytest.mark.slow
@pytest.mark.parametrize("name", ["terms", "peps"])
def test_the_default_is_fresher_than_round_robin_on_real_pages(name):
    world = read_history(shared_data(f"change_histories/{name}.csv"))
    uniform, default = (replay(world, 0.1, policy) for policy in ("uniform", "lambda"))
    assert default.staleness <= 0.75 * uniform.staleness
    assert default.requests == pytest.approx(uniform.requests)


def test_pages_of_one_history_tie_and_are_taken_in_one_order():
    pages = np.arange(203)
    crawler = Production(np.zeros_like(pages), np.ones(len(pages)), 20, "lambda")
    crawler.record(0, pages, None)
    for night in (3, 9, 20):
        crawler.record(night, pages, np.zeros(len(pages), dtype=bool))
        rates = "SELECT DISTINCT planning_rate, change_rate FROM stored.frontier"
        assert len(crawler.con.sql(rates)) == 1
    crawler.con.execute("CREATE TABLE turned AS FROM stored.frontier ORDER BY key DESC")
    chosen = crawler.choose(30)
    crawler.con.execute("CREATE OR REPLACE TABLE stored.frontier AS FROM turned")
    assert list(crawler.choose(30)) == list(chosen)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("site,page\na,b", "no column changed_on_days"),
        ("site,page,changed_on_days\na,b,1 soon", "line 2 has 'soon'"),
        ("site,page,changed_on_days\na,b,1\na,b,2", "line 3 repeats"),
    ],
)
def test_a_bad_history_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "history.csv").write_text(text)
    with pytest.raises(HistoryError, match=cause):
        read_history(tmp_path / "history.csv")
