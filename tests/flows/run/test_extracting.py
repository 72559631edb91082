"""Which batches start, and which are committed together, with tasks that the test ends by hand."""

import threading
from concurrent.futures import Future

import duckdb
import pytest

from nightcrawl.flows.run import bisect, extracting
from nightcrawl.flows.run.batches import Batches
from nightcrawl.flows.run.extracting import Extractions
from nightcrawl.flows.run.state import Run
from nightcrawl.flows.run.summary import StopReason
from nightcrawl.flows.runtime.engine import LocalEngine
from nightcrawl.storage.memory import MemoryPlan
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.text import EXTRACT_FAILURES, PENDING
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.extract.task import Piece
from nightcrawl.tasks.lease import FOLDER
from tests.crawler import Crawler


class Task(Future):
    def result(self, raise_on_failure=True):
        return super().result()


class Stage:
    def __init__(self, writer):
        self.writer, self.tasks, self.lines = writer, {}, []
        self.batches = Batches(writer)
        self.extractions = Extractions(writer, self.batches, LocalEngine(2), threading.Event())

    def run(self, name):
        request = Crawler(self.writer.store.location).request(f"http://127.0.0.1:1/{name}")
        run = Run(self.writer, request, log=lambda _, line: self.lines.append(line))
        self.batches.join(run)
        return run

    def fetched(self, run, *keys):
        rows = ({"key": key, "url": f"http://a.test/{key}?t=1", "fetch_id": key} for key in keys)
        part = self.writer.store.write_part(PENDING, PENDING.rows(rows))
        self.writer.commit(add=[part])
        self.batches.claim(run, [part])
        return part

    def start(self, *runs):
        started = []
        for _, parts, batch_ids, _ in self.extractions.to_start(runs):
            self.tasks |= {part: (t, Task()) for part, t in zip(parts, batch_ids, strict=True)}
            self.extractions.track(parts, batch_ids, [self.tasks[part][1] for part in parts])
            started += parts
        return started

    def end(self, part, error=None, size=None):
        """With a `size`, each row is a piece of that many bytes."""
        batch_id, task = self.tasks[part]
        rows, step = self.writer.store.read_part(part), 1 if size else part.rows
        pieces = [Piece(f"rows-{start}", step, size or 0) for start in range(0, part.rows, step)]
        scratch = Scratch(self.writer.store.files, FOLDER, batch_id)
        for start, piece in enumerate(pieces):
            scratch.put_table(piece.name, rows.slice(start, step))
        task.set_result(error or pieces)

    def commit(self, *runs, failing=()):
        keys = []
        for run, parts, rows in self.extractions.to_commit(runs):
            with self.extractions.committing(run, parts):
                if set(failing) & set(rows["key"].to_pylist()):
                    raise duckdb.OutOfMemoryException("no room\nadvice")
                self.writer.commit(drop=parts)
                keys += rows["key"].to_pylist()
        return keys

    def drain(self, run, unparsed=(), failing=()):
        keys = []
        run.stop(StopReason.DONE)
        while self.batches.of(run):
            for part in self.start(run):
                held = self.writer.store.read_part(part)["key"].to_pylist()
                self.end(part, MemoryError("no room") if set(held) & set(unparsed) else None)
            keys += self.commit(run, failing=failing)
        return keys

    def column(self, table, name):
        rows = self.writer.con.sql(f"SELECT {name} FROM stored.{table.name}").fetchall()
        return [value for (value,) in rows]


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
    stage.end(a)
    stage.batches.close(run)
    assert (stage.commit(run), stage.batches.of(run)) == (["a"], [])
    assert stage.writer.manifest.of(PENDING.name) == [b]


def test_a_fault_of_the_store_fails_its_own_run_alone_and_stays_queued(stage):
    nightly, adhoc = stage.run("nightly"), stage.run("adhoc")
    part = stage.fetched(adhoc, "a")
    stage.start(adhoc)
    stage.end(part, OSError("gone"))
    assert stage.commit(adhoc, nightly) == []
    assert (adhoc.stop_reason, nightly.stop_reason) == (StopReason.ERROR, None)
    assert stage.batches.of(nightly) == [part]


def test_text_past_a_commits_bytes_takes_several_and_keeps_its_place_in_the_queue(
    stage, monkeypatch
):
    monkeypatch.setattr(extracting, "ROWS_A_COMMIT", 100)
    run = stage.run("nightly")
    books, later = stage.fetched(run, *"abcde"), stage.fetched(run, "f")
    stage.start(run)
    stage.end(books, size=MemoryPlan().commit // 2), stage.end(later)
    assert stage.commit(run) == ["a", "b"]
    queue = map(stage.writer.store.read_part, stage.writer.store.manifest().of(PENDING.name))
    assert [rows["key"].to_pylist() for rows in queue] == [["c"], ["d"], ["e"], ["f"]]
    assert stage.drain(run) == list("cdef")
    assert not stage.writer.store.files.list(FOLDER)


@pytest.mark.parametrize("where", ["unparsed", "failing"])
def test_a_failed_batch_is_split_down_to_the_capture_at_fault(stage, monkeypatch, where):
    monkeypatch.setattr(extracting, "ROWS_A_COMMIT", 100)
    run = stage.run("nightly")
    stage.fetched(run, "a"), stage.fetched(run, *"bcdef"), stage.fetched(run, "g")
    assert stage.drain(run, **{where: "d"}) == list("abcefg")
    assert (run.stop_reason, run.progress().captures_set_aside) == (StopReason.DONE, 1)
    assert stage.column(EXTRACT_FAILURES, "(key, tries)") == [("d", 1)]
    assert stage.column(EXTRACT_FAILURES, "failure")[0].endswith(": no room")
    assert stage.lines[-1].startswith("http://a.test/d was not extracted: its text could not be")


def test_when_every_capture_fails_the_run_does_and_the_rest_stay_queued(stage, monkeypatch):
    monkeypatch.setattr(bisect, "_SET_ASIDE_IN_A_ROW", 2)
    run = stage.run("nightly")
    stage.fetched(run, *"abcd")
    assert stage.drain(run, failing="abcd") == []
    assert run.stop_reason is StopReason.ERROR
    assert sorted(stage.column(PENDING, "key")) == ["c", "d"]
