"""What a stage needs of the processes that work for it. The flow provides them."""

from collections.abc import Callable, Generator, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Pool(Protocol):
    def map(
        self, function: Callable[..., T], calls: Sequence[tuple[object, ...]], *, timeout: float
    ) -> Generator[T, None, None]:
        """Yield the result of each call of a module-level function, made in another process.

        What it raises is raised here. A call that kills its process, or that takes over
        `timeout`, raises ChildProcessError.
        """
