"""Where a store's search index is kept. It is derived, so no manifest lists it."""

import hashlib
import json
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from nightcrawl.storage.store import Store

NAME = "search-index"
PAST = "past"  # within it, the index of the earlier time that was last searched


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


def discard_index(store: Store, *, only_past: bool = False) -> None:
    """Erase the index, after any update in progress. The next search builds it again.

    To erase a page's words, call this after the commit that removes the page.
    """
    for folder in _existing_folders(store):
        with _locked(folder):
            if (target := folder / PAST if only_past else folder).exists():
                shutil.rmtree(target)


def is_index_damaged(store: Store) -> bool:
    """Tantivy ends each file of a segment with its CRC, and does not check it when searching."""
    folders = (one for folder in _existing_folders(store) for one in (folder, folder / PAST))
    return not all(map(_is_intact, filter(Path.exists, folders)))


def _existing_folders(store: Store) -> Iterator[Path]:
    root = store.files.folder
    return filter(Path.exists, [root / NAME, _cached(store)] if root else [_cached(store)])


def _is_intact(folder: Path) -> bool:
    try:
        for segment in json.loads((folder / "meta.json").read_bytes())["segments"]:
            name = segment["segment_id"].replace("-", "")
            parts = {folder / f"{name}.{kind}" for kind in ("idx", "pos", "term", "store")}
            for path in parts.union(folder.glob(f"{name}.*")):
                data = memoryview(path.read_bytes())
                end = -8 - int.from_bytes(data[-8:-4], "little")
                if json.loads(bytes(data[end:-8]))["crc"] != zlib.crc32(data[:end]):
                    return False
    except (OSError, ValueError, KeyError, TypeError):
        return False
    return True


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
