"""Named locks, for work that must not be done twice at once though it is not the writer's."""

from collections.abc import Iterator
from contextlib import contextmanager

from nightcrawl.storage.backends.files import Files


@contextmanager
def lock(files: Files, name: str) -> Iterator[bool]:
    """Whether the caller has `name` for the block. A dead holder's lock frees itself."""
    held = files.try_lock(name)
    try:
        yield held is not None
    finally:
        if held:
            held.release()
