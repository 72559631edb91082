"""Named locks, for work outside the writer that two processes must not do at once."""

from collections.abc import Iterator
from contextlib import contextmanager

from nightcrawl.storage.backends.files import Files


@contextmanager
def lock(files: Files, name: str) -> Iterator[bool]:
    """Try to hold the lock `name` for the block, and yield whether that succeeded."""
    held = files.try_lock(name)
    try:
        yield held is not None
    finally:
        if held:
            held.release()
