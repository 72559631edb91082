from datetime import timedelta

import pytest

from nightcrawl.flows.run.state import Run, add_counts
from nightcrawl.flows.run.summary import StopReason
from nightcrawl.storage.sql import query
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import FRONTIER, RUNS
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.frontier.ready_hosts import Capacity
from nightcrawl.tasks.lease import Progress
from tests.crawler import Crawler
from tests.large_store import as_if_large

SEED = "http://127.0.0.1:1/"


@pytest.fixture
def store(tmp_path):
    return Crawler(tmp_path)


@pytest.fixture
def writer(tmp_path):
    with Writer.open(Store(tmp_path)) as writer:
        yield writer


def test_equal_runs_that_were_cut_short_together_each_resume_as_themselves(store, writer):
    one, other = store.request(SEED), store.request(SEED)
    first = Run(writer, one)
    second = Run(writer, other, beside=[first.id])
    assert (first.id, second.id) == (one.id, other.id)
    assert Run(writer, one).id == one.id
    assert Run(writer, other, beside=[one.id]).resumed
    assert Run(writer, other, beside=[one.id, other.id]).id not in (one.id, other.id)


def test_progress_expects_no_more_than_a_sites_budget(store, writer):
    seeds = [f"{SEED}{n}" for n in range(50)]
    run = Run(writer, store.request(site={"seeds": seeds, "max_pages": 8}))
    run.ready_hosts(now := run.clock.now(), Capacity(now, most_hosts=9))
    for links in (0, 500):
        summary = run.progress([Progress(counts={"requests": 4, "followed": links})])
        assert summary.queued == 46 + links
        assert summary.seconds_left == pytest.approx(summary.seconds, abs=0.02)


def test_a_resumed_run_has_paid_for_its_lost_leases(store, writer):
    run = Run(writer, store.request(SEED, max_pages=15))
    run.stop(StopReason.INTERRUPTED)
    run.finish()
    counts = {(run.id, "lost:127.0.0.1"): 12, (run.id, "lost_leases"): 1}
    writer.commit({RUNS: add_counts(writer, (), counts)})
    again = Run(writer, store.request(SEED, max_pages=15))
    assert (again.id, again.due.budget.left, again.progress().lost_leases) == (run.id, 3, 1)
    store.days = 1
    assert Run(writer, store.request(SEED, max_pages=15)).due.budget.left == 15


def test_a_flow_run_resumes_its_own_run_however_late(store, writer):
    def attempt(flow_run_id):
        run = Run(writer, store.request(SEED).model_copy(update={"flow_run_id": flow_run_id}))
        run.stop(StopReason.INTERRUPTED)
        return run.finish().run_id

    paused = attempt("paused")
    store.days = 3
    assert attempt("another") != paused
    assert attempt("paused") == paused


@pytest.mark.parametrize("is_large", [False, True])
def test_a_run_with_nothing_due_knows_when_the_next_page_is(store, tmp_path, monkeypatch, is_large):
    if is_large:
        as_if_large(monkeypatch, group_rows=2)
    with Writer.open(Store(tmp_path)) as writer:
        now = Run(writer, store.request(SEED)).clock.now()
        [seed] = query(writer.con, "FROM stored.frontier", {}).to_pylist()
        seen = seed | {"state": "fetched", "capture_id": "c", "visited_at": now}
        rows = [
            seen | {"key": seed["key"] + "x" * n, "next_visit_at": now + timedelta(days=20 - n)}
            for n in range(16)
        ]
        writer.commit({FRONTIER: FRONTIER.rows(rows)})
        run = Run(writer, store.request(min_revisit="5d", max_revisit="30d"))
        assert not run.ready_hosts(now, Capacity(now, most_hosts=9)).queued
        run.run_out()
        wait = run.finish().next_due_at - now
    assert wait.total_seconds() == pytest.approx(4.5 * 86400, abs=1)  # half a `schedule_gap` early
