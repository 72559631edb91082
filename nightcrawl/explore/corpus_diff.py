"""Every page that differs between two times, with its words."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from duckdb import DuckDBPyConnection

from nightcrawl.explore import differences, when
from nightcrawl.explore.queries import Row, named
from nightcrawl.explore.words import Piece, abridged, marked, opening
from nightcrawl.storage.export.selection import Selection
from nightcrawl.storage.sql import quoted
from nightcrawl.storage.views import past

CONTEXT = 80  # characters on either side of a change
_BATCH_ROWS = 64


@dataclass(frozen=True, slots=True)
class Version:
    version_id: str
    title: str | None
    since: datetime | None  # when the page got this version; None if retention has dropped that


@dataclass(frozen=True, slots=True)
class PageDifference:
    """The `body` of a new page is all added, and that of a page that is gone is all removed."""

    kind: Literal["new", "changed", "gone"]
    url: str
    before: Version | None
    after: Version | None
    facts: list[tuple[str, list[Piece]]]  # the title, author and so on of a changed page, by label
    body: list[Piece]
    reason: str | None = None  # why it is gone, as in `pages.excluded`
    moved_to: str | None = None

    @property
    def differs(self) -> bool:
        """Two versions may have the same words, such as after an upgrade."""
        return bool(self.facts) or any(piece.kind != "same" for piece in self.body)

    def words(self, *, full: bool = False, colour: bool = False) -> str:
        """What differs, as [-removed-] and {+added+}. With `full`, the unchanged text too."""
        facts, passages = self.facts, [self.body] if full else abridged(self.body, CONTEXT)
        if self.kind != "changed":
            [whole], version = self.body, self.before or self.after
            title = version and version.title
            facts = [("Title", [Piece(whole.kind, title)])] if title else []
            passages = [[whole if full else opening(whole, 2 * CONTEXT)]]
        lines = [f"{label}: {marked(pieces, colour=colour)}" for label, pieces in facts]
        return "\n\n".join(lines + [marked(passage, colour=colour) for passage in passages])


def differing_pages(
    con: DuckDBPyConnection, start: datetime, end: datetime, selection: Selection
) -> Iterator[PageDifference]:
    """In order of URL, the pages that differ and were documents at either time.

    A page that has only become a copy or a view, or stopped being one, does not differ.
    """
    when.require_retained(con, start)
    selection.require_known_tags(con)
    selection.define(con)
    past.create_gate(con, "earlier", start)
    if end == when.LATEST:
        con.execute("CREATE VIEW later AS FROM stored.gate")
    else:
        past.create_gate(con, "later", end)
    sql = named("differing_pages", columns=quoted(differences.COLUMNS))
    for batch in con.sql(sql).to_arrow_reader(_BATCH_ROWS):
        yield from filter(None, map(_difference, batch.to_pylist()))


def _difference(row: Row) -> PageDifference | None:
    url, old, new = row["url"], row["old"], row["new"]
    before = old and Version(old["version_id"], old["title"], row["old_since"])
    after = new and Version(new["version_id"], new["title"], row["new_since"])
    if not old:
        return PageDifference("new", url, None, after, [], [Piece("added", new["text"] or "")])
    if not new:
        body = [Piece("removed", old["text"] or "")]
        return PageDifference("gone", url, before, None, [], body, row["reason"], row["moved_to"])
    facts, body = differences.in_facts(old, new), differences.in_body(old, new)
    found = PageDifference("changed", url, before, after, facts, body)
    return found if found.differs else None
