"""What a crawl reaches: scope, filters, redirects, sitemaps, traps and budgets."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from tests.crawler import article, prose
from tests.mockserver import Bomb, CookieRedirect, Endless, Page, Redirect, Server, SlowDrip

pytestmark = pytest.mark.slow
slow = pytest.mark.slow


@pytest.fixture
def other():
    with Server("127.0.0.2") as server:
        yield server


def reasons(crawler, site):
    rows = crawler.sql("SELECT url, reason FROM frontier WHERE reason NOTNULL AND role = 'page'")
    return {url.removeprefix(site.url("")): reason for url, reason in rows}


def sitemap(*entries):
    urls = "".join(
        f"<url><loc>{u}</loc><lastmod>{d.isoformat()}</lastmod></url>" for u, d in entries
    )
    return Page(f"<urlset>{urls}</urlset>", content_type="application/xml")


def test_every_missing_url_has_a_reason_and_changed_rules_reach_known_urls(crawler, site):
    long = "/docs/" + "x" * 3000
    links = [
        "/docs/a",
        "/docs/tag/1",
        "/blog",
        "/docs/f.zip",
        long,
        "/docs/private/1",
        "/docs/blob",
    ]
    site.fallback = lambda request: article(request.path)
    site.routes["/docs/"] = article("Docs", *links)
    site.routes["/docs/a"] = article("A", "/docs/deep")
    site.routes["/docs/blob"] = Page(b"\0\1", content_type="application/octet-stream")
    blocklist = [site.url("/docs/private/")]

    crawler(site.url("/docs/"), scope="prefix", exclude=["/tag/"], max_depth=1, blocklist=blocklist)
    assert reasons(crawler, site) == {
        "/docs/tag/1": "excluded",
        "/blog": "out_of_scope",
        "/docs/f.zip": "binary",
        "/docs/blob": "binary",
        long: "url_too_long",
        "/docs/private/1": "blocklist",
        "/docs/deep": "max_depth",
    }
    assert crawler(blocklist=blocklist).requests == 0  # its scope and filters are remembered

    before = len(site.log)
    crawler(site.url("/docs/"), archive_types=["application/*"], blocklist=blocklist)
    newly = ["/blog", "/docs/blob", "/docs/deep", "/docs/f.zip", "/docs/tag/1"]
    assert sorted(site.paths()[before:]) == newly

    before = len(site.log)
    crawler(refresh=True, include=["/docs/(a|tag)"], sitemaps=False)
    assert sorted(site.paths()[before:]) == ["/docs/", "/docs/a", "/docs/tag/1"]


def test_a_url_given_alone_limits_the_run_and_once_is_not_remembered(crawler, site, other):
    site.routes["/"] = article("Site", other.url("/linked"))
    other.fallback = lambda request: article(request.path)
    crawler(site.url("/"))
    assert crawler(other.url("/"), once=True, refresh=True).requests == 2
    assert crawler.column("SELECT url FROM seeds") == [site.url("/")]
    crawler.days = 2
    assert crawler().requests == 1


@slow
def test_where_the_seed_redirects_is_in_scope_on_later_nights_too(crawler, site, other):
    site.routes["/"] = Redirect(other.url("/home"), 301)
    other.routes |= {"/home": article("Home", "/a"), "/a": article("A")}
    assert crawler(site.url("/"), allow_private=True).new == 2
    assert crawler(refresh=True, allow_private=True).outcomes == {"not_modified": 2, "redirect": 1}


@slow
def test_redirects_of_every_kind(crawler, site):
    def consent(request):
        return Page(status=302, headers={"Set-Cookie": "ok=1", "Location": "/gated"})

    def gated(request):
        return article("Gated") if request.headers.get("Cookie") else Redirect("/consent")

    site.fallback = lambda request: Redirect(f"/n{int(request.path[2:]) + 1}")
    site.routes |= {
        "/robots.txt": Page(status=404),
        "/": article("Home", "/cookie", "/gated", "/ping", "/n0", "/bytes", "/refresh", "/nowhere"),
        "/cookie": CookieRedirect(article("Cookie")),
        "/gated": gated,
        "/consent": consent,
        "/ping": Redirect("/pong"),
        "/pong": Redirect("/ping"),
        "/bytes": Redirect(b"/caf\xe9"),
        "/caf%E9": article("Bytes"),
        "/refresh": Page('<meta http-equiv="refresh" content="0; url=/landing">'),
        "/landing": article("Landing"),
        "/nowhere": Redirect("mailto:nobody@example.com"),
    }
    crawler(site.url("/"), sitemaps=False, attempts=1)
    titles = ["Bytes", "Cookie", "Gated", "Home", "Landing"]
    assert crawler.column("SELECT title FROM pages ORDER BY 1") == titles
    assert reasons(crawler, site) == {
        "/pong": "too_many_redirects",
        "/n10": "too_many_redirects",
        "/nowhere": "bad_response",
    }
    assert crawler(refresh=True, sitemaps=False, attempts=1).outcomes["not_modified"] == 5


@slow
def test_hostile_bodies_cost_one_url_each(crawler, site):
    entities = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
    site.routes |= {
        "/": article("Home", "/bomb", "/endless", "/drip", "/deep", "/fine"),
        "/bomb": Bomb(),
        "/endless": Endless(),
        "/drip": SlowDrip(),
        "/deep": Page("<div>" * 100_000 + "bottom"),
        "/fine": article("Fine"),
        "/sitemap.xml": Page(
            f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]>'
            "<urlset><url><loc>&e11;</loc></url></urlset>",
            content_type="application/xml",
        ),
    }
    crawler(site.url("/"), timeout=2, attempts=1, max_html_size="1MiB")
    lost = {"/bomb": "too_large", "/endless": "too_large", "/drip": "timeout"}
    lost["/&e11;"] = "not_found"  # the entity is not expanded
    assert reasons(crawler, site) == lost
    assert set(crawler.column("SELECT text FROM pages")) == {prose("Home"), prose("Fine"), "bottom"}


@slow
def test_a_sitemap_finds_pages_and_its_dates_bring_a_visit_forward(crawler, site):
    now, old = datetime.now(UTC), datetime(2020, 1, 1, tzinfo=UTC)
    dates = {"/ancient": datetime(2001, 1, 1, tzinfo=UTC), "/edited": old, "/still": old}
    site.fallback = lambda request: article(request.path)
    site.routes["/sitemap.xml"] = lambda _: sitemap(*((site.url(p), d) for p, d in dates.items()))
    table = {"seeds": site.url("/"), "since": "2010-01-01", "tags": "news"}
    table["max_revisit"] = "60d"  # or routine checks would fetch every page
    crawler(site=table)
    assert reasons(crawler, site) == {"/ancient": "too_old"}
    assert crawler.sql("SELECT DISTINCT tags FROM pages") == [(["news"],)]
    for crawler.days in (30, 60):
        crawler(site=table)

    crawler.days, before = 62, len(site.log)
    dates["/edited"] = now + timedelta(days=61)
    crawler(site=table)
    assert "/edited" in site.paths()[before:] and "/still" not in site.paths()[before:]


@slow
def test_requisites_are_archived_across_hosts_under_robots(crawler, site, other):
    head = f"<link rel=stylesheet href={other.url('/s.css')}>"
    head += f"<script src={other.url('/no.js')}></script>"
    site.routes["/"] = article("Home", head=head)
    other.routes |= {
        "/robots.txt": Page("User-agent: *\nDisallow: /no", content_type="text/plain"),
        "/s.css": Page("@font-face { src: url(f.woff2) }", content_type="text/css"),
        "/f.woff2": Page(b"wOF2", content_type="font/woff2"),
    }
    crawler(site.url("/"), allow_private=True)
    assert other.log == []
    crawler(site.url("/"), allow_private=True, requisites=True, refresh=True, max_pages=1)
    assert other.paths() == ["/robots.txt", "/s.css", "/f.woff2"]
    assert crawler.column("SELECT title FROM pages") == ["Home"]


@slow
def test_a_trap_is_cut_off_and_a_real_archive_is_not(crawler, site):
    def answer(request):
        path, _, number = request.path.partition("=")
        if path == "/item?id":
            return article("Item", f"?id={int(number) + 1}", text=f"No item {number} was found.")
        last = int(number) == 500
        return article(request.path, *([] if last else [f"?page={int(number) + 1}"]))

    site.fallback = answer
    site.routes["/robots.txt"] = Page(status=404)
    site.routes["/"] = article("Home", "/item?id=1", "/archive?page=1")
    summary = crawler(site.url("/"), sitemaps=False, extract=False)
    asked = Counter(path.partition("?")[0] for path in site.paths())
    assert asked["/archive"] == 500 and asked["/item"] <= 200
    assert summary.skipped == {"trap": 1}


def test_budgets_are_exact_and_shared_among_hosts(crawler, site, other):
    def pages(server):
        return sum(path.startswith("/p") for path in server.paths())

    site.fallback = lambda r: article(r.path, *(f"{r.path}{n}" for n in range(9)))
    other.fallback = lambda r: article(r.path, f"{r.path}0", latency=0.05)
    options = {"sitemaps": False, "extract": False}

    summary = crawler(site.url("/p"), other.url("/p"), max_pages=20, **options)
    assert (pages(site), pages(other), summary.stop_reason) == (10, 10, "max_pages")
    summary = crawler(max_pages_per_host=3, **options)
    assert (pages(site), pages(other), summary.stop_reason) == (13, 13, "max_pages_per_host")
    crawler(max_pages=10, site={"seeds": site.url("/p"), "max_pages": 2}, **options)
    assert (pages(site), pages(other)) == (15, 21)

    summary = crawler(max_pages=12, refresh=True, **options)
    assert summary.outcomes["not_modified"] >= 6 and summary.outcomes["ok"] >= 1
    assert summary.requests == 12


@slow
def test_max_time_ends_a_run_with_its_text(crawler, site):
    site.fallback = lambda request: article(request.path, f"{request.path}x")
    summary = crawler(site.url("/"), delay=0.2, max_time="4s", sitemaps=False)
    assert (summary.outcome, summary.stop_reason, summary.queued) == ("finished", "max_time", 1)
    assert summary.new + summary.awaiting_text == summary.outcomes["ok"] > 0


@slow
def test_links_seed_weights_and_traffic_set_importance(crawler, site, tmp_path):
    site.fallback = lambda request: article(request.path, "/hub")
    site.routes["/"] = article("Home", "/a", "/b", "/read", "/hub")
    site.routes["/hub"] = article("Hub", "/")
    traffic = tmp_path / "traffic.csv"
    traffic.write_text(f"URL;Visits\n{site.url('/read?utm_source=x')};900\n")
    crawler(site.url("/"), traffic=traffic)
    rows = crawler.sql("SELECT url, score FROM frontier WHERE role = 'page'")
    score = {url.removeprefix(site.url("")): value for url, value in rows}
    assert score["/hub"] > score["/read"] > score["/a"] == pytest.approx(score["/b"])
    assert sum(score.values()) == pytest.approx(5, rel=0.05)


@slow
def test_over_many_nights_visits_follow_change(crawler, site):
    def answer(request):
        every = {"/d": 2, "/s": 1000}[request.path[:2]]
        return article(request.path, text=prose((request.path, crawler.days // every)))

    site.fallback = answer
    site.routes["/robots.txt"] = Page(status=404)
    site.routes["/"] = article("Home", *(f"/{kind}{n}" for kind in "ds" for n in range(5)))
    settings = {"sitemaps": False, "max_revisit": "60d"}  # with an interval set, no routine checks
    crawler(site.url("/"), **settings)
    for crawler.days in range(2, 26, 2):
        crawler(**settings)
    visits = Counter(path[:2] for path in site.paths())
    assert visits["/d"] == 5 * 13 and visits["/s"] < visits["/d"] * 0.75
    rate = dict(crawler.sql("SELECT url[-2], avg(change_rate) FROM frontier GROUP BY 1"))
    assert rate["d"] > 0.3 > 0.05 > rate["s"]
