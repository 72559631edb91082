"""What a stage needs of the processes that work for it. The flow provides them."""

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

        What it raises is raised here. A call that kills its process, or that takes over
        `timeout`, raises ChildProcessError. `memory` is the bytes that each process may take, and
        that one at a time may. A call that needs more than that raises it too.
        """
