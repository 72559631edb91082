"""Named locks, for work that must not be done twice at once though it is not the writer's."""

import hashlib
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from nightcrawl.storage.backends.files import Files

FOLDER = "turns"
_TERM = 60.0  # seconds that a lease outlives its holder


@contextmanager
def turn(files: Files, name: str) -> Iterator[bool]:
    """Whether the caller has `name` for the block. A dead holder's turn frees itself."""
    path = f"{FOLDER}/{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    if files.folder is None:
        with leased(files, path) as held:
            yield held
        return
    (files.folder / FOLDER).mkdir(parents=True, exist_ok=True)
    lock = FileLock(files.folder / f"{path}.lock", thread_local=False)
    with suppress(Timeout):
        lock.acquire(blocking=False)
    try:
        yield lock.is_locked
    finally:
        lock.release()


@contextmanager
def leased(files: Files, folder: str) -> Iterator[bool]:
    """An object store has no locks. Whoever creates the next numbered file holds the lease."""
    earlier = _numbered(files, folder)
    try:
        free = not earlier or float(files.read(earlier[-1])) < time.time()
    except FileNotFoundError:  # its successor has just removed it
        free = False
    own = f"{folder}/{int(earlier[-1][-12:]) + 1 if earlier else 0:012d}"
    # A slow contender can create a number that has been used and removed, so look again.
    if not (free and files.put_if_absent(own, _expiry()) and _numbered(files, folder)[-1] == own):
        yield False
        return
    done = threading.Event()

    def renew() -> None:
        while not done.wait(_TERM / 4):
            files.put(own, _expiry())

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        for path in earlier:
            files.delete(path)
        yield True
    finally:
        done.set()
        renewer.join()
        files.put(own, b"0")


def _expiry() -> bytes:
    return str(time.time() + _TERM).encode()


def _numbered(files: Files, folder: str) -> list[str]:
    return sorted(path for path in files.list(folder) if path[-12:].isdigit())
