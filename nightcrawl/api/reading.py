"""Read a store. None of this takes its lock, so a crawl may be running."""

import os
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from nightcrawl.api.options import Place, Texts, as_list, as_text
from nightcrawl.storage.errors import InputError, store_errors

if TYPE_CHECKING:
    import duckdb

    from nightcrawl.storage.store import Store

When = str | date  # a day, a time, or a `run_id`; without a zone, in UTC


class Hit(NamedTuple):
    url: str
    title: str
    score: float
    snippet: str
    highlights: list[tuple[int, int]]  # where the matches start and end in the snippet
    page_id: str


class Hits(list[Hit]):
    """Best first. `total` pages match. If `relaxed`, none has every word, and these have some."""

    def __init__(self, hits: Iterable[Hit] = (), total: int = 0, relaxed: bool = False) -> None:
        super().__init__(hits)
        self.total, self.relaxed = total, relaxed


def connect(store: Place = "crawl", *, at: When | None = None) -> "duckdb.DuckDBPyConnection":
    """A DuckDB connection whose views show the store as of its latest commit.

    It takes no lock, so a crawl may be running. Connect again to see later commits.
    With `at`, they show it as it stood at the end of a day or a run, or at a time.
    """
    from nightcrawl.explore.when import retained
    from nightcrawl.storage import catalog
    from nightcrawl.storage.store import Store

    found = Store(os.fspath(store))
    return catalog.connect(found, at=retained(found, at))


def search(
    words: str = "",
    *,
    store: Place | None = None,
    config: Place | None = None,
    site: Texts = (),
    tag: Texts = (),
    like: Texts = (),
    limit: int = 10,
    at: When | None = None,
    on_indexing: Callable[[int], None] = lambda _: None,
) -> Hits:
    """Rank documents by these words, or by their similarity to the pages at the URLs in `like`.

    The index is first brought up to date. `on_indexing` is called with the number of pages to add.
    With `at`, the documents are those of that time.
    """
    from nightcrawl.explore.export import select
    from nightcrawl.explore.when import retained
    from nightcrawl.fulltext import find
    from nightcrawl.fulltext.index import current_searcher

    if limit < 1:
        raise InputError(f"limit is {limit}; give a whole number from 1 up.")
    with store_errors():
        found = existing(store, config)
        time = retained(found, at)
        examples = [find.example(found, url, at=time).page for url in as_list(like)]
        within = find.pages_in(found, select(as_list(site), as_list(tag)), time)
        searcher = current_searcher(found, on_indexing, time)
        results = find.search(searcher, words, limit, examples, within)
    hits = (
        Hit(page.url, page.title, round(score, 4), part.text, list(part.highlights), page.page_id)
        for score, page, part in results.hits
    )
    return Hits(hits, results.total, results.relaxed)


def export(
    store: Place | None = None,
    *,
    config: Place | None = None,
    cursor: Place | None = None,
    chunks: bool = False,
    chunk_size: int | None = None,
    content_only: bool = False,
    site: Texts = (),
    tag: Texts = (),
    columns: Texts = (),
    at: When | None = None,
) -> Iterator[dict[str, Any]]:
    """Yield the rows of `documents`, or their chunks. `columns` narrows a row, or adds to a chunk.

    With `cursor`, a file that need not exist yet, yield only what has changed since the last time,
    each row with an `op` of upsert or delete. The cursor advances when the loop asks for a row
    after the last. If a loop fails, the next export corrects whatever that loop may have applied.

    With `at`, the rows are those of that time, and a cursor brings its copy to that time.
    """
    from nightcrawl.explore import export
    from nightcrawl.explore.when import retained
    from nightcrawl.storage.export.shape import Shape

    shape = Shape(tuple(as_list(columns)), chunks, chunk_size, content_only)
    chosen = export.select(as_list(site), as_list(tag))
    path = Path(cursor).expanduser() if cursor else None
    with store_errors():
        found = existing(store, config)
        with export.rows(found, chosen, shape, path, path, retained(found, at)) as rows:
            for batch in rows.to_arrow_reader(256):
                yield from batch.to_pylist()


def existing(store: Place | None, config: Place | None) -> "Store":
    from nightcrawl.flows.settings.sources import store_location
    from nightcrawl.storage.store import Store

    return Store(store_location(as_text(store), as_text(config))).require()
