import pytest

from nightcrawl.storage import checkpoints
from nightcrawl.tasks.changes.outages.groups import group
from tests.crawler import prose
from tests.tasks.changes.outages.nights import PATHS, Moved, Site
from tests.tasks.frontier.in_memory import SITE

pytestmark = pytest.mark.slow
PARKING = "http://parking.test/"
NEW = [f"new/{n}" for n in range(20)]
REPORTED = "SELECT (tried, lost, reason) FROM stored.outages WHERE run_id NOTNULL"


@pytest.fixture(autouse=True, params=[False, True], ids=["small", "large"])
def store_size(request, monkeypatch):
    """In a large store, a site's newest pages are looked at first."""
    monkeypatch.setattr(checkpoints, "is_large", lambda _: request.param)


def parked(path):
    return f"Sorry, site.test/{path} is down for maintenance. Request {hash(path)}. Back soon."


def gone(_):
    return None


@pytest.mark.parametrize("answer", [parked, gone])
@pytest.mark.parametrize("due", [PATHS, ["a/2"]])
def test_no_page_is_lost_however_few_are_due_and_an_edit_is_caught_up(due, answer):
    site = Site()
    assert (site.night(due, answer), site.state) == ([], ["collapsed"])
    assert (site.night([], answer), len(site.requests)) == ([], 4)
    edited = site.night([], lambda path: prose("new" if path == "a/2" else path))
    assert (edited, site.state) == ([("a/2", "changed")], ["over"])


def test_an_outage_that_begins_in_the_middle_of_a_run():
    site = Site()
    changes = site.night(PATHS, lambda path: (prose if len(site.requests) < 5 else parked)(path))
    assert (changes, site.state) == ([], ["collapsed"])


def test_an_outage_that_ends_within_a_run():
    site = Site()
    changes = site.night(PATHS, lambda path: (parked if len(site.requests) < 3 else prose)(path))
    assert changes == []


def test_a_placeholder_for_the_home_page_does_not_vouch_for_a_site_of_410s():
    site = Site()
    changes = site.night(PATHS, lambda path: None if path else "Welcome to your new web server!")
    assert (changes, site.state) == ([], ["collapsed"])


def test_a_deleted_section_comes_through_though_nothing_else_is_due():
    site, section = Site(), PATHS[1:4]
    changes = site.night(section, lambda path: None if path in section else prose(path))
    assert changes == [(path, "gone") for path in section]


@pytest.mark.parametrize("paths", [PATHS, PATHS[:2], PATHS[:1]])
def test_a_redesign_comes_through(paths):
    changes = Site(paths).night(paths, lambda path: prose((path, 2)))
    assert changes == [(path, "changed") for path in paths]


def test_a_site_of_two_pages_collapses_until_its_grace_is_over():
    site = Site(PATHS[:2])
    assert site.night([""], parked) == site.night([], parked, days=6) == []
    assert site.night([], parked, days=2) == [("", "changed"), ("a/1", "changed")]


def test_a_site_that_is_back_when_the_grace_is_over_has_lost_nothing():
    site = Site()
    assert site.night(PATHS, gone) == site.night([], prose, days=30) == []


def test_what_could_not_be_checked_on_its_night_is_fetched_again():
    site = Site()
    assert (site.night(["c"], parked, probe=False), site.state) == ([], ["suspected"])
    assert (site.night([], prose), site.requests) == ([], ["", "c"])


@pytest.mark.parametrize(
    ("way", "due"),
    [
        (lambda path: PARKING, PATHS),
        (lambda path: PARKING + path, PATHS),
        (lambda path: PARKING + path, PATHS[1:4]),
        (lambda path: f"{PARKING}?session={hash(path)}", PATHS),
    ],
    ids=["one URL", "same path", "same path, few due", "a token"],
)
def test_redirects_that_end_at_one_page_are_an_outage(way, due):
    def answer(path):
        return parked(path.removeprefix(PARKING)) if PARKING in path else Moved(way(path))

    site = Site(batch=3)
    assert (site.night(due, answer), site.state) == ([], ["collapsed"])
    assert (site.night([], answer), site.state) == ([], ["collapsed"])


def test_a_move_comes_through_and_is_reported_once():
    def answer(path):
        return prose(path.removeprefix(PARKING)) if PARKING in path else Moved(PARKING + path)

    site = Site()
    changes = site.night(PATHS, answer)
    assert [path for path, kind in changes if kind == "gone"] == PATHS
    assert (site.state, site.column(REPORTED)) == (["over"], [(7, 7, "redirect")])


@pytest.mark.parametrize(("order", "home"), [(PATHS + NEW, None), (NEW + PATHS, prose("anew"))])
def test_a_relaunch_is_no_outage(order, home):
    site = Site(batch=4)
    changes = site.night(order, lambda path: prose(path) if path in NEW else None if path else home)
    old = [("", "changed" if home else "gone"), *((path, "gone") for path in PATHS[1:])]
    assert changes == old + sorted((path, "new") for path in NEW)
    assert site.column(REPORTED) == []


def test_redirects_that_differ_only_in_the_way_back_lead_to_one_place():
    def copies(query):
        holds = [
            dict.fromkeys(("likeness", "replaces"))
            | dict.fromkeys(("visit_id", "key", "url"), SITE + path)
            | {"trouble": "redirect", "target": f"{PARKING}?{query}{path}"}
            for path in "ab"
        ]
        group(holds)
        return [hold["copies"] for hold in holds]

    assert (copies("from=%2F"), copies("id=")) == ([2, 2], [1, 1])


def test_a_very_large_site_is_reviewed_in_little_memory(tmp_path):
    site = Site()
    site.con.execute(f"SET temp_directory = '{tmp_path}'; SET memory_limit = '80MB'")
    for table in ("pages", "frontier"):
        site.con.execute(
            f"""INSERT INTO stored.{table} SELECT t.* REPLACE (key || '/' || n AS key)
            FROM stored.{table} t, range(300_000) r(n) WHERE key = '{SITE}c'"""
        )
    site.night(["a/2"], parked, probe=False)
    assert (site.changes, site.state) == ([], ["suspected"])
