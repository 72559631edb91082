"""A page as it was at a given time: its text, and its archived response."""

import shlex
import zlib
from datetime import datetime
from itertools import groupby
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from nightcrawl.explore.address import near_misses
from nightcrawl.explore.differences import COLUMNS
from nightcrawl.explore.output.terminal import moment
from nightcrawl.explore.queries import Row, first, rows
from nightcrawl.explore.when import LATEST
from nightcrawl.storage.errors import NightcrawlError, damaged
from nightcrawl.storage.store import Store
from nightcrawl.tasks.web.urls.normalize import identity

if TYPE_CHECKING:
    from nightcrawl.tasks.web.http.replay import Replayed

# A URL's last good response by a given time. An error never stands for the page.
_CAPTURE = """
FROM stored.fetches
WHERE key = $key AND fetched_at <= $at AND outcome NOT IN ('failed', 'skipped')
ORDER BY fetched_at DESC LIMIT 1"""
_HISTORY = "SELECT seen_at, kind, version_id FROM stored.changes WHERE key = $key ORDER BY seen_at"
_VERSION = f"SELECT {', '.join(COLUMNS)} FROM stored.texts WHERE version_id = $version_id"


def follow(con: DuckDBPyConnection, url: str, at: datetime) -> Row:
    """The fetch that gave `url` its content as of `at`, at the end of any redirects."""
    seen = set()
    while (key := identity(url)) not in seen:
        seen.add(key)
        if not (fetch := first(con, _CAPTURE, key=key, at=at)):
            raise _absent(con, url, at)
        if fetch["outcome"] != "redirect" or not fetch["location"]:
            return fetch
        url = fetch["location"]
    raise NightcrawlError(f"{url} redirects in a circle, so it has no content.")


def all_changes(con: DuckDBPyConnection, url: str) -> list[Row]:
    return rows(con, _HISTORY, key=identity(url))


def changes(con: DuckDBPyConnection, url: str, at: datetime) -> list[Row]:
    """What had happened to a page by `at`, oldest first. There is at least one."""
    found = [row for row in all_changes(con, url) if row["seen_at"] <= at]
    if not found:
        raise NightcrawlError(
            f"{url} has no text{_by(at)}. `nightcrawl why {shlex.quote(url)}` says why, "
            "and `nightcrawl show --raw` prints what was archived."
        )
    return found


def edits(changes: list[Row]) -> list[Row]:
    """The changes that gave a page another version than it had just before."""
    return [next(run) for _, run in groupby(changes, lambda change: change["version_id"])]


def version(con: DuckDBPyConnection, change: Row) -> Row:
    if not (row := first(con, _VERSION, version_id=change["version_id"])):
        raise NightcrawlError(f"The text of {moment(change['seen_at'])} is no longer kept.")
    return row


def response(store: Store, con: DuckDBPyConnection, fetch: Row) -> "Replayed":
    """A revisit record has no body, so it stands for the capture that it repeats."""
    from warcio.exceptions import ArchiveLoadFailed

    from nightcrawl.storage.archive.warc import Place
    from nightcrawl.tasks.web.http.replay import replay

    url = fetch["url"]
    if fetch["refers_to"]:
        fetch = first(con, "FROM stored.fetches WHERE fetch_id = $id", id=fetch["refers_to"])
    if fetch.get("outcome") == "withheld":
        raise NightcrawlError(f"The body of {url} was not kept: {fetch['error'] or 'noarchive'}.")
    if not fetch.get("warc_file"):
        raise NightcrawlError(f"That capture of {url} is no longer in the archive.")
    place = Place.of(fetch)
    try:
        return replay(store.files, place)
    except (OSError, StopIteration, zlib.error, ArchiveLoadFailed) as error:
        raise damaged(place.file) from error


def _absent(con: DuckDBPyConnection, url: str, at: datetime) -> NightcrawlError:
    if at != LATEST and (later := all_changes(con, url)):
        hint = f"It was first seen {moment(later[0]['seen_at'])}."
    elif others := near_misses(con, url):
        hint = f"Did you mean {others[0]}?"
    else:
        hint = f"`nightcrawl why {shlex.quote(url)}` says why."
    return NightcrawlError(f"The store has no copy of {url}{_by(at)}. {hint}")


def _by(at: datetime) -> str:
    return "" if at == LATEST else f" as of {moment(at)}"
