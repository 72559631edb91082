"""Read a store. None of this takes its lock, so a crawl may be running."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from nightcrawl.api.options import Place, Texts, When, as_list, as_text
from nightcrawl.storage.errors import InputError, store_errors

if TYPE_CHECKING:
    import duckdb

    from nightcrawl.api.corpus import Corpus
    from nightcrawl.explore.corpus_diff import PageDifference
    from nightcrawl.explore.page import Page
    from nightcrawl.explore.why import Explanation
    from nightcrawl.storage.store import Store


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
    site: Texts | None = (),
    tag: Texts | None = (),
    like: Texts | None = (),
    language: Texts | None = (),
    since: When | None = None,
    until: When | None = None,
    limit: int = 10,
    offset: int = 0,
    at: When | None = None,
    on_indexing: Callable[[int], None] = lambda _: None,
) -> Hits:
    """Rank documents by these words, or by their similarity to the pages at the URLs in `like`.

    `since` and `until` go by the date of publication, or else by when the text was first seen.
    The index is first brought up to date. `on_indexing` is called with the number of pages to add.
    With `at`, the documents are those of that time.
    """
    from nightcrawl.api.corpus import Filters

    filters = Filters(site=site, tag=tag, since=since, until=until)
    with open_corpus(store, config) as corpus:
        results = corpus.search(
            words,
            filters,
            like=like,
            language=language,
            limit=limit,
            offset=offset,
            at=at,
            on_indexing=on_indexing,
        )
    hits = (
        Hit(page.url, page.title, round(score, 4), part.text, list(part.highlights), page.page_id)
        for score, page, part in results.hits
    )
    return Hits(hits, results.total, results.relaxed)


def show(
    url: str, *, store: Place | None = None, config: Place | None = None, at: When | None = None
) -> "Page":
    """A page's title, text, Markdown and metadata, now or `at` a time. Redirects are followed."""
    with open_corpus(store, config) as corpus:
        return corpus.show(url, at)


def diff(
    url: str | None = None,
    *,
    store: Place | None = None,
    config: Place | None = None,
    since: When | None = None,
    until: When | None = None,
    site: Texts | None = (),
    tag: Texts | None = (),
) -> list["PageDifference"]:
    """The pages that differ between two times, with their words. `until` is by default the present.

    With a `url` the list has that page or nothing, and `since` is by default its version before.
    """
    from nightcrawl.api.corpus import Filters

    if url is not None and (site or tag):
        raise InputError("site and tag are for every page. Leave out the URL.")
    with open_corpus(store, config) as corpus:
        if url is None:
            return list(corpus.differences(Filters(site=site, tag=tag, since=since, until=until)))
        return [found] if (found := corpus.difference(url, since, until)).differs else []


def why(url: str, *, store: Place | None = None, config: Place | None = None) -> "Explanation":
    """What became of a URL, and what keeps it from being a document. It makes no request."""
    with open_corpus(store, config) as corpus:
        return corpus.why(url)


def export(
    store: Place | None = None,
    *,
    config: Place | None = None,
    cursor: Place | None = None,
    chunks: bool = False,
    chunk_size: int | None = None,
    content_only: bool = False,
    site: Texts | None = (),
    tag: Texts | None = (),
    columns: Texts | None = (),
    at: When | None = None,
) -> Iterator[dict[str, Any]]:
    """Yield the rows of `documents`, or their chunks. `columns` narrows a row, or adds to a chunk.

    With `cursor`, a file that need not exist yet, yield only what has changed since the last time,
    each row with an `op` of upsert or delete. The cursor advances when the loop asks for a row
    after the last. If a loop fails, the next export corrects whatever that loop may have applied.

    With `at`, the rows are those of that time, and a cursor brings its copy to that time.
    """
    from nightcrawl.explore import export
    from nightcrawl.explore.address import select
    from nightcrawl.explore.when import retained
    from nightcrawl.storage.export.shape import Shape

    shape = Shape(tuple(as_list(columns)), chunks, chunk_size, content_only)
    chosen = select(as_list(site), as_list(tag))
    path = Path(cursor).expanduser() if cursor else None
    with store_errors():
        found = existing(store, config)
        with export.rows(found, chosen, shape, path, path, retained(found, at)) as rows:
            for batch in rows.to_arrow_reader(256):
                yield from batch.to_pylist()


def open_corpus(store: Place | None, config: Place | None) -> "Corpus":
    from nightcrawl.api.corpus import Corpus

    with store_errors():
        return Corpus(existing(store, config), as_text(config))


def existing(store: Place | None, config: Place | None) -> "Store":
    from nightcrawl.flows.settings.sources import store_location
    from nightcrawl.storage.store import Store

    return Store(store_location(as_text(store), as_text(config))).require()
