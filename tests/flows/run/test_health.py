import pytest

from nightcrawl.flows.run.health import Collapse, collapses
from nightcrawl.storage.store import Store
from tests.crawler import article
from tests.mockserver import Page, Redirect, Server

pytestmark = pytest.mark.slow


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
