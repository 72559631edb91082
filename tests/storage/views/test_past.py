"""The cases that a few nights of crawling do not reach. See tests/flows/test_time_travel.py."""

import threading
from datetime import datetime, timedelta, timezone

import duckdb
import pytest

import nightcrawl
from nightcrawl.storage import views
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.crawl import CUTOFFS
from nightcrawl.tasks.maintenance.compact import compact
from tests.corpus import SEED
from tests.dated import Dated, day, night


@pytest.fixture
def dated(tmp_path):
    with Dated(tmp_path / "store") as dated:
        yield dated


def at(dated, when, column="text"):
    with nightcrawl.connect(dated.store.location, at=when) as con:
        rows = con.sql(f"SELECT url, {column} FROM pages").fetchall()
    return {url.removeprefix(SEED): value for url, value in rows}


def retain(dated, since):
    given = {"retention": night(9) - since, "grace": timedelta(0), "stop": threading.Event()}
    compact(dated.writer, night(9), **given)


def test_a_day_a_time_or_a_run_names_the_instant(dated):
    dated.see(0, {"a": "first"})
    run_id = dated.run(0)
    dated.see(1, {"a": "second"})
    assert at(dated, f" {run_id.upper()}") == {"a": "first"}
    tokyo = timezone(timedelta(hours=9))
    assert at(dated, datetime(2026, 3, 2, 8, 59, tzinfo=tokyo)) == {"a": "first"}
    assert at(dated, night(1).replace(tzinfo=None)) == {"a": "second"}


@pytest.mark.parametrize(
    ("when", "said"),
    [
        ("yesterday", "not a date or a run_id"),
        ("00000009-0000-7000-8000-000000000000", "has no run"),
        ("00000001-0000-7000-8000-000000000000", "has not ended"),
        ("2026-02-28", r"earliest .* 2026-03-01 00:00:00 UTC \(its first capture"),
        ("9999-12-31T23:00-05:00", "not a date"),
    ],
)
def test_another_time_is_refused(dated, when, said):
    dated.see(0, {"a": "first"})
    dated.run(1, "running", None)
    with pytest.raises(nightcrawl.InputError, match=said):
        at(dated, when)


def test_a_store_without_a_capture_has_no_past(dated):
    with pytest.raises(nightcrawl.InputError, match="no capture yet"):
        at(dated, dated.run(0))


@pytest.mark.slow
def test_views_keep_their_columns_and_none_passes_the_present_off_as_the_past(dated):
    dated.see(0, {"a": "first"})
    dated.run(0)
    row = {"state": "listed", "fetch_id": "1", "capture_id": "1"}
    undated = [TABLES[name] for name in ("frontier", "links", "hosts", "items", "watches")]
    dated.writer.commit({table: table.rows([row]) for table in undated})
    columns = "SELECT table_name, column_name, data_type, comment FROM duckdb_columns() "
    columns += "WHERE schema_name = 'main' AND list_contains(?, table_name) ORDER BY ALL"
    with dated.store.connect() as now, dated.store.connect(at=night(0)) as then:
        for view in views.PUBLIC:
            assert then.table(view).description == now.table(view).description, view
        described = [con.execute(columns, [views.PUBLIC]).fetchall() for con in (now, then)]
        assert described[0] == described[1]
        assert then.sql("SELECT outcome, ended_at FROM runs").fetchall() == [("running", None)]
        for view in "frontier", "links", "hosts", "products", "watches":
            with pytest.raises(duckdb.Error, match="keeps no past"):
                then.table(view).fetchall()


@pytest.mark.slow
def test_retention_moves_the_earliest_time_even_if_it_left_no_record(dated):
    for number in 0, 2, 4, 6:
        dated.see(number, {"a": f"text {number}"})
    retain(dated, night(-5))
    assert at(dated, day(0)) == {"a": "text 0"}

    retain(dated, night(5))

    assert at(dated, day(5)) == {"a": "text 4"}
    with pytest.raises(nightcrawl.InputError, match=r"2026-03-06 00:00:00 UTC \(retention"):
        at(dated, day(4))
    dated.writer.commit(drop=dated.writer.manifest.of(CUTOFFS.name))
    assert at(dated, day(4)) == {"a": "text 4"}
    with pytest.raises(nightcrawl.InputError, match=r"2026-03-05 00:00:00 UTC \(retention"):
        at(dated, day(3))


def test_a_version_is_as_old_as_its_first_change(dated):
    dated.see(0, {"a": "3 hours ago"})
    dated.rewrite("a", fetched_at=night(5))
    with nightcrawl.connect(dated.store.location, at=day(1)) as con:
        found = con.sql("SELECT p.text, v.fetched_at FROM pages p, versions v").fetchall()
    assert found == [("3 hours ago", night(0))]


@pytest.mark.slow
def test_hidden_changes_stand_in_for_a_missing_period(dated):
    dated.see(0, {"a": "draft"}, hidden=True)
    dated.see(1, {"a": "published"})
    dated.see(2, {"a": "published again"}, hidden=True)
    assert [at(dated, day(n), "excluded")["a"] for n in (0, 2)] == ["noindex", None]


@pytest.mark.slow
def test_a_run_that_was_cut_short_has_its_verdicts_and_the_run_before_has_not(dated):
    dated.see(0, {"a": "same", "b": "same", "c": "other"})
    dated.exclude("c", "view", night(0))
    whole = dated.run(0)
    dated.copies("b", "a")
    cut_short = dated.run(1, "interrupted", "interrupted")
    assert at(dated, whole, "excluded") == {"a": None, "b": None, "c": "view"}
    assert at(dated, cut_short, "excluded") == {"a": None, "b": "duplicate", "c": "view"}


@pytest.mark.slow
@pytest.mark.parametrize("is_upgraded", [False, True])
def test_in_an_old_store_a_copy_was_one_while_both_pages_had_their_text(dated, is_upgraded):
    dated.see(0, {"a": "other", "b": "same"})
    dated.see(1, {"a": "same"})
    dated.copies("b", "a")
    if is_upgraded:
        dated.exclude("b", "duplicate", night(3, -0.5))
        dated.see(3, {"c": "new"})
        dated.run(3)
    assert [at(dated, day(n), "excluded")["b"] for n in (0, 1)] == [None, "duplicate"]
