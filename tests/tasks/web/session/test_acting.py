"""A crawl with credentials acts for nobody, and remembers what has ended its session."""

import pytest

from tests.crawler import article, prose, run_command
from tests.mockserver import Page, Redirect
from tests.tasks.web.session.test_sessions import NAMES, PASSWORD, WALLS, Club


def linking(name, markup):
    return Page(f"<title>{name}</title><nav>{markup}</nav><main><p>{prose(name)}</p></main>")


def test_no_action_is_requested_whichever_way_it_arrives(crawler, site):
    listed = f"<urlset><url><loc>{site.url('/posts/8/approve')}</loc></url></urlset>"
    pages = ["/blog/deleting-a-user", "/items/1", "/second"]
    site.fallback = lambda request: article(request.path)
    site.routes = {
        "/robots.txt": Page(status=404),
        "/sitemap.xml": Page(listed, content_type="application/xml"),
        "/": linking(
            "home",
            """<a href=/second>Second</a> <a href=/go>Go</a> <a href=/cikis>x</a>
            <a href=/blog/deleting-a-user>Deleting a user</a> <a href=/bye>サインアウト</a>
            <a href=/delete?id=7>x</a> <a href=/x/1 data-confirm=Sure?>x</a>
            <a href=/items/1 data-method=delete rel=nofollow>Delete</a>
            <a href=/items/2 data-method=delete rel=nofollow>Delete</a>""",
        ),
        "/second": linking("second", "<a href=/x/1>One</a> <a href=/items/1>Item</a>"),
        "/go": Redirect("/orders/7/cancel"),
    }
    policy = {"seeds": site.url("/"), "headers": {"X-Api-Key": "k3y-0123456789"}}
    summary = crawler(site=policy)
    assert set(site.paths()) == {*site.routes, *pages}
    assert summary.skipped == {"logout": 2, "action": 4, "button": 1}
    why = run_command("why", site.url("/x/1"), "--store", crawler.store).stdout
    assert "asks for confirmation" in why and '"/x/1$"' in why

    site.log.clear()
    crawler(site=policy | {"include": [".", "/x/1$"]})
    assert site.paths() == ["/x/1"]


def test_what_a_crawl_without_credentials_has_found_is_judged_again(crawler, site):
    links = "<a href=/x/1 data-confirm=?>x</a> <a href=/x/2>Log out</a> <a href=/x/3/delete>x</a>"
    site.fallback = Redirect("/")
    site.routes = {"/robots.txt": Page(status=404), "/": linking("home", links)}
    crawler(site.url("/"), sitemaps=False)
    assert {"/x/1", "/x/2", "/x/3/delete"} < set(site.paths())
    site.log.clear()
    site.routes["/"] = linking("home", "<a href=/x/1>x</a> <a href=/go>x</a>")
    site.routes["/go"] = Redirect("/x/2")
    policy = {"seeds": site.url("/"), "headers": {"X-Api-Key": "k3y-0123456789"}}
    crawler(site=policy, sitemaps=False, refresh=True)
    assert set(site.paths()) == {"/", "/go"}


def club_with_a_hidden_logout(site, wall, answer):
    club = Club(site, WALLS[wall])
    club.pages["/"] = article("home", *(f"/{name}" for name in NAMES[:4]), "/k")
    club.pages[f"/{NAMES[3]}"] = article(NAMES[3], *(f"/{name}" for name in NAMES[4:]))
    site.routes["/k"] = lambda _: club.tokens.clear() or answer
    return club


def titles(crawler):
    return set(crawler.column("SELECT title FROM documents"))


@pytest.mark.parametrize(
    ("wall", "answer"),
    [("redirect", Redirect("/door")), ("status", Page("<p>안녕</p>")), ("notice", Redirect("/"))],
)
@pytest.mark.slow
def test_a_link_that_ends_fixed_credentials_is_named_and_left_alone(crawler, site, wall, answer):
    club = club_with_a_hidden_logout(site, wall, answer)
    first = crawler(site=club.policy(headers={"Cookie": f"s={club.admit()}"}))
    assert site.url("/k") in first.error
    second = crawler(site=club.policy(headers={"Cookie": f"s={club.admit()}"}), refresh=True)
    assert second.outcome == "finished"
    assert titles(crawler) >= {"home", *NAMES}
    runs = crawler.column("SELECT DISTINCT run_id FROM fetches WHERE url = ?", site.url("/k"))
    assert runs == [first.run_id]


@pytest.mark.slow
def test_a_link_that_ends_a_login_twice_is_left_alone(crawler, site, monkeypatch):
    monkeypatch.setenv("CLUB", PASSWORD)
    club = club_with_a_hidden_logout(site, "redirect", Redirect("/door"))
    for crawler.days, asked in (0, 2), (1, 0), (40, 2), (100, 0):
        site.log.clear()
        assert crawler(site=club.policy(), refresh=True).outcome == "finished"
        assert site.paths().count("/k") == asked
    assert titles(crawler) == {"home", *NAMES}


@pytest.mark.slow
def test_a_session_that_runs_out_costs_no_page(crawler, site):
    club = Club(site, lambda request: Redirect(f"/door?next={request.path}"), lasts=5)
    assert crawler(site=club.policy(headers={"Cookie": f"s={club.admit()}"})).outcome == "failed"
    club.lasts = 100
    crawler(site=club.policy(headers={"Cookie": f"s={club.admit()}"}))
    assert titles(crawler) == {"home", *NAMES}
