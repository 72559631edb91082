"""The engine that runs tasks on a Dask cluster, through prefect-dask."""

# Much of Dask's client has no annotations.
# mypy: allow-untyped-calls

import inspect
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any
from uuid import uuid4

import distributed
import httpx
from distributed import Client
from prefect import Flow, Task
from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext
from prefect.futures import PrefectWrappedFuture
from prefect.settings import get_current_settings
from prefect_dask.task_runners import DaskTaskRunner, PrefectDaskFuture

from nightcrawl.flows.runtime.embedded import EMBEDDED
from nightcrawl.storage.errors import NightcrawlError
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.store import Store
from nightcrawl.tasks.fetch.context import software
from nightcrawl.tasks.lease import FOLDER

_CONNECT_TIMEOUT = 10  # seconds
_NO_WORKERS_FOR = 60
_COUNT_EVERY = 2


@contextmanager
def open_cluster(address: str, store: Store, *, most_slots: int | None) -> Iterator["Cluster"]:
    with ExitStack() as stack:
        runner = _Runner(address=address, client_kwargs={"timeout": _CONNECT_TIMEOUT})
        stack.enter_context(runner)
        try:
            client = runner.client
        except (OSError, ValueError) as error:
            raise NightcrawlError(
                f"Cannot reach a Dask scheduler at {address}: {error}. Start one with "
                "`dask scheduler`, and give its address as tcp://HOST:PORT."
            ) from error
        try:
            client.wait_for_workers(1, timeout=_NO_WORKERS_FOR)
        except TimeoutError:
            raise _no_workers(address) from None
        _check_workers(client, store)
        runner.reports = _reports_task_runs(client)
        context = FlowRunContext.get()
        assert context is not None and context.flow is not None
        # Prefect sends the flow along with each task, and a running one holds locks and threads.
        placeholder = Flow(lambda: None, name=context.flow.name)
        with context.model_copy(update={"flow": placeholder, "task_runner": runner}):
            yield Cluster(runner, most_slots)


class Cluster:
    """Workers may come and go during a run."""

    remote = True

    def __init__(self, runner: DaskTaskRunner, most_slots: int | None) -> None:
        self._runner, self._most_slots = runner, most_slots
        self._threads, self.lost_together = 0, 1
        self._count_at, self._had_workers_at = 0.0, time.monotonic()

    @property
    def slots(self) -> int:
        """Half of the threads fetch, and half extract."""
        if time.monotonic() >= self._count_at:
            self._count_threads()
        return min(max(1, self._threads // 2), self._most_slots or self._threads + 1)

    def _count_threads(self) -> None:
        address, now = str(self._runner.address), time.monotonic()
        try:
            threads = self._runner.client.nthreads().values()
        except (OSError, RuntimeError, AttributeError, CancelledError) as error:
            raise NightcrawlError(
                f"The Dask scheduler at {address} has stopped answering. What was committed is "
                "safe: start it again, then run the same command to go on."
            ) from error
        if threads:
            self._threads, self._had_workers_at = sum(threads), now
            self.lost_together = max(self.lost_together, *threads)
        elif now - self._had_workers_at > _NO_WORKERS_FOR:
            raise _no_workers(address)
        self._count_at = now + _COUNT_EVERY


class _Runner(DaskTaskRunner):
    """Sends a task's name rather than its pickle, and keeps Dask from running it twice."""

    reports = False  # whether workers tell a Prefect server of their task runs

    def submit(
        self, task: Any, parameters: Any, wait_for: Any = None, dependencies: Any = None
    ) -> Any:
        def by_name(*args: Any, **kwargs: Any) -> Any:
            return getattr(import_module(module), name).fn(*args, **kwargs)

        module, name = task.fn.__module__, task.fn.__name__
        if not self.reports:
            return _LocalFuture(self.client.submit(by_name, key=f"{name}-{new_id()}", **parameters))
        by_name.__name__ = name
        by_name.__signature__ = inspect.signature(task.fn)  # type: ignore[attr-defined]
        portable: Task[..., Any] = Task(
            by_name,
            name=task.name,
            task_run_name=task.task_run_name,
            cache_policy=task.cache_policy,
            persist_result=task.persist_result,
        )
        future: PrefectDaskFuture[Any] = super().submit(
            portable, parameters, wait_for, dependencies
        )
        return _LocalFuture(future.wrapped_future)


class _LocalFuture(PrefectWrappedFuture[Any, Future[Any]]):
    """Copies a task's result here at once, so that it is not lost if its worker dies."""

    def __init__(self, remote: "distributed.Future[Any]") -> None:
        super().__init__(getattr(remote, "task_run_id", None) or uuid4(), Future())
        remote.add_done_callback(self._fetch_result)

    def wait(self, timeout: float | None = None) -> None:
        wait([self.wrapped_future], timeout)

    def result(self, timeout: float | None = None, raise_on_failure: bool = True) -> Any:
        if not raise_on_failure and (error := self.wrapped_future.exception(timeout)):
            return error
        result = self.wrapped_future.result(timeout)
        return result.result(raise_on_failure) if isinstance(result, State) else result

    def _fetch_result(self, remote: "distributed.Future[Any]") -> None:
        try:
            self.wrapped_future.set_result(remote.result())
        except Exception as error:  # noqa: BLE001 - raised by the task, or by Dask if it was lost
            self.wrapped_future.set_exception(error)
        remote.release()


def _no_workers(address: str) -> NightcrawlError:
    return NightcrawlError(
        f"The Dask cluster at {address} has had no workers for {_NO_WORKERS_FOR} s. "
        f"Start some with `dask worker {address}`, then run the same command."
    )


def _check_workers(client: Client, store: Store) -> None:
    """Each must have this version of nightcrawl, and see a file that was just put in the store."""
    probe = Scratch(store.files, FOLDER, new_id())
    probe.put("probe", True)
    try:
        answers = client.run(_version_and_problem, store.location, probe.owner)
    except ImportError as error:
        raise NightcrawlError(
            f"A Dask worker cannot import nightcrawl ({error}). On every worker, and on the "
            f"scheduler, run pip install '.[dask,s3]' in a clone of {software()}."
        ) from error
    finally:
        probe.delete("probe")
    for worker, (theirs, problem) in answers.items():
        if theirs != software():
            raise NightcrawlError(
                f"The Dask worker {worker} has {theirs}, and this is {software()}. "
                "Install the same version everywhere."
            )
        if problem:
            raise NightcrawlError(
                f"The Dask worker {worker} cannot see the store {store.location}. {problem} "
                "Use an s3:// store and give every worker the same AWS_* variables, or a folder "
                "that every worker mounts at the same path."
            )


def _reports_task_runs(client: Client) -> bool:
    """Whether there is a Prefect server that takes events, and that every worker can reach."""
    if EMBEDDED.get():
        return False
    return all(client.run(_reaches, get_current_settings().api.url).values())


def _version_and_problem(location: str, owner: str) -> tuple[str, str | None]:
    try:
        found = Scratch(Store(location).files, FOLDER, owner).get("probe")
    except (NightcrawlError, OSError) as error:
        return software(), str(error)
    return software(), None if found else "A file that was just written is not there."


def _reaches(url: str) -> bool:
    try:
        return httpx.get(f"{url}/health", timeout=5).is_success
    except httpx.HTTPError:
        return False
