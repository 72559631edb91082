"""Which batches start, and which are committed together, with tasks that the test ends by hand."""

import threading
from concurrent.futures import Future

import pytest

from nightcrawl.flows.run import extracting
from nightcrawl.flows.run.extracting import Batches
from nightcrawl.flows.run.state import Run
from nightcrawl.flows.run.summary import StopReason
from nightcrawl.flows.runtime.engine import LocalEngine
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.frontier.lease import FOLDER
from tests.crawler import Crawler


class Task(Future):
    def result(self, raise_on_failure=True):
        return super().result()


class Stage:
    def __init__(self, writer):
        self.writer, self.tasks, self.lines = writer, {}, []
        self.batches = Batches(writer, LocalEngine(2), threading.Event())

    def run(self, name):
        request = Crawler(self.writer.store.location).request(f"http://127.0.0.1:1/{name}")
        run = Run(self.writer, request, log=lambda _, line: self.lines.append(line))
        self.batches.join(run)
        return run

    def fetched(self, run, *keys):
        part = self.writer.store.write_part(PENDING, PENDING.rows({"key": key} for key in keys))
        self.writer.commit(add=[part])
        self.batches.note(run, [part])
        return part

    def start(self, *runs):
        started = []
        for _, parts, tickets in self.batches.offers(runs):
            self.tasks |= {part: (t, Task()) for part, t in zip(parts, tickets, strict=True)}
            self.batches.follow(parts, tickets, [self.tasks[part][1] for part in parts])
            started += parts
        return started

    def end(self, part, result=None):
        ticket, task = self.tasks[part]
        store = self.writer.store
        Scratch(store.files, FOLDER, ticket).put_table("rows", store.read_part(part))
        task.set_result(result or {})

    def commit(self, *runs):
        keys = []
        for _, parts, rows in self.batches.extracted(runs):
            self.writer.commit(drop=parts)
            keys += rows["key"].to_pylist()
        return keys


@pytest.fixture
def stage(tmp_path, monkeypatch):
    monkeypatch.setattr(extracting, "_COMMIT_EVERY", 3600)
    monkeypatch.setattr(extracting, "ROWS_A_COMMIT", 2)
    with Writer.open(Store(tmp_path)) as writer:
        yield Stage(writer)


def test_batches_fill_the_slots_and_are_committed_in_order_when_enough_are_ready(stage):
    run = stage.run("nightly")
    a, b, c, d = (stage.fetched(run, key) for key in "abcd")
    assert (stage.start(run), stage.start(run)) == ([a, b, c], [])
    stage.end(b), stage.end(c)
    assert (stage.commit(run), stage.start(run)) == ([], [d])
    stage.end(a)
    assert (stage.commit(run), stage.commit(run)) == (["a", "b"], [])
    stage.end(d)
    assert stage.commit(run) == ["c", "d"]


def test_a_second_runs_batch_goes_ahead_unless_it_shares_a_url(stage):
    nightly, adhoc = stage.run("nightly"), stage.run("adhoc")
    backlog = stage.fetched(nightly, "a")
    own, shared = stage.fetched(adhoc, "b"), stage.fetched(adhoc, "a")
    assert stage.start(adhoc, nightly) == [own, backlog, shared]
    stage.end(own), stage.end(shared)
    adhoc.stop(StopReason.DONE)
    assert stage.commit(adhoc, nightly) == ["b"]
    assert (stage.batches.of(adhoc), stage.batches.of(nightly)) == ([], [backlog, shared])


def test_a_run_that_is_closed_commits_what_is_ready_and_leaves_the_rest_queued(stage):
    run = stage.run("nightly")
    a, b = stage.fetched(run, "a"), stage.fetched(run, "b")
    stage.start(run)
    stage.end(a, {"http://a.example/p?token=hunter2": "it took over 30 s"})
    stage.batches.close(run)
    assert (stage.commit(run), stage.batches.of(run)) == (["a"], [])
    assert stage.writer.manifest.of(PENDING.name) == [b]
    assert stage.lines[-1].startswith("The parser of http://a.example/p was killed: it took over")


def test_a_failed_batch_fails_its_own_run_alone_and_stays_queued(stage):
    nightly, adhoc = stage.run("nightly"), stage.run("adhoc")
    part = stage.fetched(adhoc, "a")
    stage.start(adhoc)
    stage.end(part, OSError("gone"))
    assert stage.commit(adhoc, nightly) == []
    assert (adhoc.stop_reason, nightly.stop_reason) == (StopReason.ERROR, None)
    assert stage.batches.of(nightly) == [part]
