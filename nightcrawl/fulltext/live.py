"""The index of a server, which is updated in the background while searches go on."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple, Self

from tantivy import Searcher

from nightcrawl.fulltext import index
from nightcrawl.storage.errors import NightcrawlError
from nightcrawl.storage.store import Store


class StillIndexing(NightcrawlError):
    """There is no index to search yet."""


class _Built(NamedTuple):
    edition: str
    searcher: Searcher


class LiveIndex:
    """A search waits `patience` seconds for an update, and then takes the index as it last was."""

    def __init__(self, store: Store, patience: float) -> None:
        self._store, self._patience = store, patience
        self._thread, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._stop = threading.Event()
        self._update: Future[None] | None = None
        self._built: _Built | None = None
        self._pages = 0

    def __enter__(self) -> Self:
        self._start_update()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.shutdown()

    def searcher(self) -> Searcher:
        commit = self._store.manifest()
        if not (self._built and self._built.edition == index.edition(commit)):
            update = self._start_update()
            if wait([update], self._patience).done:
                update.result()
        # An index from before a purge still has the erased pages.
        if (built := self._built) and built.edition.startswith(index.generation(commit)):
            return built.searcher
        pages = f" for {self._pages:,} pages" if self._pages > 1 else ""
        raise StillIndexing(f"The search index is being built{pages}. Try again shortly.")

    def _start_update(self) -> Future[None]:
        with self._lock:
            if not self._update or self._update.done():
                self._update = self._thread.submit(self._build)
            return self._update

    def _build(self) -> None:
        edition = index.edition(self._store.require().manifest())  # the index is of this or a later
        searcher = index.current_searcher(self._store, self._note, stop=self._stop)
        self._built = _Built(edition, searcher)

    def _note(self, pages: int) -> None:
        self._pages = pages
