"""Update the index to the store's latest commit, by indexing only the pages that changed.

Beside the index lies a list of the pages it holds. The index names that list in a marker document,
committed with the pages themselves, so an update that is cut short leaves the two in step.

The index of an earlier time starts as a copy of the present one, and is updated in the same way.
"""

import hashlib
import shutil
from collections.abc import Callable, Container, Iterable
from datetime import datetime
from pathlib import Path
from threading import Event

import duckdb
import pyarrow.parquet as pq
import tantivy
from tantivy import Document, Index, Query, Searcher

from nightcrawl.fulltext.words import ANALYZER, spaced
from nightcrawl.storage.errors import StoreError
from nightcrawl.storage.manifest import Manifest
from nightcrawl.storage.search import PAST, index_folder
from nightcrawl.storage.sql import load
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import ERASED
from nightcrawl.storage.tables.text import CHANGES, TEXTS
from nightcrawl.storage.views import revisions

_FORMAT = 3  # raise it when the schema or the terms change
_MARKER = "marker"
_HEAP = 96_000_000
_BATCH_ROWS = 256
_SMALL = 5000  # pages; the index of an earlier time with no more is built from nothing
_OF_PAST = (*revisions.SOURCES, CHANGES.name)
LONGEST_TEXT = 2_000_000  # characters; the rest of a longer text is not searched

Announce = Callable[[int], None]


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("page_id", stored=True, tokenizer_name="raw", index_option="basic")
    builder.add_integer_field("number", indexed=True, fast=True)
    builder.add_boolean_field("is_document", indexed=True)  # A selection may need a copy.
    builder.add_text_field("language", stored=True, fast=True, tokenizer_name="raw")
    builder.add_integer_field("date", stored=True, fast=True)  # in seconds since 1970
    for name in ("title", "text"):
        builder.add_text_field(name, tokenizer_name="words")
    for name in ("url", "shown_title", "shown_text", "listing"):  # the last names the page list
        builder.add_bytes_field(name, stored=True)
    return builder.build()


SCHEMA = _schema()
DOCUMENTS = Query.const_score_query(Query.term_query(SCHEMA, "is_document", True), 0)


def current_searcher(
    store: Store,
    announce: Announce = lambda _: None,
    at: datetime | None = None,
    stop: Event | None = None,
) -> Searcher:
    """A view of the updated index, or of that for the time `at`, which no later update disturbs.

    `announce` is told how many pages are about to be indexed. `stop` raises InterruptedError.
    """
    with index_folder(store) as folder:
        # Read under the lock, or a search could put back what a purge has just erased.
        commit = store.manifest()
        try:
            return _searcher(store, commit, folder, announce, at, stop)
        except BaseException as error:
            if not _is_tantivys(error):
                raise
        shutil.rmtree(folder)  # damaged, of another format, or from before a purge
        folder.mkdir()
        try:
            return _searcher(store, commit, folder, announce, at, stop)
        except ValueError as error:
            raise StoreError(
                f"Cannot write the search index in {folder}: {error}. "
                "Check its free space and permissions, then search again."
            ) from error


def page_query(page_id: str) -> Query:
    return Query.term_query(SCHEMA, "page_id", page_id, index_option="basic")


def pages_query(page_ids: Iterable[str]) -> Query:
    """A large set of numbers is matched four times as fast as one of strings."""
    return Query.term_set_query(SCHEMA, "number", list(map(_number, page_ids)))


def stored(document: Document, field: str) -> str:
    return bytes(document.get_first(field) or b"").decode()


def _number(page_id: str) -> int:
    return int(page_id[:15], 16)


def _is_tantivys(error: BaseException) -> bool:
    """Tantivy raises ValueError, or for some damage a PanicException, which cannot be imported."""
    return isinstance(error, ValueError) or type(error).__name__ == "PanicException"


def _searcher(
    store: Store,
    commit: Manifest,
    folder: Path,
    announce: Announce,
    at: datetime | None,
    stop: Event | None,
) -> Searcher:
    present = f"{edition(commit)}.parquet"
    index = _open(folder)
    if (held := _held_page_list(index, commit)) != present:
        with store.connect(commit, public=False) as con:
            _compare(con, store, commit, folder / held if held else None)
            _update(con, index, folder / present, announce, stop)
    if at is None:
        return index.searcher()

    past = folder / PAST
    wanted = f"{generation(commit)}{_digest(commit, _OF_PAST)}-{at:%Y%m%d%H%M%S%f}.parquet"
    if (past / wanted).exists() and _held_page_list(index := _open(past), commit) == wanted:
        return index.searcher()
    with store.connect(commit, public=False, at=at) as con:
        _compare(con, store, commit, folder / present)
        if past.exists():
            shutil.rmtree(past)
        past.mkdir()
        # In a copy, the later pages still count towards how rare a word is.
        if len(con.table("wanted")) > max(_SMALL, 2 * len(con.table("missing"))):
            _copy(folder, past)
        else:
            con.execute("DELETE FROM held")
        _update(con, index := _open(past), past / wanted, announce, stop)
    return index.searcher()


