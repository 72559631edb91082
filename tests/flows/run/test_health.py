from datetime import UTC, datetime

import pytest

from nightcrawl.flows.run.health import Collapse, collapses, failure_of
from nightcrawl.flows.run.request import Request
from nightcrawl.flows.run.summary import Summary
from nightcrawl.flows.settings.model import Settings
from nightcrawl.storage.store import Store
from tests.crawler import article
from tests.mockserver import Page, Redirect, Server

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("seeds", "requests", "failures", "unreachable", "verdict"),
    [
        ((), 0, {}, 0, None),
        ((), 100, {"timeout": 89}, 0, None),
        (
            (),
            100,
            {"timeout": 80, "dns": 10},
            0,
            "90 of 100 pages failed, most often with timeout.",
        ),
        ((), 1, {}, 19, "19 of 20 pages failed, most often with robots_unreachable."),
        ((), 2, {"not_found": 2}, 0, None),
        (
            ("http://a.test/",),
            1,
            {"not_found": 1},
            0,
            "1 of 1 pages failed, most often with not_found.",
        ),
    ],
)
def test_a_run_fails_when_nearly_everything_did(seeds, requests, failures, unreachable, verdict):
    summary = Summary(
        run_id="r",
        started_at=datetime.now(UTC),
        outcome="finished",
        requests=requests,
        failed=sum(failures.values()),
        failures=failures,
        unreachable=unreachable,
    )
    assert failure_of(Request(settings=Settings(), seeds=seeds), summary) == verdict


@pytest.mark.parametrize(
    ("breakage", "reason"),
    [
        ({"/robots.txt": Page("User-agent: *\nDisallow: /")}, "robots"),
        (dict.fromkeys(["/", "/a", "/b", "/c"], Page("No.", status=403)), "client_error"),
        (dict.fromkeys(["/", "/a", "/b", "/c"], Redirect("/login")), "redirect"),
        (dict.fromkeys(["/", "/a", "/b", "/c"], Page("<html><body></body></html>")), "empty"),
    ],
)
def test_only_the_site_that_broke_has_collapsed(crawler, site, breakage, reason):
    def collapsed():
        summary = crawler(site.url(), other.url(), refresh=True)
        crawler.days += 2
        with Store(crawler.store).connect() as con:
            return collapses(con, summary)

    with Server("127.0.0.2") as other:
        for server in (site, other):
            server.routes["/"] = article("Home", "/a", "/b", "/c", "/dead")
            server.routes |= {f"/{name}": article(name) for name in "abc"}
        assert collapsed() == []
        site.routes |= breakage
        del other.routes["/a"]
        assert collapsed() == [Collapse("127.0.0.1", 4, 4, reason)]
