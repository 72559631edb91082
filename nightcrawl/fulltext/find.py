"""Search by words, by example, or by both."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from duckdb import DuckDBPyConnection
from tantivy import FieldType, Occur, Query, Searcher

from nightcrawl.fulltext.index import DOCUMENTS, SCHEMA, page_query, pages_query, stored
from nightcrawl.fulltext.query import Words, weighted
from nightcrawl.fulltext.similarity import TfIdf, cosine
from nightcrawl.fulltext.snippets import Snippet, snippet
from nightcrawl.storage.errors import InputError
from nightcrawl.storage.export.selection import Selection
from nightcrawl.storage.sql import load
from nightcrawl.storage.store import Store
from nightcrawl.tasks.frontier.seeds.files import parse_seed
from nightcrawl.tasks.web.urls.normalize import identity

_FEEDBACK = 10  # what the examples' terms weigh together, against 1 for a typed word
_CANDIDATES = 50  # beyond those asked for, since BM25 only approximates the order by cosine
_EPOCH, _SECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(seconds=1)


@dataclass(frozen=True, slots=True)
class Page:
    page_id: str
    url: str
    title: str
    text: str
    duplicate_of: str | None = None
    language: str | None = None
    date: datetime | None = None  # when it was published, or else when its text was first seen


@dataclass(frozen=True, slots=True)
class Example:
    page: Page
    copies: tuple[Page, ...]  # the near-duplicates in its cluster


@dataclass(frozen=True, slots=True)
class Results:
    hits: list[tuple[float, Page, Snippet]]
    total: int
    relaxed: bool  # no page has every word, so these have only some
    languages: list[str]  # of all documents, the commonest first
    is_behind: bool = False  # the index lacks the latest commits


def example(store: Store, url: str, copies: int = 0, at: datetime | None = None) -> Example:
    """Any page with text can be an example, even one that is gone or a duplicate."""
    asked = {"key": identity(parse_seed(url)), "copies": copies}
    with store.connect(public=False, at=at) as con:
        pages = [Page(*row) for row in con.execute(load(__file__, "example"), asked).fetchall()]
    if not pages:
        has = "then had" if at else "has"
        raise InputError(f"The store {has} no page at {url}. `nightcrawl why URL` tells why.")
    return Example(pages[0], tuple(pages[1:]))


def pages_in(con: DuckDBPyConnection, selection: Selection) -> Query:
    selection.require_known_tags(con)
    selection.show_documents(con)
    ids = con.sql("SELECT page_id FROM selected").to_arrow_table()["page_id"]
    return pages_query(ids.to_pylist())


def narrowed(
    pages: Query, languages: Sequence[str], start: datetime | None, end: datetime | None
) -> Query:
    """Those of the pages that are in one of the languages, if any are given, and of such a date."""
    musts = [pages]
    if languages:
        musts.append(Query.term_set_query(SCHEMA, "language", [one.lower() for one in languages]))
    if start or end:
        low, high = (time and (time - _EPOCH) // _SECOND for time in (start, end))
        musts.append(Query.range_query(SCHEMA, "date", FieldType.Integer, low, high))
    return Query.const_score_query(Query.boolean_query([(Occur.Must, one) for one in musts]), 0)


def search(
    searcher: Searcher,
    text: str,
    limit: int,
    like: Sequence[Page] = (),
    within: Query = DOCUMENTS,
    offset: int = 0,
) -> Results:
    """Rank by BM25. Examples reorder the pages that have the words (Rocchio feedback)."""
    words, tf_idf = Words.parse(text), TfIdf(searcher)
    vectors = [tf_idf.vector(page.text) for page in like]
    key_terms = tf_idf.key_terms(vectors, indexed=_indexed(searcher, like))
    feedback = Query.boost_query(weighted(key_terms), _FEEDBACK * max(len(words.needed), 1))
    attempts = [words.all(), words.any()] if words.needed else [Query.empty_query()]
    if not text.strip():
        attempts, feedback = [feedback], Query.empty_query()
    for attempt, query in enumerate(attempts):
        musts = [(Occur.Must, one) for one in (query, within)]
        query = Query.boolean_query([*musts, (Occur.Should, feedback)])
        total, found = _top(searcher, _without(query, like), limit, offset)
        if total:
            shown = (words.terms if attempt else words.highlights) or key_terms.keys()
            hits = [(score, page, snippet(page.text, shown)) for score, page in found]
            return Results(hits, total, attempt > 0, _languages(searcher))
    return Results([], 0, False, _languages(searcher))


def similar(searcher: Searcher, to: Example, limit: int) -> list[tuple[float, Page]]:
    """The nearest pages, by the cosine of their tf-idf vectors."""
    tf_idf = TfIdf(searcher)
    vector = tf_idf.vector(to.page.text)
    query = weighted(tf_idf.key_terms([vector], indexed=_indexed(searcher, [to.page])))
    query = Query.boolean_query([(Occur.Must, query), (Occur.Must, DOCUMENTS)])
    _, found = _top(searcher, _without(query, [to.page]), limit + _CANDIDATES)
    pages = {page.page_id: page for page in (*to.copies, *(page for _, page in found))}
    scored = [(cosine(vector, tf_idf.vector(page.text)), page) for page in pages.values()]
    return sorted(scored, key=_best_first)[:limit]


def _languages(searcher: Searcher) -> list[str]:
    found = searcher.aggregate(DOCUMENTS, {"all": {"terms": {"field": "language", "size": 500}}})
    return [bucket["key"] for bucket in found["all"]["buckets"] if bucket["key"]]


def _indexed(searcher: Searcher, pages: Sequence[Page]) -> int:
    return sum(_count(searcher, page_query(page.page_id)) for page in pages)


def _without(query: Query, pages: Sequence[Page]) -> Query:
    left_out = [(Occur.MustNot, page_query(page.page_id)) for page in pages]
    return Query.boolean_query([(Occur.Must, query), *left_out])


def _count(searcher: Searcher, query: Query) -> int:
    return int(searcher.search(query, 1).count)  # type: ignore[attr-defined]


def _top(
    searcher: Searcher, query: Query, limit: int, offset: int = 0
) -> tuple[int, list[tuple[float, Page]]]:
    """How many pages match, and some of them."""
    found, most = [], max(1, searcher.num_docs)
    result = searcher.search(query, min(limit, most), offset=min(offset, most))
    for score, address in result.hits:
        document = searcher.doc(address)
        url, title, text = (stored(document, name) for name in ("url", "shown_title", "shown_text"))
        page_id, language, seconds = map(document.get_first, ("page_id", "language", "date"))
        date = _EPOCH + _SECOND * (seconds or 0)
        found.append((score, Page(str(page_id), url, title, text, None, language or None, date)))
    return result.count, sorted(found, key=_best_first)  # type: ignore[attr-defined]


def _best_first(hit: tuple[float, Page]) -> tuple[float, str]:
    return -hit[0], hit[1].url
