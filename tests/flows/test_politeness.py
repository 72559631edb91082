"""Politeness, as the server's own log tells it."""

import gzip
import time
from contextlib import ExitStack
from email.utils import formatdate
from itertools import pairwise

import pytest

from tests.crawler import article, prose
from tests.mockserver import Page, Redirect, Reset, Sequence, Server, Stall


def robots(*lines):
    return Page("\n".join(lines), content_type="text/plain")


def gaps(*sites):
    log = sorted((request for site in sites for request in site.log), key=lambda r: r.started)
    return [after.started - before.ended for before, after in pairwise(log)]


def gap_after(site, path):
    return gaps(site)[site.paths().index(path)]


@pytest.fixture
def other():
    with Server("127.0.0.2") as server:
        yield server


def test_the_delay_holds_across_ports_redirects_workers_and_runs(crawler, site, other):
    with Server() as second_port:
        for server in (site, second_port, other):
            server.routes["/"] = article("Home", "/moved")
            server.routes["/moved"] = Redirect(other.url("/end"))
        other.routes["/end"] = article("End")
        seeds = [server.url("/") for server in (site, second_port, other)]
        crawler(*seeds, delay=0.3, sitemaps=False)
        crawler(site.url("/"), refresh=True, delay=0.3, sitemaps=False)
    assert len(site.log) == 5 and other.paths().count("/end") == 1
    assert min(gaps(site, second_port) + gaps(other)) >= 0.3


@pytest.mark.slow
def test_crawl_delay_wins_over_no_delay_and_is_remembered(crawler, site):
    site.routes["/robots.txt"] = robots("User-agent: *", "Crawl-delay: 1.5", "Disallow: /no")
    site.routes["/"] = article("Home", "/no/entry")
    summary = crawler(site.url("/"), sitemaps=False)
    crawler(refresh=True, sitemaps=False)
    assert site.paths() == ["/robots.txt", "/", "/"]
    assert min(gaps(site)) >= 1.5
    assert summary.skipped == {"robots": 1}
    assert (
        "Disallow: /no" in crawler.column("SELECT detail FROM frontier WHERE reason = 'robots'")[0]
    )


def test_robots_txt_is_read_again_after_a_day(crawler, site):
    site.routes["/robots.txt"] = Sequence(robots("User-agent: *", "Disallow: /"), robots())
    site.routes["/"] = article("Home")
    assert crawler(site.url("/"), sitemaps=False).outcome == "failed"
    crawler.days = 1.01
    crawler(sitemaps=False)
    assert site.paths() == ["/robots.txt", "/robots.txt", "/"]


@pytest.mark.slow
def test_retry_after_in_seconds_or_as_a_date(crawler, site, other):
    def by_date(_):
        now = time.time()
        dates = {
            "Date": formatdate(now, usegmt=True),
            "Retry-After": formatdate(now + 3, usegmt=True),
        }
        return Page(status=503, headers=dates)

    site.routes["/"] = Sequence(Page(status=429, headers={"Retry-After": "3"}), article("A"))
    other.routes["/"] = Sequence(by_date, article("B"))
    assert crawler(site.url("/"), other.url("/")).new == 2
    assert min(gap_after(site, "/"), gap_after(other, "/")) >= 3


@pytest.mark.slow
def test_a_long_retry_after_outlasts_the_run_and_a_refresh(crawler, site):
    site.routes["/"] = article("Home", "/a", "/b")
    site.routes["/a"] = Sequence(Page(status=429, headers={"Retry-After": "7200"}), article("A"))
    site.routes["/b"] = article("B")
    assert crawler(site.url("/"), sitemaps=False).stop_reason == "deferred"
    assert crawler(refresh=True, sitemaps=False).requests == 0
    assert crawler.sql("SELECT count(*) FROM frontier WHERE reason = 'rate_limited'") == [(2,)]
    crawler.days = 0.1
    assert crawler(sitemaps=False).new == 2


