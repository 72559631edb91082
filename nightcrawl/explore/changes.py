"""The rows of `changes`, newest first and a part at a time, with the words that changed."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from nightcrawl.explore import differences
from nightcrawl.explore.queries import Listed, Row, named, rows
from nightcrawl.explore.words import Piece, opening
from nightcrawl.storage.export.selection import Selection
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import quoted
from nightcrawl.storage.tables.text import TEXTS

Kind = Literal["new", "changed", "gone", "back"]
_OPENING = 180  # characters


@dataclass(frozen=True, slots=True)
class Change:
    kind: Kind
    url: str
    title: str
    seen_at: datetime
    run_id: str | None
    moved_to: str | None
    passages: list[list[Piece]]  # the first few that changed, or the opening of a whole page
    more: int  # passages that are left out


@dataclass(frozen=True, slots=True)
class Wanted:
    """None matches every change."""

    selection: Selection
    run_id: str | None
    kind: Kind | None
    start: datetime | None
    end: datetime | None


def latest(reader: Reader, wanted: Wanted, limit: int, offset: int) -> Listed[Change]:
    wanted.selection.define(reader.con)
    filters = {name: getattr(wanted, name) for name in ("run_id", "kind", "start", "end")}
    found = rows(reader.con, named("changes"), limit=limit, offset=offset, **filters)
    ids = {row[name] for row in found for name in ("version_id", "previous_version_id")} - {None}
    stored = reader.look_up(TEXTS, ids, quoted(["version_id", *differences.COLUMNS]))
    texts = {row["version_id"]: row for row in stored.to_pylist()}
    return Listed.of(found, lambda row: _change(row, texts))


def _change(row: Row, texts: dict[str, Row]) -> Change:
    """Retention may have dropped either text."""
    old, new = texts.get(row["previous_version_id"]), texts.get(row["version_id"], {})
    if row["kind"] != "gone" and old and new and old is not new:
        passages, more = differences.excerpts(old, new)
    else:
        start = opening(Piece("same", new.get("text") or ""), _OPENING)
        passages, more = [[differences.on_one_line(start)]] if start.text else [], 0
    given = {name: row[name] for name in ("kind", "url", "seen_at", "run_id", "moved_to")}
    return Change(title=new.get("title") or "", passages=passages, more=more, **given)
