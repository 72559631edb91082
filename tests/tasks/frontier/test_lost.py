from datetime import UTC, datetime, timedelta

import pytest

from nightcrawl.storage.store import Store
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.frontier.lost import close, close_all
from nightcrawl.tasks.lease import HostShare, Lease, Progress

NOW = datetime(2026, 1, 1, tzinfo=UTC)
EXPIRY, HOLD = NOW + timedelta(seconds=40), NOW + timedelta(hours=1)


@pytest.fixture
def writer(tmp_path):
    with Writer.open(Store(tmp_path)) as writer:
        yield writer


def lease_of(writer, progress=None, remote=False):
    share = HostShare(discoveries=10, allowance=10, follows=True, has_more=False)
    hosts, times = {"a.test": share, "b.test": share}, {"ends_at": NOW, "expires_at": EXPIRY}
    lease = Lease(
        id="l",
        run_id="r",
        domains=hosts.keys(),
        hosts=hosts,
        address_slots=1,
        remote=remote,
        **times,
    )
    scratch = lease.scratch(writer.store)
    scratch.put("plan", lease.model_dump(mode="json"))
    if progress:
        scratch.claim("claim")
        scratch.put("progress", progress.model_dump(mode="json"))
    return lease


def test_a_lease_that_never_ran_costs_nothing_and_cannot_run_late(writer):
    loss = close(writer, lease := lease_of(writer), NOW)
    assert (loss.hosts.num_rows, loss.requests) == (0, {})
    assert not lease.scratch(writer.store).claim("claim")


@pytest.mark.parametrize(("remote", "quiet_at"), [(False, NOW), (True, EXPIRY)])
def test_hosts_are_owed_their_pauses_and_the_budget_its_requests(writer, remote, quiet_at):
    progress = Progress(holds={"b.test": HOLD}, ceilings={"a.test": 4, "b.test": 12})
    loss = close(writer, lease_of(writer, progress, remote), NOW)
    ready = {row["host"]: row["ready_at"] for row in loss.hosts.to_pylist()}
    assert ready == {"a.test": quiet_at, "b.test": HOLD}
    assert loss.counts == {"lost_leases": 1, "lost:a.test": 4, "lost:b.test": 10}


def test_a_new_writer_writes_off_what_the_last_one_left(writer):
    lease_of(writer, Progress(holds={"b.test": HOLD}))
    assert close_all(writer, NOW) and not close_all(writer, NOW)
    assert writer.con.sql("SELECT max(ready_at) FROM stored.hosts").fetchall() == [(HOLD,)]
