from nightcrawl.tasks.frontier.budget import Budget
from nightcrawl.tasks.frontier.settings import FrontierSettings


def test_without_limits_nothing_runs_out():
    budget = Budget(FrontierSettings(), {"a.test": 10**9})
    assert (budget.left, budget.left_for("a.test")) == (None, None)


def test_the_tightest_limit_holds_and_a_refund_loosens_it():
    budget = Budget(FrontierSettings(max_pages=10, max_pages_per_host=6), {"a.test": 5})
    assert (budget.left, budget.left_for("a.test"), budget.left_for("b.test")) == (5, 1, 5)
    budget.charge("b.test", 7)
    assert (budget.left, budget.left_for("a.test"), budget.left_for("b.test")) == (0, 0, 0)
    budget.charge("b.test", -4)
    assert (budget.left, budget.left_for("a.test"), budget.left_for("b.test")) == (2, 1, 2)


def test_a_sites_hosts_share_its_limit():
    site = {"seeds": ["http://example.com/"], "scope": "domain", "max_pages": 5}
    budget = Budget(FrontierSettings(site=[site]), {"example.com": 1, "blog.example.com": 3})
    assert (budget.left_for("www.example.com"), budget.left_for("other.test")) == (1, None)
