import math
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

from nightcrawl.storage.sql import load
from nightcrawl.storage.tables.revisit import ESTIMATES, HOST_ESTIMATES
from nightcrawl.storage.tables.table import FLAG, INT, REAL, TEXT, TIME
from nightcrawl.tasks.frontier import due
from nightcrawl.tasks.frontier.merge import trusted_hosts
from nightcrawl.tasks.revisit import plan
from nightcrawl.tasks.revisit.settings import RevisitSettings
from tests.memory_store import memory_store, reader, upsert

START, DAY = datetime(2025, 1, 1, tzinfo=UTC), timedelta(days=1)
VISITS = pa.schema(
    {"key": TEXT, "host": TEXT, "role": TEXT, "fetched_at": TIME, "changed": FLAG, "new_links": INT}
    | {"score": REAL, "hinted_at": TIME, "min_days": REAL, "max_days": REAL}
)


@pytest.fixture
def con():
    return memory_store(ESTIMATES, HOST_ESTIMATES)


def visit(con, day, pages, **settings):
    """Visit `pages` (key: columns), and return their schedule with the wait in days."""
    now = START + day * DAY
    usual = {"fetched_at": now, "changed": False, "new_links": 0, "score": 1, "role": "page"}
    rows = [{"key": key, "host": key.split("/")[0]} | usual | pages[key] for key in pages]
    visits = pa.Table.from_pylist(rows, VISITS)
    planned = plan.plan_visits(reader(con), visits, RevisitSettings(**settings))
    for table, fresh in planned.rows.items():
        upsert(con, table, fresh)
    schedule = planned.schedule.to_pylist()
    return {row["key"]: row | {"wait": (row["next_visit_at"] - now) / DAY} for row in schedule}


def nights(con, days, pages, **options):
    return [visit(con, day, pages, **options) for day in days][-1]


def test_no_visits_make_an_empty_plan(con):
    assert visit(con, 0, {}) == {}


def test_waits_grow_for_a_still_page_and_stay_within_bounds(con):
    pages = {"a/still": {}, "b/busy": {"changed": True}, "c/capped": {"max_days": 5}}
    assert {row["wait"] for row in visit(con, 0, pages).values()} == {1}
    last = nights(con, [1, 3, 9, 27, 60, 120, 180], pages)
    assert [last[key]["wait"] for key in pages] == [60, 1, 5]


def test_a_watch_can_be_due_within_minutes(con):
    pages = {"a/price": {"changed": True, "min_days": 5 / 1440}}
    last = nights(con, [minute / 1440 for minute in range(0, 60, 10)], pages)
    assert last["a/price"]["wait"] == pytest.approx(5 / 1440)


def test_a_new_page_inherits_its_hosts_rate(con):
    known = {
        f"{host}/{n}": {"changed": host == "news"} for host in ("news", "docs") for n in "abcd"
    }
    nights(con, [0, 3, 6, 9], known)
    new = visit(con, 10, {f"{host}/new": {"changed": None} for host in ("news", "docs", "other")})
    assert new["news/new"]["change_rate"] > 0.5
    assert new["docs/new"]["change_rate"] < 0.015
    assert new["other/new"]["change_rate"] == pytest.approx(1 / 30, rel=0.05)


def test_importance_brings_a_visit_forward(con):
    pages = {"a/plain": {}, "a/vital": {"score": 16}}
    free = nights(con, [0, 10, 20], pages)
    assert free["a/vital"]["wait"] == pytest.approx(free["a/plain"]["wait"] / 4, rel=0.15)


def test_a_run_of_changes_is_a_burst_that_passes(con):
    still = {f"a/{n}": {} for n in range(20)} | {f"a/busy{n}": {"changed": True} for n in range(3)}
    calm = nights(con, range(0, 300, 20), still | {"a/edited": {}})["a/edited"]
    burst = nights(con, range(281, 285), {"a/edited": {"changed": True}})["a/edited"]
    later = nights(con, range(290, 350, 5), {"a/edited": {}})["a/edited"]
    assert burst["planning_rate"] > 10 * calm["planning_rate"]
    assert later["planning_rate"] < burst["planning_rate"] / 2


