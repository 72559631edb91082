"""Where a run's `fetch` and `extract` tasks run: on this machine, or on a Dask cluster."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Protocol

from prefect.futures import PrefectFuture

from nightcrawl.flows.runtime.workers import Workers
from nightcrawl.flows.settings.model import Settings
from nightcrawl.storage.errors import InputError
from nightcrawl.storage.store import Store


class Engine(Protocol):
    @property
    def slots(self) -> int:
        """How many leases can be fetched at once just now. As many batches can be extracted."""

    @property
    def remote(self) -> bool:
        """Whether its workers may outlive the flow."""

    @property
    def lost_together(self) -> int:
        """How many leases can be lost in one crash."""


@dataclass(frozen=True, slots=True)
class LocalEngine:
    slots: int
    remote = False
    lost_together = 1


@contextmanager
def open_engine(settings: Settings, store: Store, workers: Workers) -> Iterator[Engine]:
    """Within the block, mapped tasks run on the engine. Those left at its end are killed."""
    if not settings.dask:
        try:
            yield LocalEngine(settings.memory.workers)
        finally:
            workers.fetchers.kill_busy()
            workers.parsers.kill_busy()
        return
    if not find_spec("prefect_dask"):
        raise InputError("--dask needs the extra [dask]. In a clone: pip install '.[dask]'")
    from nightcrawl.flows.runtime.cluster import open_cluster

    with open_cluster(settings.dask, store, most_slots=settings.workers) as cluster:
        yield cluster


def completion_event(future: PrefectFuture[Any], wake: threading.Event) -> threading.Event:
    """An event that is set once the task has ended, just before `wake` is."""
    done = threading.Event()

    def on_done(_: object) -> None:
        done.set()
        wake.set()

    future.add_done_callback(on_done)
    return done
