"""One page as typed values: its text at a time, its timeline, its copies, and what has changed."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from duckdb import DuckDBPyConnection

from nightcrawl.explore import differences, history
from nightcrawl.explore.changes import Kind
from nightcrawl.explore.corpus_diff import PageDifference, Version
from nightcrawl.explore.queries import Listed, named, rows
from nightcrawl.tasks.web.urls.normalize import identity

_AS_STORED = (
    *("language", "description", "author", "published_at", "modified_at"),
    *("page_type", "content_type"),
)


@dataclass(frozen=True, slots=True)
class Page:
    """One version of a page. The names are those of the columns of `pages`."""

    url: str  # at the end of any redirects
    title: str
    text: str
    markdown: str
    language: str | None
    description: str | None
    author: str | None
    published_at: datetime | None
    modified_at: datetime | None
    page_type: str | None
    content_type: str | None
    metadata: dict[str, Any]
    version_id: str
    seen_at: datetime  # when the page got this version
    fetched_at: datetime  # its last good visit
    gone_since: datetime | None


@dataclass(frozen=True, slots=True)
class Step:
    """An entry in a page's timeline."""

    seen_at: datetime
    kind: Kind
    version_id: str


@dataclass(frozen=True, slots=True)
class Copy:
    url: str
    relation: Literal["original", "copy", "similar"]


def read(con: DuckDBPyConnection, url: str, at: datetime) -> Page:
    fetch = history.follow(con, url, at)
    changes = history.changes(con, fetch["url"], at)
    row, last = history.version(con, changes[-1]), changes[-1]
    written = next((change for change in reversed(changes) if change["kind"] != "gone"), last)
    return Page(
        url=fetch["url"],
        title=row["title"] or "",
        text=row["text"] or "",
        markdown=row["markdown"] or row["text"] or "",
        metadata=json.loads(row["metadata"] or "{}"),
        version_id=last["version_id"],
        seen_at=written["seen_at"],
        fetched_at=fetch["fetched_at"],
        gone_since=last["seen_at"] if last["kind"] == "gone" else None,
        **{name: row[name] for name in _AS_STORED},
    )


def timeline(con: DuckDBPyConnection, url: str) -> list[Step]:
    """Oldest first. Redirects are not followed."""
    return [Step(**row) for row in history.all_changes(con, url)]


def copies(con: DuckDBPyConnection, url: str, most: int) -> Listed[Copy]:
    found = rows(con, named("copies"), key=identity(url), most=most)
    return Listed.of(found, lambda row: Copy(row["url"], row["relation"]))


def difference(
    con: DuckDBPyConnection, url: str, start: datetime | None, end: datetime
) -> PageDifference:
    """Without `start`, from the version before the one at `end`. Both may be the same version."""
    url = history.follow(con, url, end)["url"]
    edits = history.edits(history.changes(con, url, end))
    earlier = [edit for edit in edits if edit["seen_at"] <= start] if start else edits[:-1]
    sides = (earlier or edits[:1])[-1], edits[-1]
    old, new = texts = [history.version(con, edit) for edit in sides]
    before, after = (
        Version(edit["version_id"], text["title"], edit["seen_at"])
        for edit, text in zip(sides, texts, strict=True)
    )
    facts, body = differences.in_facts(old, new), differences.in_body(old, new)
    return PageDifference("changed", url, before, after, facts, body)
