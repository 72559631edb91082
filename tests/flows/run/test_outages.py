import gzip
import shutil
from dataclasses import replace

import pytest

from nightcrawl.flows.run.health import collapses
from nightcrawl.storage import host_groups
from nightcrawl.storage.store import Store
from nightcrawl.storage.verify.audit import verify
from nightcrawl.tasks.web.urls.probes import is_probe
from tests.crawler import article, prose, run_command
from tests.mockserver import Page, Redirect, Server

PATHS = ["/", *(f"/{section}/{name}" for section in ("news", "docs") for name in "abcde")]
CORPUS = """
    SELECT url, text, canonical, duplicate_of, gone, noindex, change_rate
    FROM pages JOIN frontier USING (url) ORDER BY url
"""


def build(site):
    site.routes = {path: article(path, *PATHS, "/private") for path in PATHS}
    site.routes["/robots.txt"] = Page("User-agent: *\nDisallow: /private")
    site.fallback = Page("Not found", status=404)


def parking(request):
    text = f"The domain is for sale, and {request.path} is no more. Ask us for a price today."
    return article("For sale", "/buy", text=text)


def night(crawler, *seeds, **settings):
    """Returns the run's summary, and the reasons of the events that it raises."""
    summary = crawler(*seeds, sitemaps=False, attempts=1, allow_private=True, **settings)
    crawler.days += 1
    with Store(crawler.store).connect() as con:
        return summary, [collapse.reason for collapse in collapses(con, summary)]


@pytest.mark.slow
def test_sites_that_are_reviewed_in_separate_groups_each_get_a_verdict(crawler, site, monkeypatch):
    monkeypatch.setattr(host_groups, "_PAGES_AT_ONCE", 1)
    with Server("127.0.0.2") as second:
        for one in site, second:
            build(one)
        night(crawler, site.url(), second.url())
        for one in site, second:
            one.routes, one.fallback = {}, parking
        night(crawler, refresh=True)
    assert crawler.column("SELECT state FROM stored.outages") == ["collapsed"] * 2


@pytest.mark.slow
def test_a_parking_page_that_two_sites_lead_to_in_turn_is_never_a_document(crawler, site):
    with Server("127.0.0.2") as second, Server("127.0.0.3") as registrar:
        registrar.fallback = parking
        for one in site, second:
            build(one)
        night(crawler, site.url(), second.url())
        for one in site, second:
            one.routes, one.fallback = {}, Redirect(registrar.url("/sale"), 301)
            night(crawler, refresh=True)
            build(one)
            night(crawler, refresh=True)
    assert crawler.column("SELECT url FROM pages WHERE host = '127.0.0.3'") == []


@pytest.mark.parametrize("is_back", [False, True])
@pytest.mark.slow
def test_a_repair_makes_no_page_of_a_parking_page(crawler, site, is_back):
    with Server("127.0.0.3") as registrar:
        registrar.fallback = parking
        build(site)
        night(crawler, site.url())
        site.routes, site.fallback = {}, Redirect(registrar.url("/sale"), 301)
        night(crawler)
        if is_back:
            build(site)
            night(crawler)
        shutil.rmtree(crawler.store / "tables" / "held")
        assert run_command("repair", "--yes", "--store", crawler.store).returncode == 0
        night(crawler)
        build(site)
        night(crawler)
    assert set(crawler.column("SELECT url FROM pages")) == set(map(site.url, PATHS))


@pytest.mark.parametrize(
    "fault", ["same_page", "not_found", "redirect", "redirect by path", "robots_unreachable"]
)
@pytest.mark.slow
def test_a_site_keeps_its_pages_through_an_outage_and_catches_up(crawler, site, fault):
    reason = fault.split()[0]
    build(site)
    night(crawler, site.url())
    corpus = crawler.sql(CORPUS)
    with Server("127.0.0.2") as registrar:
        registrar.fallback = parking
        site.routes = {}
        site.fallback = {
            "same_page": parking,
            "not_found": site.fallback,
            "redirect": Redirect(registrar.url("/sale"), 301),
            "redirect by path": lambda request: Redirect(registrar.url(request.path), 301),
            "robots_unreachable": Page("Down", status=503),
        }[fault]
        (first, raised), (second, again) = night(crawler), night(crawler)
        assert (raised, again) == ([reason], [])
        assert list(first.collapsed) == list(second.collapsed) == [site.url().rstrip("/")]
        assert second.requests <= 4
        crawler(kind="reprocess", refresh=True, allow_private=True)
        assert crawler.sql(CORPUS) == corpus

        build(site)
        site.routes["/docs/c"] = article("Edited")
        back, raised = night(crawler)
        assert (back.collapsed, raised) == ({}, [])
        crawler.days += 3
        night(crawler)
    changes = crawler.sql("SELECT url, kind, run_id FROM changes WHERE kind <> 'new'")
    assert changes == [(site.url("/docs/c"), "changed", back.run_id)]
    assert crawler.column("SELECT url FROM documents ORDER BY url") == [row[0] for row in corpus]
    assert crawler.sql("FROM pages WHERE canonical NOTNULL") == []
    counted = "SELECT run_id FROM runs WHERE (counts ->> 'collapsed') = '1' ORDER BY started_at"
    assert crawler.column(counted) == [first.run_id, second.run_id]
    if reason == "same_page":
        assert "/private" not in site.paths()


