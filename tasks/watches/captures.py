"""Look up the results of a round of fetching, and parse the captures in worker processes."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.storage.archive.warc import Place
from nightcrawl.storage.backends import open_files
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.table import TEXT
from nightcrawl.tasks.entry import State
from nightcrawl.tasks.pool import Pool
from nightcrawl.tasks.watches.parsing.document import Document
from nightcrawl.tasks.web.http.replay import replay
from nightcrawl.tasks.web.reasons import Reason
from nightcrawl.tasks.web.urls.normalize import identity

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Capture:
    url: str  # after redirects
    id: str  # stays the same for as long as the body does
    place: Place


@dataclass(frozen=True, slots=True)
class Failure:
    detail: str
    not_found: bool = False
    tried: bool = True


Answers = dict[str, Capture | Failure]
# Code that needs pages is a generator: it yields URLs, and is sent their results. That lets one
# round of fetching serve all watches.
Rounds = Generator[list[str], Answers, T]


def answers(store: Store, urls: Iterable[str], since: datetime) -> Answers:
    """The result of fetching each URL. A capture from before `since` counts as a failure."""
    keys = {url: identity(url) for url in urls}
    asked = pa.table({"key": pa.array(set(keys.values()), TEXT)})
    with store.connect(public=False) as con:
        rows = query(con, load(__file__, "captures"), {"asked": asked}, since=since)
    by_key = {row["asked"]: _answer(row) for row in rows.to_pylist()}
    return {url: by_key[key] for url, key in keys.items()}


def captures_by_id(con: DuckDBPyConnection, ids: Iterable[str | None]) -> dict[str, Capture]:
    """Return the captures with these ids that are still in the archive."""
    sql = "FROM stored.fetches SEMI JOIN wanted USING (fetch_id) WHERE warc_file NOTNULL"
    rows = query(con, sql, {"wanted": pa.table({"fetch_id": pa.array(ids, TEXT)})}).to_pylist()
    return {row["fetch_id"]: Capture(row["url"], row["fetch_id"], Place.of(row)) for row in rows}


def _answer(row: dict[str, Any]) -> Capture | Failure:
    if not row["is_fresh"]:
        refused = row["state"] == State.SKIPPED or row["reason"] == Reason.ROBOTS_UNREACHABLE
        detail = row["detail"] if refused else "the pass ended, or the site asked for a pause"
        return Failure(detail, tried=refused)
    if row["state"] == State.FETCHED and row["has_body"] and row["warc_file"]:
        return Capture(row["capture_url"], row["capture_id"], Place.of(row))
    detail = row["detail"] or "its redirects lead nowhere"
    return Failure(detail, not_found=row["reason"] == Reason.NOT_FOUND)


@dataclass(frozen=True, slots=True)
class Parser:
    store: Store
    pool: Pool
    timeout: float
    memory: tuple[int, ...]
    on_loss: Callable[[str, str], None]  # called with the URL and the cause if a parser dies

    def read(self, capture: Capture, reader: Callable[..., T], *args: object) -> T | Failure:
        """Apply `reader` to the page in a worker. A hang or a crash fails only this page."""
        call = self.store.location, capture, reader, args
        try:
            result: T | Failure
            [result] = self.pool.map(_read, [call], timeout=self.timeout, memory=self.memory)
            return result
        except ChildProcessError as cause:
            self.on_loss(capture.url, str(cause))
            return Failure(f"its parser was lost: {cause}")


def _read(location: str, capture: Capture, reader: Callable[..., T], args: Any) -> T | Failure:
    response = replay(open_files(location), capture.place)
    try:
        header = response.headers.get
        page = Document(capture.url, response.body, header("content-type"), header("date"))
        return reader(page, *args)
    except Exception as error:  # noqa: BLE001 - one bad page never fails a pass
        return Failure(f"it could not be parsed: {type(error).__name__}")