def _open(folder: Path) -> Index:
    index = Index(SCHEMA, str(folder))
    index.register_tokenizer("words", ANALYZER)
    index.config_reader("manual")
    return index


def _copy(folder: Path, target: Path) -> None:
    """Tantivy never changes a file once it is written, so two indexes can share one."""
    for path in folder.iterdir():
        if path.is_file() and path.suffix not in (".lock", ".parquet"):
            try:
                (target / path.name).hardlink_to(path)
            except OSError:  # the file system has no hard links
                shutil.copyfile(path, target / path.name)


def _compare(
    con: duckdb.DuckDBPyConnection, store: Store, commit: Manifest, page_list: Path | None
) -> None:
    """Create `wanted` and `held`, and the views `stale` and `missing` of their differences."""
    revisions.show(con, store.files, commit, TEXTS.name)
    con.execute(load(__file__, "wanted"))
    if page_list:
        _read_page_list(con, page_list)


def edition(commit: Manifest) -> str:
    """Two commits with the same edition have the same index."""
    return f"{generation(commit)}{_digest(commit, revisions.SOURCES)}"


def generation(commit: Manifest) -> str:
    """Tantivy keeps a deleted page's bytes, so an index from before a purge is built anew."""
    return f"{_FORMAT}-{_digest(commit, [ERASED.name])}-"


def _digest(commit: Manifest, tables: Container[str]) -> str:
    paths = sorted(part.path for part in commit.parts if part.table in tables)
    return hashlib.sha256(" ".join(paths).encode()).hexdigest()[:32]


def _held_page_list(index: Index, commit: Manifest) -> str | None:
    searcher = index.searcher()
    for _, address in searcher.search(page_query(_MARKER), 1).hits:
        name = stored(searcher.doc(address), "listing")
        if not name.startswith(generation(commit)):
            raise ValueError("it has another format, or is from before a purge")
        return name
    return None


def _read_page_list(con: duckdb.DuckDBPyConnection, path: Path) -> None:
    try:
        with path.open("rb") as file:
            con.from_arrow(pq.ParquetFile(file).read()).insert_into("held")
    except OSError as error:
        raise ValueError("its list of pages is unreadable") from error


def _update(
    con: duckdb.DuckDBPyConnection, index: Index, path: Path, announce: Announce, stop: Event | None
) -> None:
    """After `_compare`. The new list of pages goes to `path`."""
    announce(len(con.table("missing")))
    writer = index.writer(_HEAP, 1)
    try:
        stale = con.execute("FROM stale")
        while rows := stale.fetchmany(_BATCH_ROWS):
            for (page_id,) in rows:
                writer.delete_documents_by_term("page_id", page_id)
        missing = con.execute(load(__file__, "missing"), {"longest": LONGEST_TEXT})
        while rows := missing.fetchmany(_BATCH_ROWS):
            for row in rows:
                writer.add_document(_document(*row))
            if stop and stop.is_set():
                raise InterruptedError
        with path.open("wb") as file:
            pq.write_table(con.table("wanted").to_arrow_table(), file)
        writer.delete_documents_by_term("page_id", _MARKER)
        marker = {"page_id": _MARKER, "listing": path.name.encode()}
        writer.add_document(Document.from_dict(marker, SCHEMA))
        writer.commit()
    finally:
        writer.wait_merging_threads()  # also frees tantivy's own lock
    for page_list in path.parent.glob("*.parquet"):
        if page_list != path:
            page_list.unlink()
    index.reload()


def _document(
    page_id: str, url: str, title: str, text: str, is_document: bool, language: str, date: int
) -> Document:
    document = Document(page_id=page_id, title=spaced(title), text=spaced(text), language=language)
    document.add_boolean("is_document", is_document)
    document.add_integer("number", _number(page_id))
    document.add_integer("date", date)
    for field, value in (("url", url), ("shown_title", title), ("shown_text", text)):
        document.add_bytes(field, value.encode())
    return document
