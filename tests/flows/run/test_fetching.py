"""Lost leases and parked hosts, through the real flow and its log."""

from contextlib import ExitStack

import psutil
import pytest

from nightcrawl.flows.run import fetching
from nightcrawl.storage.memory import MemoryPlan
from tests.crawler import article
from tests.mockserver import Page, Server, Stall

pytestmark = pytest.mark.slow


def caller_of(request):
    """The worker process that made the request: a child of this one."""
    peer, children = request.socket.getpeername(), psutil.Process().children()
    return next(one for one in children if peer in [c.laddr for c in one.net_connections()])


def killing_the_caller(request):
    caller_of(request).kill()
    request.hang_up()


@pytest.fixture
def hosts(monkeypatch):
    """Six hosts, each of which gets a short lease of its own."""
    monkeypatch.setattr(fetching, "_LONGEST", 0.5)
    monkeypatch.setattr(fetching, "_HOSTS_A_LEASE", 1)
    with ExitStack() as stack:
        yield [stack.enter_context(Server(f"127.0.0.{n}")) for n in range(2, 8)]


def test_leases_that_wait_for_stalled_hosts_keep_no_worker_and_are_lost_as_one(crawler, hosts):
    callers = []

    def stalling_until_all_do(request):
        if len(callers) >= len(hosts):
            return article("At last")
        callers.append(caller_of(request))
        if len(callers) == len(hosts):
            for caller in set(callers):
                caller.kill()
        return Stall()

    for host in hosts:
        host.routes["/"] = stalling_until_all_do
    seeds = [host.url("/") for host in hosts]
    summary = crawler(*seeds, workers=1, timeout=200, sitemaps=False, extract=False)
    assert len(set(callers)) <= 2
    assert (summary.outcome, summary.lost_leases, summary.outcomes) == ("finished", 6, {"ok": 6})


def test_no_more_leases_wait_than_there_is_room_for(crawler, hosts, monkeypatch):
    monkeypatch.setattr(MemoryPlan, "waiting_leases", 1)
    asked = []
    for host in hosts[:3]:
        host.routes["/"] = lambda request: asked.append(request.started) or Stall()
    seeds = [host.url("/") for host in hosts[:3]]
    summary = crawler(*seeds, workers=1, timeout=6, attempts=1, sitemaps=False, extract=False)
    assert summary.failed == 3
    assert asked[2] - asked[0] > 5


@pytest.mark.parametrize("budget", ["max_pages", "max_pages_per_host"])
def test_a_lost_lease_is_logged_and_charged_to_the_budget(crawler, site, caplog, budget):
    def endless(request):
        return killing_the_caller if len(site.log) == 8 else article("Page", f"/{len(site.log)}")

    site.fallback, site.routes["/robots.txt"] = endless, Page(status=404)
    summary = crawler(site.url("/"), sitemaps=False, extract=False, **{budget: 15})
    asked = [path for path in site.paths() if path != "/robots.txt"]
    assert (summary.stop_reason, summary.lost_leases) == (budget, 1)
    assert summary.requests + 7 == len(asked) <= 15 and summary.requests >= 5
    assert "The lease of 127.0.0.1 was lost: its process ended with code -9" in caplog.text


def test_the_log_tells_of_rounds_and_parked_hosts_and_keeps_secrets(crawler, site, caplog):
    site.routes["/?key=hunter2"] = article("Home")
    with Server("127.0.0.2") as busy:
        busy.routes["/"] = Page(status=429, headers={"Retry-After": 7200})
        private = {"seeds": site.url("/?key=hunter2"), "headers": {"Cookie": "hunter2"}}
        crawler(site.url("/?key=hunter2"), busy.url("/"), site=private, workers=1)
    lines = [record.message for record in caplog.records if record.name == "prefect.flow_runs"]
    assert any("and 1 more: 2 page requests, 1 failed" in line for line in lines), lines
    assert any(line.startswith("The host 127.0.0.2 is parked until 20") for line in lines)
    assert any(line.endswith("captures: 1 new.") for line in lines)
    assert "hunter2" not in caplog.text
