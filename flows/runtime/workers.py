"""Pools of replaceable worker processes.

Prefect's process runner fails every task once one worker crashes, outlives a killed parent, and
imports Prefect in each worker. These workers import only what they run, and a crash or a hang
costs one call, and any that have stepped aside in that worker.
"""

import gc
import importlib
import logging
import os
import pickle
import resource
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from typing import Any, Self, TypeVar

from nightcrawl.flows.runtime.memory_watch import GarbageCollector, MemoryWatch
from nightcrawl.flows.runtime.processes import Child, Parent
from nightcrawl.storage.errors import NightcrawlError
from nightcrawl.tasks.pool import ON_STEP_ASIDE

T = TypeVar("T")

_START_UP = 120.0  # seconds
_GATHER = 0.03  # seconds in which results pile up, rather than waking the caller one by one
# One thread for arithmetic, and one malloc arena, since each arena keeps the memory it has freed.
_LOW_MEMORY_ENV = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}


class ProcessPool:
    """Starts a worker whenever none is idle. Each begins by importing `module`."""

    def __init__(self, module: str, niceness: int = 0) -> None:
        self._args = module, niceness
        self._idle: list[Child] = []
        self._busy: list[Child] = []  # once for each call under way
        self._lock = threading.Lock()
        self._large = threading.Lock()  # held for the one worker that is past its share of memory

    def __reduce__(self) -> tuple[Any, ...]:
        return _resident_pool, self._args

    def prepare(self, count: int) -> None:
        """Have workers start now, while the caller has other things to load."""
        with self._lock:
            self._idle += [self._start() for _ in range(count - len(self._idle))]

    def map(
        self,
        function: Callable[..., T],
        calls: Sequence[tuple[object, ...]],
        *,
        timeout: float,
        memory: tuple[int, ...] = (sys.maxsize, sys.maxsize),
    ) -> Generator[T, None, None]:
        """See `tasks.pool.Pool`. The worker goes from one call to the next without waiting."""
        worker, left = self._assign(function, calls), len(calls)
        watch = MemoryWatch(worker.pid, self._large, *memory)
        pipe = worker.pipe
        try:
            while left:
                if left > 1 and not pipe.poll():
                    time.sleep(_GATHER)
                answer = worker.receive(timeout, watch.check, pipe)
                if isinstance(answer, Connection):  # the call has stepped aside
                    pipe = answer
                    with self._lock:
                        self._idle.append(worker)
                    continue
                result, error = answer
                left -= 1
                if error is not None:
                    raise error
                yield result
        finally:
            # The next caller must not get a worker with calls left, or one that has grown large.
            if left or watch.is_past_share():
                worker.kill()
            watch.release()
            with self._lock:
                if worker in self._busy:
                    self._busy.remove(worker)
                if pipe is worker.pipe:
                    self._idle.append(worker)
                else:
                    pipe.close()

    def kill_busy(self) -> None:
        with self._lock:
            busy, self._busy = self._busy, []
        for worker in busy:
            worker.kill()

    def close(self) -> None:
        self.kill_busy()
        while self._idle:
            self._idle.pop().kill()

    def _assign(self, *message: object) -> Child:
        """Returns a worker that has loaded the calls, so that start-up counts against none."""
        for _ in range(2):
            with self._lock:
                self._idle = [worker for worker in self._idle if worker.alive]
                self._busy.append(worker := self._idle.pop() if self._idle else self._start())
            try:
                worker.send(message)
                worker.receive(_START_UP)
                return worker
            except ChildProcessError as error:
                if worker not in self._busy:  # ended on purpose
                    raise
                cause = error
        raise NightcrawlError(
            f"A worker process could not start: {cause}. If memory ran out, lower --workers."
        )

    def _start(self) -> Child:
        return Child(__name__, *self._args, env=os.environ | _LOW_MEMORY_ENV)


class Workers:
    """The processes of one run. Runs that follow each other may be given the same ones."""

    def __init__(self) -> None:
        self.fetchers = ProcessPool("nightcrawl.tasks.fetch.lease_run")
        # Parsers get a lower priority, because the fetchers' delays are timed.
        self.parsers = ProcessPool("nightcrawl.tasks.extract.html.page", 5)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.fetchers.close()
        self.parsers.close()


@cache
def _resident_pool(*args: Any) -> ProcessPool:
    """Unpickling a pool on a Dask worker gives that process's own pool."""
    return ProcessPool(*args)


def _serve(parent: Parent) -> None:
    module, niceness = parent.args
    os.nice(int(niceness))
    # Keep libraries' warnings off the terminal. A page's problem is recorded in its row.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    with suppress(ValueError, OSError):  # one kept-alive connection for each host of a lease
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 8192)), hard))
    gc.set_threshold(20_000)  # a page makes many short-lived objects, and few cycles
    importlib.import_module(module)
    gc.freeze()
    _take_calls(parent, GarbageCollector())
    threading.Event().wait()  # another thread has taken over


def _take_calls(parent: Parent, collector: GarbageCollector) -> None:
    """A call that steps aside keeps this thread, and a new thread takes the next calls."""
    pipe: Parent | Connection = parent

    def step_aside() -> None:
        nonlocal pipe
        if pipe is parent:
            pipe = parent.branch()
            threading.Thread(target=_take_over, args=[parent, collector], daemon=True).start()

    ON_STEP_ASIDE.set(step_aside)
    while pipe is parent:
        function, calls = pickle.loads(parent.messages.get())
        parent.send("loaded")
        for answer in _results(function, calls):
            collector.collect_if_grown()
            with suppress(OSError):
                pipe.send(answer)
        del calls  # which may have a large file mapped into memory


def _take_over(parent: Parent, collector: GarbageCollector) -> None:
    try:
        _take_calls(parent, collector)
    except BaseException:  # noqa: BLE001 - end the process, as an error on its main thread would
        traceback.print_exc()
        os._exit(1)


def _results(function: Any, calls: Any) -> Iterator[tuple[Any, Exception | None]]:
    try:
        for args in calls:
            yield function(*args), None
    except Exception as error:  # noqa: BLE001 - the caller decides what a failure means
        error.add_note(traceback.format_exc())
        try:
            yield None, pickle.loads(pickle.dumps(error))
        except Exception:  # noqa: BLE001 - an exception need not survive pickling
            yield None, RuntimeError(f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    _serve(Parent())
