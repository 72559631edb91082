"""The one way to read a store. Python's functions, the commands, `browse` and `mcp` all use it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from duckdb import DuckDBPyConnection

from nightcrawl.api.options import Texts, When, as_list
from nightcrawl.explore import corpus_diff, coverage, history, page, prices, when
from nightcrawl.explore.address import locate, select
from nightcrawl.explore.changes import Change, Kind, Wanted, latest
from nightcrawl.explore.queries import Listed, Row, open_for_reading, rows
from nightcrawl.storage.errors import InputError, store_errors
from nightcrawl.storage.export.selection import Selection
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.store import Store
from nightcrawl.tasks.web.urls.normalize import host_of

if TYPE_CHECKING:
    from nightcrawl.explore.why import Explanation
    from nightcrawl.fulltext.find import Results
    from nightcrawl.fulltext.live import LiveIndex
    from nightcrawl.tasks.web.http.replay import Replayed

_VIEWS = ("runs", "seeds", "watches", "products", "price_history")
_RUNS = """
FROM runs WHERE kind NOT IN ('monitor', 'maintenance') AND ($id ISNULL OR run_id = $id)
ORDER BY started_at DESC LIMIT $limit"""
_HOST = """
FROM (SELECT host FROM stored.hosts UNION ALL SELECT host FROM stored.pages)
WHERE host = $host LIMIT 1"""


@dataclass(frozen=True, slots=True, kw_only=True)
class Filters:
    site: Texts | None = ()  # hosts with their subdomains, or URL prefixes
    tag: Texts | None = ()
    since: When | None = None
    until: When | None = None

    @property
    def selection(self) -> Selection:
        return select(as_list(self.site), as_list(self.tag))


class Corpus:
    """A store as of one commit. Open one for each question, with `with`; it takes no lock.

    A server gives its `index`. Otherwise a search first brings the index up to date.
    """

    def __init__(
        self, store: Store, config: str | None = None, index: "LiveIndex | None" = None
    ) -> None:
        self.store, self._config, self._index = store, config, index
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._stack.enter_context(store_errors())
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    @cached_property
    def _reader(self) -> Reader:
        commit = self.store.manifest()
        con = self._stack.enter_context(open_for_reading(self.store, _VIEWS, commit=commit))
        return Reader(con, self.store.files, commit)

    @property
    def _con(self) -> DuckDBPyConnection:
        return self._reader.con

    def search(
        self,
        words: str,
        filters: Filters,
        *,
        limit: int,
        offset: int = 0,
        like: Texts | None = (),
        language: Texts | None = (),
        at: When | None = None,
        on_indexing: Callable[[int], None] = lambda _: None,
    ) -> "Results":
        from nightcrawl.fulltext import find
        from nightcrawl.fulltext.index import DOCUMENTS, current_searcher

        if limit < 1 or offset < 0:
            name, value, least = ("limit", limit, 1) if limit < 1 else ("offset", offset, 0)
            raise InputError(f"{name} is {value}; give a whole number from {least} up.")
        time, within = when.retained(self.store, at), DOCUMENTS
        examples = [find.example(self.store, url, at=time).page for url in as_list(like)]
        if (selection := filters.selection) != Selection():
            with open_for_reading(self.store, ["pages"], time) as con:
                within = find.pages_in(con, selection)
        start, end = self._period(filters)
        within = find.narrowed(within, as_list(language), start, end)
        if self._index and not time:
            searcher, is_behind = self._index.searcher()
        else:
            searcher, is_behind = current_searcher(self.store, on_indexing, time), False
        results = find.search(searcher, words, limit, examples, within, offset)
        return replace(results, is_behind=is_behind)

    def is_address(self, text: str) -> bool:
        """Whether typed text means a page, and not words such as node.js."""
        if text.lower().startswith(("http://", "https://")):
            return True
        try:
            host = len(text.split()) == 1 and host_of(locate(self._con, text))
        except InputError:
            return False
        return bool(host and rows(self._con, _HOST, host=host))

    def show(self, url: str, at: When | None = None) -> page.Page:
        return page.read(self._con, locate(self._con, url), when.resolve(self._con, at))

    def response(self, url: str, at: When | None = None) -> "Replayed":
        fetch = history.follow(self._con, locate(self._con, url), when.resolve(self._con, at))
        return history.response(self.store, self._con, fetch)

    def timeline(self, url: str) -> list[page.Step]:
        return page.timeline(self._con, locate(self._con, url))

    def copies(self, url: str, limit: int) -> Listed[page.Copy]:
        return page.copies(self._con, locate(self._con, url), limit)

    def why(self, url: str, *, whole: bool = False) -> "Explanation":
        from nightcrawl.explore.why import explain_url

        url, now = locate(self._con, url), datetime.now(UTC)
        return explain_url(self.store, self._reader, url, now, config=self._config, whole=whole)

    def difference(
        self, url: str, since: When | None, until: When | None
    ) -> corpus_diff.PageDifference:
        start, end = when.period(self._con, since, until)
        start_given = None if since is None else start
        return page.difference(self._con, locate(self._con, url), start_given, end)

    def differences(self, filters: Filters) -> Iterator[corpus_diff.PageDifference]:
        """Each page that differs between the end of `since` and the end of `until`, once."""
        if filters.since is None:
            raise InputError("Give a URL, or `since` for every page that differs since then.")
        start, end = when.period(self._con, filters.since, filters.until)
        return corpus_diff.differing_pages(self._con, start, end, filters.selection)

    def changes(
        self,
        filters: Filters,
        *,
        limit: int,
        offset: int = 0,
        run: str | None = None,
        kind: Kind | None = None,
    ) -> Listed[Change]:
        """Each change that was seen from the start of `since` to the end of `until`."""
        if run and not self.runs(1, run):
            raise InputError(f"The store has no crawl with the run_id {run}.")
        start, end = self._period(filters)
        wanted = Wanted(filters.selection, run, kind, start, end)
        return latest(self._reader, wanted, limit, offset)

    def runs(self, limit: int, run_id: str | None = None) -> list[Row]:
        """The latest rows of `runs` that can have changed a page."""
        return rows(self._con, _RUNS, limit=limit, id=run_id)

    def sites(self, limit: int, offset: int = 0) -> coverage.Sites:
        return coverage.sites(self._con, limit, offset)

    def groups(self, host: str) -> list[coverage.Group]:
        """A host's documents, and its other URLs by the reason that keeps them out."""
        return coverage.groups(self._reader, host)

    def urls(self, host: str, reason: str, limit: int, offset: int = 0) -> Listed[coverage.Member]:
        """The URLs of one of those groups."""
        return coverage.members(self._reader, host, reason, limit, offset)

    def watches(self) -> list[Row]:
        return rows(self._con, "FROM watches ORDER BY watch")

    def items(
        self, watch: str, limit: int, offset: int = 0, url: str | None = None
    ) -> Listed[prices.Item]:
        return prices.items(self._con, watch, url, limit, offset)

    def _period(self, filters: Filters) -> tuple[datetime | None, datetime | None]:
        since, until = filters.since, filters.until
        if since is None and until is None:
            return None, None
        start, end = when.period(self._con, since, until, whole_days=True)
        return None if since is None else start, None if until is None else end