@pytest.mark.slow
def test_an_unreachable_robots_txt_parks_the_site_until_a_later_night(crawler):
    with ExitStack() as servers:
        sites = [servers.enter_context(Server(f"127.0.0.{n}")) for n in (1, 2, 3)]
        for site, fault in zip(sites, (Page(status=500), Page(status=429), Reset()), strict=True):
            site.routes["/robots.txt"] = Sequence(fault, fault, fault, Page(status=403))
            site.routes["/"] = article(site.url("/"))

        summary = crawler(*(site.url("/") for site in sites))
        assert (summary.outcome, summary.unreachable) == ("failed", 3)
        assert crawler().outcome == "failed"
        assert [site.paths() for site in sites] == [["/robots.txt"] * 3] * 3
        assert all(gaps(site)[1] >= 1 for site in sites)
        assert set(crawler.column("SELECT robots_state FROM hosts")) == {"parked"}
        crawler.days = 1
        assert crawler().new == 3


@pytest.mark.slow
def test_errors_slow_a_host_and_a_failing_page_is_tried_three_times(crawler, site):
    site.routes["/"] = article("Home", "/broken", "/fine")
    site.routes["/broken"] = Page(status=500)
    site.routes["/fine"] = article("Fine")
    summary = crawler(site.url("/"))
    tries = [request for request in site.log if request.path == "/broken"]
    assert len(tries) == 3 and summary.new == 2
    assert gap_after(site, "/broken") >= 0.5
    assert tries[2].started - tries[1].ended >= 4
    assert crawler.sql("SELECT state FROM frontier WHERE reason = 'server_error'") == [("failed",)]


def test_rising_latency_lengthens_the_pause(crawler, site):
    site.routes["/"] = article("Home", "/next", latency=0.8)
    crawler(site.url("/"), delay=0.05, sitemaps=False)
    assert gap_after(site, "/") >= 0.8


@pytest.mark.slow
def test_robots_txt_redirects_are_followed_five_times_and_politely(crawler, site, other):
    site.routes["/robots.txt"] = Redirect("/1")
    site.routes |= {f"/{n}": Redirect(f"/{n + 1}") for n in (1, 2, 3)}
    site.routes["/4"] = Redirect(other.url("/rules"))
    other.routes["/rules"] = robots("User-agent: nightcrawl", "Disallow: /secret")
    site.routes["/"] = other.routes["/"] = article("Home", "/secret")
    crawler(site.url("/"), other.url("/"), delay=0.15, sitemaps=False)
    assert "/" in site.paths() and "/secret" not in site.paths()
    assert "/secret" in other.paths()
    assert min(gaps(site) + gaps(other)) >= 0.15


def test_a_robots_txt_that_redirects_for_ever_is_absent(crawler, site):
    site.routes["/robots.txt"] = Redirect("/robots.txt")
    site.routes["/"] = article("Home")
    crawler(site.url("/"), sitemaps=False)
    assert site.paths() == ["/robots.txt"] * 6 + ["/"]


@pytest.mark.slow
def test_pages_and_links_can_opt_out(crawler, site):
    def meta(content):
        return f'<meta name="robots" content="{content}">'

    site.routes |= {
        "/robots.txt": robots("User-agent: GPTBot", "Disallow: /no-gpt"),
        "/": Page(
            "<a href=/noindex>1</a><a href=/nofollow>2</a><a href=/noarchive>3</a>"
            "<a href=/noai>4</a><a href=/no-gpt>5</a><a href=/paid rel=nofollow>6</a>"
        ),
        "/noindex": article("Noindex", headers={"X-Robots-Tag": "noindex"}),
        "/nofollow": article("Nofollow", "/hidden", head=meta("nofollow")),
        "/noarchive": article("Noarchive", "/beyond", head=meta("noarchive"), text="Ephemeral"),
        "/beyond": article("Beyond"),
        "/noai": article("Noai", head=meta("noai")),
        "/no-gpt": article("No GPT"),
    }
    titles = "SELECT title FROM {} AND title NOTNULL ORDER BY 1"
    crawler(site.url("/"))
    assert not {"/paid", "/hidden"} & set(site.paths())
    assert crawler.column(titles.format("pages WHERE noindex")) == ["Noindex"]
    assert crawler.column(titles.format("pages WHERE ai_opt_out")) == ["No GPT", "Noai"]
    assert crawler.column(titles.format("documents WHERE NOT ai_opt_out")) == ["Beyond", "Nofollow"]
    archive = b"".join(gzip.decompress(p.read_bytes()) for p in crawler.store.glob("warc/*/*"))
    assert prose("Beyond").encode() in archive and b"Ephemeral" not in archive

    crawler.store = crawler.store.with_name("for-ai")
    crawler(site.url("/"), purpose="ai")
    assert site.paths().count("/no-gpt") == 1
    assert crawler.column(titles.format("pages WHERE true")) == ["Beyond", "Nofollow", "Noindex"]


