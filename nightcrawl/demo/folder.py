"""The demo starts from an empty store each time, and empties none but its own."""

import shutil
from pathlib import Path

from nightcrawl.explore.queries import first, open_for_reading
from nightcrawl.storage import delivery, manifest, search
from nightcrawl.storage.errors import InputError, StoreError
from nightcrawl.storage.own_files import OwnFiles
from nightcrawl.storage.store import Store

_MARKER = ".nightcrawl-demo"
# Only what a store holds is removed, so a report or an export saved beside it stays.
# Manifests go first: without them, what an interruption leaves is no store.
_FOLDERS = (manifest.FOLDER, "tables", "warc", "leases", "queue", delivery.FOLDER, search.NAME)
_FOREIGN = "SELECT host FROM stored.hosts WHERE NOT list_contains($hosts, host) LIMIT 1"
_ELSEWHERE = "Give the demo a new folder with --store."


def claim(place: str) -> Store:
    if "://" in place:
        raise InputError(f"The demo needs a local folder, and {place} is not one. {_ELSEWHERE}")
    folder = Path(place).expanduser().resolve()
    marker = folder / _MARKER
    if not marker.exists() and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not the demo's, so it is left alone. {_ELSEWHERE}")
    store = Store(folder)
    store.files.put(_MARKER, b"`nightcrawl demo` empties this store each time it runs.\n")
    if (lock := store.files.try_lock()) is None:
        raise StoreError(f"Another nightcrawl is writing to {folder}. {_ELSEWHERE}")
    try:
        if foreign := _foreign(store):
            raise InputError(f"{folder} now holds {foreign} as well. {_ELSEWHERE}")
        for name in _FOLDERS:
            if (folder / name).is_dir():
                shutil.rmtree(folder / name)
        for path in [*folder.glob("crawl.duckdb*"), *folder.glob(manifest.COPY)]:
            path.unlink()
    finally:
        lock.release()
    return store


def _foreign(store: Store) -> str | None:
    from nightcrawl.demo.web import HOSTS

    if not manifest.numbers(store.files):
        return None
    with open_for_reading(store, ()) as con:
        if host := first(con, _FOREIGN, hosts=list(HOSTS)).get("host"):
            return f"a crawl of {host}"
        return min(OwnFiles(store, con).foreign(), default=None)