@pytest.mark.slow
def test_a_collapse_comes_through_after_the_grace(crawler, site):
    build(site)
    night(crawler, site.url())
    site.routes = {}
    nights = [night(crawler, outage_grace="36h") for _ in range(3)]
    assert [(summary.gone, raised) for summary, raised in nights] == [
        (0, ["not_found"]),
        (0, []),
        (len(PATHS), []),
    ]
    build(site)
    assert night(crawler, refresh=True)[0].back == len(PATHS)


@pytest.mark.slow
def test_a_deletion_a_redesign_and_a_move_do_not_wait(crawler, site):
    build(site)
    night(crawler, site.url())
    site.routes |= {path: Page("Gone", status=410) for path in PATHS[6:]}
    assert night(crawler, refresh=True)[0].gone == 5
    site.routes |= {path: article(path, text=prose((path, 2))) for path in PATHS[:6]}
    assert night(crawler, refresh=True)[0].changed == 6
    with Server("127.0.0.2") as new:
        new.routes = dict(site.routes)
        site.routes |= {path: Redirect(new.url(path), 301) for path in PATHS}
        night(crawler, refresh=True)
    assert set(crawler.column("SELECT url FROM documents")) == set(map(new.url, PATHS[:6]))


@pytest.mark.slow
def test_a_budget_of_one_page_a_night_damages_nothing(crawler, site):
    build(site)
    night(crawler, site.url())
    corpus = crawler.sql(CORPUS)
    site.routes, site.fallback = {}, parking
    raised = [night(crawler, max_pages=1)[1] for _ in range(6)]
    assert list(filter(None, raised)) == [["same_page"]]
    assert crawler.sql(CORPUS) == corpus


@pytest.mark.slow
def test_a_parking_page_does_not_return_in_place_of_a_withheld_one(crawler, site):
    build(site)
    night(crawler, site.url())
    site.routes, site.fallback = {}, parking
    night(crawler)
    assert "same page" in run_command("why", site.url(), "--store", crawler.store).stdout
    build(site)
    site.routes["/docs/a"] = article("/docs/a", headers={"X-Robots-Tag": "noarchive"})
    night(crawler)
    night(crawler, refresh=True)
    assert crawler.sql("FROM changes WHERE kind <> 'new'") == []


def saying(directive, page):
    return replace(page, headers={"X-Robots-Tag": directive})


def documents(crawler, site):
    return {
        "/" + url.removeprefix(site.url()) for url in crawler.column("SELECT url FROM documents")
    }


def is_kept(crawler, words):
    files = crawler.store.rglob("*.warc.gz")
    rows = [crawler.sql(f"FROM stored.{table}") for table in ("held", "texts", "pending")]
    return words in repr([rows, [gzip.decompress(path.read_bytes()) for path in files]])


@pytest.mark.parametrize(
    ("directive", "fault"),
    [
        ("noarchive", "same_page"),
        ("noai", "same_page"),
        ("noindex", "same_page"),
        ("noarchive", "redirect"),
    ],
)
@pytest.mark.slow
def test_what_a_parking_page_asks_for_takes_no_page_away(crawler, site, directive, fault):
    build(site)
    night(crawler, site.url())
    corpus = crawler.sql(CORPUS)
    policies = "/robots.txt", "/.well-known/tdmrep.json"
    with Server("127.0.0.2") as registrar:
        site.routes = registrar.routes = dict.fromkeys(policies, Page("None", status=404))
        site.fallback = registrar.fallback = lambda request: saying(directive, parking(request))
        if fault == "redirect":
            site.fallback = lambda request: Redirect(registrar.url(request.path), 301)
        assert night(crawler, purpose="ai", refresh=True)[1] == [fault]
        assert night(crawler, purpose="ai")[0].collapsed
    assert crawler.sql(CORPUS) == corpus
    assert is_kept(crawler, "for sale") == (directive == "noindex")

    build(site)
    assert not night(crawler, purpose="ai")[0].collapsed
    assert documents(crawler, site) == set(PATHS)


