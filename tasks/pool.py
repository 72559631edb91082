"""The interface of a pool of worker processes. The flow provides the pool."""

from collections.abc import Callable, Generator, Sequence
from contextvars import ContextVar
from typing import Protocol, TypeVar

T = TypeVar("T")

ON_STEP_ASIDE = ContextVar[Callable[[], None]]("on_step_aside", default=lambda: None)


def step_aside() -> None:
    """For a call that will now mostly wait: its worker may take other calls beside it."""
    ON_STEP_ASIDE.get()()


class Pool(Protocol):
    def map(
        self,
        function: Callable[..., T],
        calls: Sequence[tuple[object, ...]],
        *,
        timeout: float,
        memory: tuple[int, ...] = ...,
    ) -> Generator[T, None, None]:
        """Yield the result of each call of a module-level function, made in another process.

        An exception in the function is raised here. A call that kills its process, takes over
        `timeout` or exceeds `memory` raises ChildProcessError. `memory` is the limit in bytes for
        each process, and a higher limit that one process at a time may use. A third number lets
        that one go further, until all the run's processes together have that many bytes.
        """
