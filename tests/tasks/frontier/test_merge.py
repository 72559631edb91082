import pytest

from nightcrawl.storage.tables.revisit import HOST_ESTIMATES
from nightcrawl.tasks.entry import BASE_SCORE, SEED_SCORE, Entry, State
from nightcrawl.tasks.frontier.merge import admit, follow_moved_starts
from nightcrawl.tasks.web.reasons import Reason
from tests.memory_store import reader, upsert
from tests.tasks.frontier.in_memory import DAY, NOW, SITE, Frontier, found, rules_for

URL = SITE + "a"
FETCHED = Entry(
    URL, URL, state=State.FETCHED, visited_at=NOW, next_visit_at=NOW + 30 * DAY, capture_id="c1"
)


@pytest.fixture
def frontier():
    return Frontier()


def test_a_url_is_fresh_once_and_gains_from_each_link(frontier):
    assert frontier.merge([found(URL, gain=1, depth=3)]).fresh.num_rows == 1
    again = frontier.merge([found(URL, gain=2, depth=2)])
    assert (again.fresh.num_rows, again.updated.num_rows) == (0, 1)
    row = frontier[URL]
    assert (row["state"], row["depth"], row["next_visit_at"]) == ("queued", 2, NOW)
    assert row["score"] == pytest.approx(BASE_SCORE + 3)


def test_a_link_that_tells_nothing_new_writes_no_row(frontier):
    frontier.merge([found(URL)])
    assert frontier.merge([found(URL, depth=5)]).updated.num_rows == 0


@pytest.mark.parametrize(
    ("reason", "state"),
    [(Reason.NOFOLLOW, "queued"), (Reason.MAX_DEPTH, "queued"), (Reason.ROBOTS, "skipped")],
)
def test_a_better_link_lifts_only_a_skip_that_was_the_links_fault(frontier, reason, state):
    frontier.merge([found(URL, reason=reason)])
    assert frontier[URL]["state"] == "skipped"
    frontier.merge([found(URL)])
    assert (frontier[URL]["state"], frontier[URL]["next_visit_at"]) == (state, NOW)


def test_a_visit_through_a_redirect_keeps_the_capture(frontier):
    frontier.merge([found(URL)], [FETCHED])
    frontier.merge(visits=[Entry(URL, URL, state=State.FAILED, visited_at=NOW + DAY)])
    assert (frontier[URL]["state"], frontier[URL]["capture_id"]) == ("failed", "c1")


@pytest.mark.parametrize(("false_hints", "days"), [(3, 1), (4, 30)])
def test_a_new_date_brings_a_visit_forward_only_on_a_trusted_host(frontier, false_hints, days):
    host = {"host": "site.test", "true_hints": 0, "false_hints": false_hints}
    upsert(frontier.con, HOST_ESTIMATES, HOST_ESTIMATES.rows([host]))
    frontier.merge([found(URL)], [FETCHED])
    frontier.merge([found(URL, hinted_at=NOW + 2 * DAY, min_days=1)])
    assert frontier[URL]["next_visit_at"] == NOW + days * DAY


def test_a_seed_starts_high_and_a_single_page_is_no_seed(frontier):
    rules = rules_for(SITE, pages=[URL])
    rows = {
        row["key"]: row for row in next(admit(reader(frontier.con), rules, NOW)).fresh.to_pylist()
    }
    assert (rows[SITE]["depth"], rows[SITE]["score"]) == (0, BASE_SCORE + SEED_SCORE)
    assert (rows[URL]["depth"], rows[URL]["seed"]) == (1, None)


def test_a_seeds_redirects_are_followed_to_the_end_of_a_loop(frontier):
    chain = [SITE, "http://second.test/", "http://third.test/", SITE]
    hops = [Entry(chain[n], chain[n], redirects_to=chain[n + 1]) for n in range(3)]
    frontier.merge(map(found, chain[:3]), hops)
    rules = follow_moved_starts(frontier.con, rules_for(SITE))
    assert rules.scopes[SITE].starts == tuple(chain[:3])
    assert follow_moved_starts(frontier.con, rules).scopes is rules.scopes
