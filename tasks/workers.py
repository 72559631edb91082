"""Supervised, replaceable worker processes.

Prefect's process runner fails every task once one worker crashes, outlives a killed parent, and
imports Prefect in each worker. These workers import only what they run, a crash or a hang costs
one call, and each exits the moment its parent's end of the pipe closes.
"""

import atexit
import gc
import importlib
import logging
import os
import pickle
import queue
import resource
import socket
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

T = TypeVar("T")

# -P keeps the working folder, where the user may have a tasks.py, off the path. What libraries
# warn of, such as one odd PDF, is not for the terminal: it shows in the page's row.
_PYTHON = sys.executable, "-P", "-Wignore", "-c"
_START = "import sys; from nightcrawl.tasks.workers import serve; serve(*sys.argv[1:])"
_GATHER = 0.03  # seconds in which results pile up, rather than waking the caller one by one
# One thread for arithmetic. One heap too: each that is added holds on to what it has freed.
_FRUGAL = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}


class WorkerLost(Exception):
    """The process died, or was ended for taking too long."""


class Worker:
    def __init__(self, module: str, niceness: int) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [*_PYTHON, _START, module, str(theirs.fileno()), str(niceness)],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=os.environ | _FRUGAL,
                process_group=0,  # Ctrl-C is for the parent, which winds the workers down
            )
        self._pipe = Connection(ours.detach())
        self.is_new = True

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, function: Callable[..., T], *args: object, timeout: float) -> T:
        """Run a module-level function there. What it raises is raised here."""
        [result] = self.map(function, [args], timeout=timeout)
        return result

    def map(
        self, function: Callable[..., T], calls: Sequence[tuple[object, ...]], *, timeout: float
    ) -> Generator[T, None, None]:
        """Yield each call's result. The process goes from one to the next without waiting.

        It is ended if a result takes over `timeout`, or if some results are never taken.
        """
        self.is_new, owed = False, len(calls)
        try:
            self._pipe.send((function, calls))
            while owed:
                if owed > 1 and not self._pipe.poll():
                    time.sleep(_GATHER)
                if not self._pipe.poll(timeout):
                    raise WorkerLost(f"it took over {timeout:g} s")
                result, error = self._pipe.recv()
                owed -= 1
                if error is not None:
                    break
                yield result
        except (EOFError, OSError):
            self.end()
            raise WorkerLost(f"its process ended with code {self._process.returncode}") from None
        finally:
            if owed:
                self.end()
        if calls and error is not None:
            raise error

    def end(self) -> None:
        self._process.kill()
        self._process.wait()


class Pool:
    """Lends out workers, starting one whenever none is idle. Each begins by importing `module`."""

    def __init__(self, module: str = __name__, niceness: int = 0) -> None:
        self._module, self._niceness = module, niceness
        self._idle: list[Worker] = []
        self._all: set[Worker] = set()
        self._lock = threading.Lock()
        atexit.register(self._end_all)

    @contextmanager
    def borrow(self) -> Iterator[Worker]:
        with self._lock:
            self._all = {worker for worker in self._all if worker.alive}
            self._idle = [worker for worker in self._idle if worker in self._all]
            worker = self._idle.pop() if self._idle else Worker(self._module, self._niceness)
            self._all.add(worker)
        try:
            yield worker
        finally:
            with self._lock:
                self._idle.append(worker)

    def prepare(self, count: int) -> None:
        """Have workers start now, while the caller has other things to load."""
        with ExitStack() as borrowed:
            for _ in range(count):
                borrowed.enter_context(self.borrow())

    def end_busy(self) -> None:
        """Cut short every call under way. Idle workers stay, for the next run in this process."""
        with self._lock:
            busy = self._all.difference(self._idle)
        for worker in busy:
            worker.end()

    def _end_all(self) -> None:
        for worker in list(self._all):
            worker.end()


FETCHERS = Pool("nightcrawl.tasks.fetch.lease_run")
# A fetcher's pauses are timed, so it goes first when the cores are busy.
PARSERS = Pool("nightcrawl.tasks.extract.html.page", niceness=5)


def serve(module: str, descriptor: str, niceness: str) -> None:
    """The worker's side."""
    os.nice(int(niceness))
    logging.disable(logging.WARNING)
    with suppress(ValueError, OSError):  # one kept-alive connection for each host of a lease
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 8192)), hard))
    pipe = Connection(int(descriptor))
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        with suppress(EOFError, OSError):
            while True:
                calls.put(pipe.recv_bytes())
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    importlib.import_module(module)
    gc.freeze()
    gc.set_threshold(20_000)  # a page makes many short-lived objects, and few cycles
    with suppress(BrokenPipeError):
        while True:
            for answer in _answers(calls.get()):
                pipe.send(answer)


def _answers(message: bytes) -> Iterator[tuple[Any, Exception | None]]:
    try:
        function, calls = pickle.loads(message)
        for args in calls:
            yield function(*args), None
    except Exception as error:  # noqa: BLE001 - the caller decides what a failure means
        error.add_note(traceback.format_exc())
        try:
            yield None, pickle.loads(pickle.dumps(error))
        except Exception:  # noqa: BLE001 - an exception need not survive pickling
            yield None, RuntimeError(f"{type(error).__name__}: {error}")
