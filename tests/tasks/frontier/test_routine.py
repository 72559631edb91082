import pyarrow as pa
import pytest

from nightcrawl.flows.run.request import Request
from nightcrawl.flows.settings.validation import validate
from nightcrawl.storage.tables.crawl import FRONTIER, PAGE_TOTALS
from nightcrawl.storage.tables.revisit import HOST_ESTIMATES
from nightcrawl.tasks.frontier.budget import Budget
from nightcrawl.tasks.frontier.due import DueQuery
from nightcrawl.tasks.frontier.routine import Routine
from tests.memory_store import upsert
from tests.tasks.frontier.in_memory import DAY, NOW, SECOND, SITE, Frontier, rules_for

HOST = "site.test"


def pages(count, name="p", **fields):
    """Visited at NOW, and planned for a month later."""
    usual = {"host": HOST, "domain": HOST, "seed": SITE, "role": "page", "state": "fetched"}
    usual |= {"failures": 0, "capture_id": "c", "visited_at": NOW, "next_visit_at": NOW + 30 * DAY}
    return [usual | {"key": f"{SITE}{name}{n}", "score": 1} | fields for n in range(count)]


def store(rows):
    con = Frontier().con
    upsert(con, FRONTIER, FRONTIER.rows(rows))
    return con


def due(con, now, **settings):
    rules = rules_for(SITE, **settings)
    routine = Routine.of(rules.settings)
    query = DueQuery(rules, Budget(rules.settings, {}), now, False, 60 * DAY, routine=routine)
    wanted = [{"category": name} for name in ("revisit", "check", "discovery", "feed")]
    wanted = pa.Table.from_pylist([row | {"host": HOST, "urls": 9999} for row in wanted])
    return set(query.ask(con, "take", now, {"wanted": wanted}, most=9999)["key"].to_pylist())


def keys(rows):
    return {row["key"] for row in rows}


@pytest.mark.parametrize(("count", "turns"), [(599, 1), (700, 2), (1500, 4)])
def test_each_page_has_one_turn_though_runs_start_early_and_late(count, turns):
    con, nights = store(pages(count)), []
    for night in range(1, turns + 1):
        now = NOW + night * DAY + (-1) ** night * 600 * SECOND
        nights.append(due(con, now))
        visit = {"visited_at": now}
        upsert(
            con, FRONTIER, FRONTIER.rows(r | visit for r in pages(count) if r["key"] in nights[-1])
        )
        assert not due(con, now + 60 * SECOND)
    assert sum(map(len, nights)) == len(set().union(*nights)) == count
    assert min(map(len, nights)) >= 300


def test_a_host_that_grows_keeps_its_pages_turns():
    before, after = (due(store(pages(count)), NOW + DAY) for count in (1000, 1300))
    assert after & keys(pages(1000)) < before


def test_junk_and_dead_pages_do_not_make_a_host_large():
    real, dead = pages(50), pages(700, "dead", state="gone")
    few, many = (pages(count, "junk", junk=True) for count in (20, 700))
    assert due(store(real + dead + few), NOW + DAY) == keys(real + few)
    assert due(store(real + dead + many), NOW + DAY) == keys(real)


def test_part_of_a_large_host_is_not_taken_for_a_small_one():
    con = store(pages(200))
    totals = {"host": HOST, "total": 5000, "documents": 5000, "gone": 0}
    upsert(con, PAGE_TOTALS, PAGE_TOTALS.rows([totals]))
    assert 0 < len(due(con, NOW + DAY)) < 30


@pytest.mark.parametrize(
    ("true", "false", "owed", "checked"),
    [(0, 0, 0, 3), (2, 0, None, 0), (2, 3, 0, 3), (9, 0, 1, 3)],
)
def test_only_dates_that_have_proved_true_spare_a_host(true, false, owed, checked):
    con = store(pages(3, hinted_at=NOW - 9 * DAY))
    hints = {"host": HOST, "true_hints": true, "false_hints": false, "owed_hints": owed}
    upsert(con, HOST_ESTIMATES, HOST_ESTIMATES.rows([hints]))
    assert len(due(con, NOW + DAY)) == checked


def test_a_truthful_feed_and_its_news_keep_up_with_a_fast_schedule():
    soon = {"next_visit_at": NOW + DAY}
    news = pages(1, "feed", role="feed", **soon) + pages(1, "new", hinted_at=NOW + SECOND, **soon)
    con = store(news + pages(3, **soon))
    hints = {"host": HOST, "true_hints": 5, "false_hints": 0, "owed_hints": 0}
    upsert(con, HOST_ESTIMATES, HOST_ESTIMATES.rows([hints]))
    assert due(con, NOW + 120 * SECOND, schedule_gap="2m") == keys(news)


@pytest.mark.parametrize(
    ("site", "checked"),
    [
        ({"seeds": [SITE], "delay": 2}, 3),
        ({"seeds": [SITE], "max_revisit": "7d"}, 0),
        ({"seeds": ["http://www.site.test/"], "min_revisit": "2d"}, 0),
        ({"seeds": ["http://other.test/"], "max_revisit": "7d"}, 3),
    ],
)
def test_a_sites_own_intervals_spare_only_that_site(site, checked):
    assert len(due(store(pages(3)), NOW + DAY, site=[site])) == checked


@pytest.mark.parametrize(
    ("settings", "has_checks"),
    [
        ({"max_time": "4h", "freshness_target": 0.95}, True),
        ({"freshness_target": 0.5}, False),
        ({"max_revisit": "60d"}, False),
        ({"min_revisit": "1d"}, False),
        ({"max_pages": 9}, False),
        ({"max_pages_per_host": 9}, False),
    ],
)
def test_which_settings_end_the_checks_even_in_a_queued_run(settings, has_checks):
    request = Request(settings=validate({"the test": settings}))
    queued = Request.model_validate_json(request.reveal())
    assert bool(request.routine.gap) == bool(queued.routine.gap) == has_checks
