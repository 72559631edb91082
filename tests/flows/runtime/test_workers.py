import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from nightcrawl.flows.runtime.workers import ProcessPool
from nightcrawl.storage.errors import NightcrawlError
from tests.crawler import wait_until
from tests.served import living


@pytest.fixture
def pool():
    with closing(ProcessPool("os")) as pool:
        yield pool


def call(pool, function, *args, timeout=60):
    [result] = pool.map(function, [args], timeout=timeout)
    return result


def test_a_hang_or_a_crash_costs_one_call(pool):
    first = call(pool, os.getpid)
    with pytest.raises(ValueError, match="invalid literal"):
        call(pool, int, "x")
    assert call(pool, os.getpid) == first
    with pytest.raises(ChildProcessError, match="took over"):
        call(pool, time.sleep, 600, timeout=0.1)
    with pytest.raises(ChildProcessError, match="code 7"):
        call(pool, os._exit, 7)
    assert call(pool, os.getpid) != first


def test_results_before_a_hang_arrive_and_each_call_has_its_own_time(pool):
    results = pool.map(time.sleep, [(0.3,)] * 5 + [(600,), (0,)], timeout=1.2)
    assert [next(results) for _ in range(5)] == [None] * 5
    with pytest.raises(ChildProcessError, match="took over"):
        next(results)


def test_results_that_were_left_never_reach_the_next_caller(pool):
    results = pool.map(int, [("1",), ("2",), ("3",)], timeout=60)
    assert next(results) == 1
    results.close()
    with pytest.raises(ValueError, match="invalid literal"):
        list(pool.map(int, [("4",), ("x",), ("5",)], timeout=60))
    assert list(pool.map(int, [("6",), ("7",)], timeout=60)) == [6, 7]


def test_ending_one_runs_workers_spares_anothers(pool):
    with closing(ProcessPool("os")) as other, ThreadPoolExecutor() as threads:
        ours, theirs = (one.map(time.sleep, [(0,), (1,)], timeout=60) for one in (pool, other))
        list(threads.map(next, (ours, theirs)))
        pool.close()
        assert list(theirs) == [None]
        with pytest.raises(ChildProcessError):
            next(ours)


def test_a_call_that_steps_aside_frees_its_worker_and_still_answers(pool, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    aside = "__import__('nightcrawl.tasks.pool').tasks.pool.step_aside()"
    first = call(pool, os.getpid)
    with ThreadPoolExecutor() as threads:
        for ending in ("answer", "kill"):
            waiting = threads.submit(call, pool, eval, f"{aside} or open('{fifo}').read()", {})
            with fifo.open("w") as file:
                wait_until(lambda: pool._idle)
                assert call(pool, os.getpid) == first
                file.write(ending) if ending == "answer" else pool.kill_busy()
            assert waiting.exception() if ending == "kill" else waiting.result() == ending


def test_what_a_worker_started_ends_with_it(pool):
    started = call(pool, subprocess.getoutput, "sleep 600 >/dev/null 2>&1 & echo $!")
    process = psutil.Process(int(started))
    pool.close()
    wait_until(lambda: not living([process]), timeout=10)


def test_a_worker_that_cannot_start_is_explained():
    with pytest.raises(NightcrawlError, match="could not start: its process ended with code 1"):
        call(ProcessPool("no_such_module"), os.getpid)


def hold(megabytes, seconds):
    """For `eval`: take memory, keep it, and tell from when until when."""
    time = "__import__('time')"
    steps = f"b'x' * {megabytes}_000_000, {time}.sleep(0.3), {time}.time(), {time}.sleep({seconds})"
    return f"({steps}, {time}.time())[2::2]", {}


@pytest.mark.slow
def test_workers_past_their_share_of_memory_take_turns_and_none_passes_the_most(pool):
    own = psutil.Process(call(pool, os.getpid)).memory_info().rss
    limits = {"timeout": 60, "memory": (own + 30 * 10**6, own + 150 * 10**6)}
    with ThreadPoolExecutor() as threads:
        calls = [pool.map(eval, [hold(60, 1.5)], **limits) for _ in range(2)]
        [first], [second] = sorted(threads.map(list, calls))
    assert first[1] <= second[0]
    with pytest.raises(ChildProcessError, match="a higher max_memory"):
        list(pool.map(eval, [hold(200, 600)], **limits))
    assert len(list(pool.map(eval, [hold(60, 0)], **limits))) == 1


@pytest.mark.slow
def test_one_worker_may_take_the_memory_that_the_others_leave(pool):
    own = psutil.Process(call(pool, os.getpid)).memory_info().rss
    family = psutil.Process(), *psutil.Process().children(recursive=True)
    memory = own, own, sum(one.memory_info().rss for one in family) + 200 * 10**6
    assert len(list(pool.map(eval, [hold(100, 0)], timeout=60, memory=memory))) == 1
    with pytest.raises(ChildProcessError, match="a higher max_memory"):
        list(pool.map(eval, [hold(600, 600)], timeout=60, memory=memory))


def test_garbage_of_one_call_does_not_count_against_the_next(pool):
    own = psutil.Process(call(pool, os.getpid)).memory_info().rss
    leave_a_cycle = "held = [b'x' * 40_000_000]; held.append(held); del held"
    calls = [(leave_a_cycle, {})] * 8 + [("__import__('time').sleep(0.2)", {})]
    assert len(list(pool.map(exec, calls, timeout=60, memory=(own + 10**8,) * 2))) == 9