def test_changes_that_a_site_announces_are_not_polled_for(con):
    for day in range(0, 40, 2):
        hint = {"changed": True, "hinted_at": START + (day - 0.5) * DAY}
        last = visit(con, day, {"dated/a": hint, "silent/a": {"changed": True}})
    assert last["silent/a"]["wait"] == 1
    assert last["dated/a"]["wait"] > 10
    assert last["dated/a"]["change_rate"] > 0.3


def test_a_page_that_keeps_yielding_links_is_revisited_though_unchanged(con):
    last = nights(con, range(0, 20, 2), {"a/front": {"new_links": 3}, "a/leaf": {}})
    assert last["a/front"]["change_rate"] == pytest.approx(last["a/leaf"]["change_rate"])
    assert (last["a/front"]["wait"], last["a/front"]["planning_rate"]) == (1, pytest.approx(0.5))
    assert nights(con, [20, 22, 25, 30, 40], {"a/front": {}})["a/front"]["wait"] > 4


def test_a_replayed_visit_teaches_nothing(con):
    pages = {"a/1": {"changed": True, "new_links": 1}}
    once = nights(con, [0, 5], pages)
    assert visit(con, 5, pages)["a/1"]["change_rate"] == pytest.approx(once["a/1"]["change_rate"])


def test_policies(con):
    pages = {f"a/{n}": {} for n in range(50)}
    even = nights(con, [0, 30], pages, policy="uniform")
    assert {(row["planning_rate"], row["wait"]) for row in even.values()} == {(None, 1)}
    assert all(row["planning_rate"] == row["change_rate"] for row in visit(con, 30, pages).values())
    draws = sorted(row["planning_rate"] for row in visit(con, 30, pages, policy="bandit").values())
    assert draws[0] == pytest.approx(even["a/0"]["change_rate"])
    assert draws[-5] > 2 * draws[0]


def test_dates_are_trusted_until_they_prove_false_and_again_once_true(con):
    def announce(day, liar_changes):
        hint = {"hinted_at": START + (day - 0.5) * DAY}
        pages = {f"honest/{n}": hint | {"changed": True} for n in range(200)}
        pages |= {f"liar/{n}": hint | {"changed": liar_changes} for n in range(200)}
        visit(con, day, pages | {f"quiet/{n}": {"hinted_at": START - DAY} for n in range(9)})
        return trusted_hosts(con)

    assert announce(0, None) == ["honest", "liar", "quiet"]
    assert announce(1, False) == ["honest", "quiet"]
    assert announce(2, True) == ["honest", "liar", "quiet"]


@pytest.mark.parametrize(
    ("score", "rate", "days", "expected"),
    [
        (3, 0.5, 2, 3 * (1 - 2 / math.e) / 0.5),
        (1, 1e-12, 10, 5e-11),
        (1, 1000, 60, 1e-3),
        (1, 0, 5, 0),
        (1, 1, -1, 0),
        (9, None, 7, 7),
    ],
)
def test_visit_value(con, score, rate, days, expected):
    con.execute(load(due.__file__, "visit_value"))
    value = con.execute("SELECT visit_value(?, ?, ?)", [score, rate, days]).fetchone()[0]
    assert value == pytest.approx(expected, rel=1e-9, abs=0)


def test_crossed_bounds_are_refused():
    with pytest.raises(ValueError, match="lower the first"):
        RevisitSettings(min_revisit="90d")


def test_a_host_leans_towards_round_robin_while_its_changes_are_not_predicted(con):
    def lean_after(steps, moving):
        for step in steps:
            busy = {"steady": 0, "moving": step % 8 * moving}
            pages = {
                f"{host}/{n}": {"changed": n // 20 == group}
                for host, group in busy.items()
                for n in range(160)
            }
            visit(con, 10 * step, pages)
        leans = "SELECT host, lean FROM stored.host_estimates WHERE host <> ''"
        return dict(con.sql(leans).fetchall())

    assert lean_after(range(3), moving=False) == {"steady": 0, "moving": 0}
    assert lean_after(range(3, 7), moving=True) == {"steady": 0, "moving": 1}
    assert lean_after(range(7, 15), moving=False) == {"steady": 0, "moving": 0}


def test_small_hosts_lean_together(con):
    for step in range(8):
        visit(con, 20 * step, {f"h{n}/a": {"changed": n // 15 == step} for n in range(120)})
    leans = "SELECT host, lean FROM stored.host_estimates WHERE lean NOTNULL"
    assert con.sql(leans).fetchall() == [("", 1)]
