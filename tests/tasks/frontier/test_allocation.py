from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.tasks.frontier.allocation import allocate
from nightcrawl.tasks.frontier.budget import Budget
from nightcrawl.tasks.frontier.due import DueQuery
from nightcrawl.tasks.frontier.ready_hosts import Capacity, HostSelector
from tests.memory_store import reader, upsert
from tests.tasks.frontier.in_memory import DAY, NOW, SECOND, Frontier, rules_for


def urls(host, count, **fields):
    usual = {"host": host, "domain": host, "role": "page", "state": "queued"}
    usual |= {"score": 1, "failures": 0, "discovered_at": NOW, "next_visit_at": NOW}
    return [usual | fields | {"key": f"http://{host}/{len(fields)}/{n}"} for n in range(count)]


def stale(host, count, score=1):
    visited = {"state": "fetched", "capture_id": "c", "score": score, "planning_rate": 0.5}
    rows = urls(host, count, **visited)
    return [row | {"visited_at": NOW - 2 * DAY - n * SECOND} for n, row in enumerate(rows)]


def allocations(rows, most_urls=1000, **settings):
    con = Frontier().con
    upsert(con, FRONTIER, FRONTIER.rows(rows))
    rules = rules_for(*{f"http://{row['host']}/" for row in rows}, **settings)
    due = DueQuery(rules, Budget(rules.settings, {}), NOW, False, 90 * DAY)
    ready = HostSelector(reader(con)).select(due, NOW, Capacity(NOW, most_hosts=100)).ready
    given = allocate(con, due, NOW, ready, most_urls=most_urls)
    return {each.work.host: each for each in given}, due.budget


def test_without_a_budget_only_the_size_of_a_lease_limits_a_host():
    given, _ = allocations(urls("big.test", 90) + urls("small.test", 5), most_urls=100)
    big, small = given["big.test"], given["small.test"]
    assert (big.urls["discovery"], big.follows, big.has_more) == (50, False, True)
    assert (small.urls["discovery"], small.follows, small.has_more) == (5, True, False)
    assert (big.discoveries, big.allowance) == (None, 0)


def test_discovery_is_shared_evenly_and_charged_at_once():
    given, budget = allocations(urls("big.test", 90) + urls("small.test", 1), max_pages=11)
    assert sorted(each.allowance for each in given.values()) == [5, 6]
    assert budget.left == 0


def test_a_budget_smaller_than_the_number_of_hosts_is_not_overdrawn():
    given, _ = allocations([row for n in range(9) for row in urls(f"h{n}.test", 3)], max_pages=4)
    assert [each.allowance for each in given.values()] == [1] * 4


def test_revisits_go_where_they_are_worth_most_yet_each_host_gets_one():
    given, _ = allocations(stale("high.test", 20, score=9) + stale("low.test", 20), max_pages=10)
    assert {host: g.urls["revisit"] for host, g in given.items()} == {"high.test": 9, "low.test": 1}


def test_revisits_leave_discovery_its_share():
    given, _ = allocations(
        stale("a.test", 20) + urls("a.test", 20), max_pages=10, discovery_share=0.3
    )
    assert (given["a.test"].urls["revisit"], given["a.test"].discoveries) == (7, 3)


def test_discoverys_share_is_kept_for_what_a_feed_may_name():
    given, _ = allocations(stale("a.test", 20) + urls("a.test", 1, role="feed"), max_pages=10)
    assert (given["a.test"].urls["revisit"], given["a.test"].discoveries) == (5, 5)


def test_junk_is_not_paid_for_as_a_revisit():
    given, _ = allocations([row | {"junk": True} for row in stale("a.test", 20)], max_pages=10)
    assert (given["a.test"].urls["revisit"], given["a.test"].discoveries) == (0, 10)
