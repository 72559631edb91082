import os
import time

import pytest

from tasks.workers import Pool, WorkerLost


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
