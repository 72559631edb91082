import os
import time

import pytest

from nightcrawl.tasks.workers import Pool, WorkerLost


def test_a_hang_or_a_crash_costs_one_call():
    pool = Pool()
    with pool.borrow() as worker:
        first = worker.call(os.getpid, timeout=60)
        with pytest.raises(ValueError, match="invalid literal"):
            worker.call(int, "x", timeout=60)
        assert worker.call(os.getpid, timeout=60) == first
        with pytest.raises(WorkerLost, match="took over"):
            worker.call(time.sleep, 600, timeout=0.1)
    with pool.borrow() as worker, pytest.raises(WorkerLost, match="code 7"):
        worker.call(os._exit, 7, timeout=60)
    with pool.borrow() as worker:
        assert worker.call(os.getpid, timeout=60) != first


def test_results_before_a_hang_arrive_and_each_call_has_its_own_time():
    with Pool().borrow() as worker:
        worker.call(os.getpid, timeout=60)
        results = worker.map(time.sleep, [(0.5,)] * 5 + [(600,), (0,)], timeout=2)
        assert [next(results) for _ in range(5)] == [None] * 5
        with pytest.raises(WorkerLost, match="took over"):
            next(results)


def test_results_that_were_left_never_reach_the_next_caller():
    pool = Pool()
    with pool.borrow() as worker:
        results = worker.map(int, [("1",), ("2",), ("3",)], timeout=60)
        assert next(results) == 1
        results.close()
    with pool.borrow() as worker, pytest.raises(ValueError, match="invalid literal"):
        list(worker.map(int, [("4",), ("x",), ("5",)], timeout=60))
    with pool.borrow() as worker:
        assert list(worker.map(int, [("6",), ("7",)], timeout=60)) == [6, 7]
