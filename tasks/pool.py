"""The interface of a pool of worker processes. The flow provides the pool."""

from collections.abc import Callable, Generator, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Pool(Protocol):
    def map(
        self,
        function: Callable[..., T],
        calls: Sequence[tuple[object, ...]],
        *,
        timeout: float,
        memory: tuple[int, int] = ...,
    ) -> Generator[T, None, None]:
        """Yield the result of each call of a module-level function, made in another process.

        An exception in the function is raised here. A call that kills its process, takes over
        `timeout` or exceeds `memory` raises ChildProcessError. `memory` is the limit in bytes for
        each process, and a higher limit that one process at a time may use.
        """