@pytest.mark.parametrize("is_rewritten", [False, True])
@pytest.mark.slow
def test_a_sites_own_noarchive_is_obeyed_in_the_same_run(crawler, site, is_rewritten):
    def withhold(paths):
        for path in paths:
            page = article(path, *PATHS, text=prose((path, 2)) if is_rewritten else None)
            site.routes[path] = saying("noarchive", page)

    build(site)
    night(crawler, site.url())
    withhold(["/docs/a"])
    night(crawler, refresh=True)
    assert documents(crawler, site) == set(PATHS) - {"/docs/a"}
    site.routes, site.fallback = {}, parking
    assert night(crawler, refresh=True)[0].collapsed
    build(site)
    withhold(PATHS)
    night(crawler, refresh=True)
    assert documents(crawler, site) == set()
    assert crawler.column("SELECT state FROM stored.outages") == ["over"]


@pytest.mark.slow
def test_an_error_page_that_says_noarchive_is_judged_like_any_other(crawler, site):
    def missing(request):
        return saying("noarchive", article("Nie znaleziono", text="Ta strona nie istnieje."))

    build(site)
    site.fallback = missing
    night(crawler, site.url())
    check = article("Chwileczkę", *PATHS, text="Sprawdzamy, czy jesteś człowiekiem.")
    site.routes |= {"/docs/a": saying("noarchive", check), "/news/a": missing}
    night(crawler, refresh=True)
    assert "/docs/a" in documents(crawler, site)
    night(crawler, refresh=True)
    night(crawler, refresh=True)
    assert documents(crawler, site) == set(PATHS) - {"/news/a"}
    assert crawler.sql("SELECT url, gone FROM pages WHERE gone OR noindex") == [
        (site.url("/news/a"), True)
    ]
    night(crawler, refresh=True, outage_grace="1d")
    assert "/docs/a" not in documents(crawler, site)
    assert not (is_kept(crawler, "istnieje") or is_kept(crawler, "Sprawdzamy"))


@pytest.mark.parametrize("directive", ["noindex", "noarchive"])
@pytest.mark.slow
def test_a_304_for_an_error_page_says_nothing_of_the_page(crawler, site, directive):
    build(site)
    night(crawler, site.url())
    site.routes["/docs/a"] = Page("<title>Error</title>", headers={"ETag": '"1"'})
    night(crawler, refresh=True)
    site.routes["/docs/a"] = saying(directive, Page("", status=304))
    night(crawler, refresh=True)
    assert documents(crawler, site) == set(PATHS)


@pytest.mark.slow
def test_a_relaunch_ends_an_outage(crawler, site):
    build(site)
    night(crawler, site.url())
    site.routes, site.fallback = {}, parking
    assert night(crawler, refresh=True)[1] == ["same_page"]
    build(site)
    new = [f"/fresh/{n}" for n in range(20)]
    site.routes = {path: article(path) for path in new} | {"/": article("Anew", *new)}
    nights = [night(crawler) for _ in range(3)]
    assert [(summary.collapsed, raised) for summary, raised in nights] == [({}, [])] * 3
    assert set(crawler.column("SELECT url FROM documents")) == set(map(site.url, ["/", *new]))


@pytest.mark.parametrize("status", [200, 404])
@pytest.mark.slow
def test_a_url_that_cannot_exist_is_asked_for_on_suspicion_and_leaves_no_trace(
    crawler, site, status
):
    def missing(request, status=200):
        text = f"Strona {request.path} nie istnieje albo została przeniesiona."
        return article(
            "Nie znaleziono", "?lang=en" * is_probe(request.path), text=text, status=status
        )

    def probes():
        return [path for path in site.paths() if is_probe(path)]

    build(site)
    site.fallback = lambda request: missing(request, status)
    night(crawler, site.url())
    assert night(crawler, refresh=True)[0].requests == len(PATHS) and not probes()
    site.routes["/news/b"] = missing
    first, _ = night(crawler, refresh=True)
    assert (first.failed, first.gone, probes()) == (0, 0, ["/news/nightcrawl-no-such-page"])
    if status == 404:
        assert (
            "set aside" in run_command("why", site.url("/news/b"), "--store", crawler.store).stdout
        )
    night(crawler, refresh=True)
    crawler(kind="reprocess", refresh=True, allow_private=True)
    changes = crawler.sql("SELECT url, kind FROM changes WHERE kind <> 'new'")
    assert changes == [(site.url("/news/b"), "gone")] * (status == 200)
    assert crawler.column("SELECT text FROM pages ORDER BY url") == list(map(prose, sorted(PATHS)))
    assert not verify(Store(crawler.store)).damage
