"""The queue's protocol, with both of its sides in one process."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from logging import WARNING

import pytest

from nightcrawl.flows.run import queue
from nightcrawl.flows.run.queue import RunQueue, StopForQueuedRun, wait_turn
from nightcrawl.flows.run.summary import Summary
from nightcrawl.storage.errors import InputError
from nightcrawl.storage.mailbox import Mailbox
from nightcrawl.storage.store import Store
from nightcrawl.storage.writer import Writer
from tests.crawler import Crawler, wait_until

SEED = "http://127.0.0.1:1/"


@pytest.fixture
def writer(tmp_path, monkeypatch):
    monkeypatch.setattr(queue, "_POLL", 0.02)
    with Writer.open(Store(tmp_path)) as writer:
        yield writer


@pytest.fixture
def join(writer, tmp_path):
    """Starts a channel, and returns the future of its turn. `join.stop` stops them all."""

    def join(**given):
        request = Crawler(tmp_path).request(SEED, **given)
        return threads.submit(wait_turn, Store(tmp_path), request, join.stop, lambda _: None)

    join.stop = threading.Event()
    with ThreadPoolExecutor() as threads, pytest.MonkeyPatch.context() as patch:
        yield join
        patch.setattr(queue, "_SUMMARY_TIMEOUT", 0)
        join.stop.set()
        threads.shutdown()


def arrival(waiting):
    return wait_until(lambda: next(waiting.arrivals(), None), timeout=20)


def ended(request, **fields):
    return Summary(run_id=request.id, started_at=request.clock.now(), outcome="finished", **fields)


def test_credentials_reach_the_writer_and_no_file(writer, join, tmp_path):
    waiting = RunQueue(writer.store)
    site = {"seeds": SEED, "headers": {"Authorization": "Bearer hunter2"}}
    turn = join(site=site, proxy="http://me:hunter2@127.0.0.1:1")
    mailbox = Mailbox(writer.store.files, queue._REQUESTS, queue._REQUEST)
    [path] = wait_until(mailbox.waiting, timeout=20)
    assert "hunter2" not in repr(mailbox.read(path).to_pylist())
    assert not [p for p in tmp_path.rglob("*.*") if p.is_file() and b"hunter2" in p.read_bytes()]

    channel, request = arrival(waiting)
    assert request.settings.site[0].headers["Authorization"].get_secret_value() == "Bearer hunter2"
    channel.reply(ended(request, new=7))
    assert turn.result(20).new == 7
    assert list(writer.store.files.list(queue.FOLDER)) == ["queue/writer.key"]


def test_a_request_that_one_writer_took_reaches_the_next(writer, join):
    join(max_pages=5)
    _, first = arrival(RunQueue(writer.store))
    _, again = arrival(RunQueue(writer.store))
    assert (again.id, again.signature) == (first.id, first.signature)


def test_a_refusal_is_the_queued_runs_error(writer, join):
    turn = join()
    arrival(RunQueue(writer.store))[0].refuse(InputError("No seeds."))
    with pytest.raises(InputError, match="No seeds"):
        turn.result(20)


def test_each_line_of_a_queued_runs_log_reaches_it_once(writer, join, monkeypatch):
    lines = []
    monkeypatch.setattr(queue, "log", lambda level, line: level == WARNING and lines.append(line))
    turn = join()
    channel, request = arrival(RunQueue(writer.store))
    channel.log(WARNING, "one")
    channel.reply(ended(request).model_copy(update={"outcome": "running"}))
    wait_until(lambda: lines, timeout=20)
    channel.log(WARNING, "two")
    channel.reply(ended(request))
    turn.result(20)
    assert lines == ["one", "two"]


def test_the_writer_hears_of_a_queued_run_that_stops(writer, join):
    join()
    channel, _ = arrival(RunQueue(writer.store))
    assert not channel.cancellation()
    join.stop.set()
    wait_until(channel.cancellation, timeout=3)


def test_upkeep_gives_way_only_to_a_run_that_waits(writer, join, monkeypatch):
    monkeypatch.setattr(queue, "_MAX_WAIT", 0.2)
    give_way = StopForQueuedRun(writer.store, threading.Event())
    time.sleep(0.3)
    assert not give_way.is_set()
    join()
    wait_until(give_way.is_set, timeout=20)
