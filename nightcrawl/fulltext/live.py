"""The index of a server, which is updated in the background while searches go on."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple, Self

from tantivy import Searcher

from nightcrawl.fulltext import index
from nightcrawl.storage.errors import NightcrawlError
from nightcrawl.storage.manifest import Manifest
from nightcrawl.storage.store import Store

_PATIENCE = 15.0  # seconds that a search waits for an update
_LARGE = 10_000  # pages; an index of more is searched as it is


class StillIndexing(NightcrawlError):
    """There is no index to search yet."""


class _Built(NamedTuple):
    edition: str
    searcher: Searcher


class LiveIndex:
    """With `prepare`, it is brought up to date at once, and otherwise by the first search."""

    def __init__(self, store: Store, *, prepare: bool = True) -> None:
        self._store = store
        self._thread, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._stop = threading.Event()
        self._update: Future[None] | None = None
        self._built: _Built | None = None
        self._pages = 0
        if prepare:
            self._start_update()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.shutdown()

    def searcher(self) -> tuple[Searcher, bool]:
        """And whether it is behind the store, as a large index is while it is being updated."""
        commit = self._store.manifest()
        edition, built = index.edition(commit), self._usable(commit)
        is_large = built and built.searcher.num_docs > _LARGE
        for _ in range(2):  # an update that is under way may be to an earlier commit
            if built and built.edition == edition:
                break
            if not wait([update := self._start_update()], 0 if is_large else _PATIENCE).done:
                break
            self._update = None
            update.result()
            built = self._usable(commit)
        if built := self._usable(commit):
            return built.searcher, built.edition != edition
        pages = f" for {self._pages:,} pages" if self._pages > 1 else ""
        raise StillIndexing(f"The search index is being built{pages}. Try again shortly.")

    def _usable(self, commit: Manifest) -> _Built | None:
        """An index from before a purge still has the erased pages."""
        built = self._built
        return built if built and built.edition.startswith(index.generation(commit)) else None

    def _start_update(self) -> Future[None]:
        """One that has failed in the background is returned, so that a search reports it."""
        with self._lock:
            update = self._update
            if not update or (update.done() and not update.exception()):
                self._update = update = self._thread.submit(self._build)
            return update

    def _build(self) -> None:
        edition = index.edition(self._store.manifest())  # the index is of this or a later
        searcher = index.current_searcher(self._store, self._note, stop=self._stop)
        self._built = _Built(edition, searcher)

    def _note(self, pages: int) -> None:
        self._pages = pages
