import pytest

from nightcrawl.tasks.entry import Entry, State
from nightcrawl.tasks.frontier.budget import Budget
from nightcrawl.tasks.frontier.due import DueQuery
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