@pytest.mark.slow
def test_hosts_on_one_address_share_its_slots(crawler, site):
    site.fallback = article("Any", latency=0.15)
    seeds = [f"http://h{n}.localhost:{site.port}/" for n in range(24)]
    assert crawler(*seeds, allow_private=True, sitemaps=False).requests == 24
    at_once = [sum(b.started <= a.started < b.ended for b in site.log) for a in site.log]
    assert 1 < max(at_once) <= 8


@pytest.mark.slow
def test_a_stalled_host_does_not_hold_up_the_others_in_its_lease(crawler, site, other):
    other.routes["/"] = Stall()
    site.fallback = lambda request: article(request.path, f"/{int(request.path[1:]) + 1}")
    site.routes["/robots.txt"] = robots()
    site.routes["/35"] = article("Last")
    options = {"workers": 1, "delay": 0.2, "timeout": 600, "sitemaps": False}
    summary = crawler.until(
        lambda: "/35" in site.paths(), site.url("/1"), other.url("/"), **options
    )
    assert summary.outcome == "interrupted"
    assert other.paths().count("/") == 1
    assert site.paths()[1:] == [f"/{n}" for n in range(1, 36)]
    assert min(gaps(site)) >= 0.2


@pytest.mark.slow
def test_the_guard_covers_links_redirects_sitemaps_and_robots_redirects(crawler, site, other):
    with Server("127.0.0.3") as third:
        site.routes["/robots.txt"] = robots(f"Sitemap: {other.url('/map.xml')}")
        site.routes["/"] = article("Home", other.url("/linked"), "/moved")
        site.routes["/moved"] = Redirect(other.url("/target"))
        third.routes["/robots.txt"] = Redirect(other.url("/robots.txt"))
        crawler(site.url("/"), third.url("/"), scope="any")
    assert other.log == [] and "/" not in third.paths()
    assert other.host not in crawler.column("SELECT host FROM stored.robots")
    refused = crawler.column("SELECT url FROM frontier WHERE reason = 'private_address' ORDER BY 1")
    assert refused == [other.url(path) for path in ("/linked", "/map.xml", "/target")]
    crawler(site.url("/"), scope="any", allow_private=True)
    assert {"/linked", "/map.xml", "/target"} <= set(other.paths())


def test_credentials_go_only_to_their_host_and_are_never_stored(crawler, site, other):
    site.routes["/"] = article("Home", "/away")
    site.routes["/away"] = Redirect(other.url("/"))
    other.routes["/"] = article("Other")
    table = {"seeds": site.url("/"), "headers": {"X-Api-Key": "hunter2-secret"}}
    crawler(site=table, scope="any", allow_private=True, contact="https://example.com/bot")
    assert {request.headers.get("X-Api-Key") for request in site.log} == {"hunter2-secret"}
    assert {request.headers.get("X-Api-Key") for request in other.log} == {None}
    assert other.log[0].headers["User-Agent"].endswith(" (+https://example.com/bot)")
    for path in filter(lambda path: path.is_file(), crawler.store.rglob("*")):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert b"hunter2" not in data
    assert "hunter2" not in crawler.column("SELECT settings FROM runs")[0]
