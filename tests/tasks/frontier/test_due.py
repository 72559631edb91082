import pyarrow as pa
import pytest

from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.storage.tables.revisit import HOST_ESTIMATES, SMALL_HOSTS
from nightcrawl.tasks.entry import Entry, State
from nightcrawl.tasks.frontier.budget import Budget
from nightcrawl.tasks.frontier.due import DueQuery
from tests.memory_store import upsert
from tests.tasks.frontier.in_memory import DAY, NOW, SITE, Frontier, found, rules_for


@pytest.mark.parametrize(
    ("general", "own", "due"), [(60, None, 0), (5, None, 1), (60, "5d", 1), (5, "60d", 0)]
)
def test_lowering_max_revisit_moves_a_planned_visit(general, own, due):
    frontier, url = Frontier(), SITE + "a"
    plan = {"visited_at": NOW - 6 * DAY, "next_visit_at": NOW + 40 * DAY}
    frontier.merge([found(url)], [Entry(url, url, seed=SITE, state=State.FETCHED, **plan)])
    rules = rules_for(SITE, site=[{"seeds": [SITE], "max_revisit": own}])
    query = DueQuery(rules, Budget(rules.settings, {}), NOW, False, general * DAY)
    assert query.ask(frontier.con, "count_due", NOW).num_rows == due


@pytest.mark.parametrize(
    ("lean", "order"), [(None, ["hub", "busy", "old"]), (1, ["hub", "old", "busy"])]
)
@pytest.mark.parametrize("judged_as", ["site.test", SMALL_HOSTS])
def test_a_host_that_leans_goes_oldest_first_but_keeps_its_hubs(judged_as, lean, order):
    con, host = Frontier().con, {"host": "site.test"}
    usual = host | {"seed": SITE, "role": "page", "state": "fetched", "capture_id": "c"}
    usual |= {"score": 1, "failures": 0, "next_visit_at": NOW}
    pages = {"old": (9, 0.001, 0.001), "busy": (3, 0.1, 0.1), "hub": (3, 0.001, 0.5)}
    rows = (
        usual | {"key": key, "visited_at": NOW - n * DAY, "change_rate": own, "planning_rate": plan}
        for key, (n, own, plan) in pages.items()
    )
    upsert(con, FRONTIER, FRONTIER.rows(rows))
    leaning = {"host": judged_as, "lean": lean, "mean_rate": 0.01}
    upsert(con, HOST_ESTIMATES, HOST_ESTIMATES.rows([leaning]))
    rules = rules_for(SITE, max_pages=3)
    query = DueQuery(rules, Budget(rules.settings, {}), NOW, False, 60 * DAY)
    wanted = {"wanted": pa.Table.from_pylist([host | {"category": "revisit", "urls": 3}])}
    assert query.ask(con, "take", NOW, wanted, most=3)["key"].to_pylist() == order
