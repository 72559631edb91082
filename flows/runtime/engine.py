"""Where a run's `fetch` and `extract` tasks run: on this machine, or on a Dask cluster."""

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Protocol, TypeVar

from prefect import Task
from prefect.futures import PrefectFuture

from nightcrawl.flows.settings.model import Settings
from nightcrawl.storage.errors import InputError
from nightcrawl.storage.store import Store

R = TypeVar("R")


class Engine(Protocol):
    @property
    def slots(self) -> int:
        """How many leases it can work at once just now, and as many batches of captures."""

    @property
    def remote(self) -> bool:
        """Whether its workers may outlive the flow."""

    @property
    def lost_together(self) -> int:
        """How many leases one crash can take."""

    def map(self, task: Task[..., R], *args: Any) -> Sequence[PrefectFuture[R]]:
        """As `task.map`."""


@dataclass(frozen=True, slots=True)
class LocalEngine:
    slots: int
    remote = False
    lost_together = 1

    def map(self, task: Task[..., R], *args: Any) -> Sequence[PrefectFuture[R]]:
        return task.map(*args)


def landing(future: PrefectFuture[R], wake: threading.Event) -> threading.Event:
    """An event that is set once the task has ended, just before `wake` is."""
    done = threading.Event()

    def landed(_: object) -> None:
        done.set()
        wake.set()

    future.add_done_callback(landed)
    return done


def open_engine(settings: Settings, store: Store) -> AbstractContextManager[Engine]:
    if not settings.dask:
        return nullcontext(LocalEngine(settings.worker_count))
    if not find_spec("prefect_dask"):
        raise InputError("--dask needs prefect-dask. Install nightcrawl with its extra [dask].")
    from nightcrawl.flows.runtime.cluster import open_cluster

    return open_cluster(settings.dask, store, most_slots=settings.workers)
