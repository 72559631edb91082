"""Where a store's search index is kept. It is derived, so no manifest lists it."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from nightcrawl.storage.store import Store

NAME = "search-index"


@contextmanager
def index_folder(store: Store) -> Iterator[Path]:
    """The index's folder, which nobody else changes for the length of the block.

    It lies in the store, or in the user's cache for a store that is remote or read-only.
    """
    folder = _cached(store)
    if (root := store.files.folder) and _is_writable(root / NAME):
        folder = root / NAME
    with _locked(folder):
        folder.mkdir(exist_ok=True)
        yield folder


def discard_index(store: Store) -> None:
    """Erase the index, after any update in progress. The next search builds it again.

    To be rid of a page's words, call this once the commit that removes the page is published.
    """
    root = store.files.folder
    for folder in [*([root / NAME] if root else []), _cached(store)]:
        if folder.exists():
            with _locked(folder):
                if folder.exists():
                    shutil.rmtree(folder)


def _cached(store: Store) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    name = hashlib.sha256(os.fsencode(store.location)).hexdigest()[:32]
    return cache / "nightcrawl" / NAME / name


def _is_writable(folder: Path) -> bool:
    paths = (folder.parent, folder, folder.with_suffix(".lock"))
    return all(os.access(path, os.W_OK) for path in paths if path.exists())


def _locked(folder: Path) -> FileLock:
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileLock(folder.with_suffix(".lock"))
