import pytest

from nightcrawl.tasks.fetch.host import RobotsRequest
from nightcrawl.tasks.frontier.seeds.scope import Scope
from nightcrawl.tasks.web.robots.cache_entry import RobotsCacheEntry
from tests.tasks.fetch.scripted import Scripted, answer
from tests.tasks.frontier.in_memory import DAY, NOW, SECOND, SITE, rules_for

ROBOTS = RobotsRequest("http://site.test", SITE + "robots.txt")


@pytest.fixture
def lease(tmp_path):
    scripted = Scripted(tmp_path)
    scripted.queue("private", "public")
    return scripted


def verdicts(lease):
    return [(row["key"], row["state"], row["reason"]) for row in lease.results()["visits"]]


def test_the_rules_outlast_a_parking_page_in_their_place():
    url, origin = SITE + "robots.txt", SITE.rstrip("/")
    real, parked = (
        answer(url, 200, body).exchange for body in ("User-agent: *\nDisallow: /", "<p>For sale")
    )
    before = RobotsCacheEntry.from_response(origin, real, NOW, None)
    later = (RobotsCacheEntry.from_response(origin, parked, NOW + n * DAY, before) for n in (1, 31))
    assert [bool(one.refusal(SITE, for_ai=False)) for one in later] == [True, False]


def test_nothing_passes_while_robots_txt_is_awaited(lease):
    assert [lease.next(), lease.next()] == [ROBOTS, None]


def test_robots_txt_refuses_a_url_and_sets_the_pace(lease):
    lease.robots(200, "User-agent: *\nDisallow: /private\nCrawl-delay: 7\n")
    assert lease.next().entry.url == SITE + "public"
    assert verdicts(lease) == [(SITE + "private", "skipped", "robots")]
    assert lease.host.state.pause == 7


def test_no_robots_txt_allows_everything_for_a_day(lease):
    lease.robots(404)
    assert lease.next(NOW + DAY - SECOND).entry.url == SITE + "private"
    assert lease.next(NOW + DAY) == ROBOTS


@pytest.mark.parametrize("status", [429, 500, 503])
def test_an_unreachable_robots_txt_allows_nothing(lease, status):
    assert [lease.robots(status) for _ in range(3)] == [ROBOTS.url] * 3
    assert lease.next() is None
    assert [verdict[1:] for verdict in verdicts(lease)] == [("retry", "robots_unreachable")] * 2


def test_five_redirects_of_robots_txt_are_followed(lease):
    asked = [lease.robots(302, headers={"Location": f"/{n}"}) for n in range(6)]
    assert asked == [ROBOTS.url, *(f"{SITE}{n}" for n in range(5))]
    assert lease.next().entry.url == SITE + "private"


def test_a_redirect_to_another_leases_host_is_not_followed(lease):
    lease.robots(301, headers={"Location": "http://other.test/robots.txt"})
    assert (lease.next(), lease.host.state.borrows) == (None, ["other.test"])


def test_what_the_user_excludes_costs_no_request_at_all(tmp_path):
    lease = Scripted(tmp_path, rules_for(Scope(SITE, exclude=("private",))))
    lease.queue("private")
    assert lease.next() is None
    assert verdicts(lease) == [(SITE + "private", "skipped", "excluded")]


@pytest.mark.parametrize(
    ("robots", "sitemap"), [("", "sitemap.xml"), ("Sitemap: http://site.test/m.xml\n", "m.xml")]
)
def test_the_named_sitemap_is_found_or_else_the_usual_one(tmp_path, robots, sitemap):
    lease = Scripted(tmp_path, sitemaps=True)
    lease.queue("")
    lease.robots(200, robots)
    assert [lease.next().entry.url for _ in range(2)] == [SITE, SITE + sitemap]
