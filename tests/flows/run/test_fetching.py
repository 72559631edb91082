"""Lost leases and parked hosts, through the real flow and its log."""

import psutil
import pytest

from tests.crawler import article
from tests.mockserver import Page, Server

pytestmark = pytest.mark.slow


def killing_the_caller(request):
    """Ends the worker process that made the request: a child of this one."""
    for child in psutil.Process().children():
        if request.socket.getpeername() in [c.laddr for c in child.net_connections()]:
            child.kill()
    request.hang_up()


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
