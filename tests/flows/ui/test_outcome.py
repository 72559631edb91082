from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from prefect.client.schemas.objects import FlowRun

from nightcrawl.flows.run.ending import CUT_OFF, Ending
from nightcrawl.flows.run.state import Run
from nightcrawl.flows.run.summary import StopReason
from nightcrawl.flows.ui import outcome
from nightcrawl.storage.delivery import accept_deliveries
from nightcrawl.storage.store import Store
from nightcrawl.storage.writer import Writer
from tests.crawler import Crawler, run_command

ENDINGS = "SELECT kind, outcome, stop_reason, explanation FROM runs ORDER BY started_at"
BROKEN = Ending("failed", "The seed http://a.test/x was not fetched: no.")


@pytest.fixture
def store(tmp_path):
    return Crawler(tmp_path / "store")


def begin(writer, store, flow_run):
    request = store.request("http://b.test/", kind="adhoc")
    return Run(writer, request.model_copy(update={"flow_run_id": str(flow_run.id)}))


def test_a_killed_run_has_its_row_corrected_and_can_be_resumed(store):
    with Writer.open(Store(store.store)) as writer:
        run = begin(writer, store, flow_run := FlowRun(flow_id=uuid4()))
    outcome.record("adhoc", flow_run, CUT_OFF, str(store.store))
    assert store.sql(ENDINGS) == [("adhoc", "interrupted", "interrupted", CUT_OFF.explanation)]
    with Writer.open(Store(store.store)) as writer:
        assert begin(writer, store, FlowRun(flow_id=uuid4())).id == run.id


def test_a_run_that_never_reached_a_busy_store_gets_one_row(store, monkeypatch):
    monkeypatch.setattr(outcome, "_DELIVERY_TIMEOUT", 0)
    due = datetime.now(UTC) - timedelta(minutes=1)
    early = FlowRun(flow_id=uuid4(), expected_start_time=due)
    outcome.record("nightly", early, BROKEN, str(store.store))
    assert not store.store.exists()
    with Writer.open(Store(store.store)) as writer:
        run = begin(writer, store, FlowRun(flow_id=uuid4()))
        run.stop(StopReason.DONE)
        run.finish()
        for _ in range(2):
            outcome.record("nightly", early, BROKEN, str(store.store))
        accept_deliveries(writer)
    assert store.sql(ENDINGS)[1:] == [("nightly", "failed", "error", BROKEN.explanation)]
    assert store.column("SELECT kind FROM runs ORDER BY run_id") == ["nightly", "adhoc"]


@pytest.mark.slow
def test_a_purge_erases_the_explanations_that_name_its_target(store):
    with Writer.open(Store(store.store)) as writer:
        begin(writer, store, FlowRun(flow_id=uuid4()))
    for why in (BROKEN.explanation, "Lost at b.test: x.", "No http://b.test/ here."):
        outcome.record("nightly", FlowRun(flow_id=uuid4()), Ending("failed", why), str(store.store))
    assert run_command("purge", "b.test", "--yes", "--store", store.store).returncode == 0
    assert [row[3] for row in store.sql(ENDINGS)[1:]] == [BROKEN.explanation, None, None]
