"""What differs between two versions of a page, column by column."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby

from nightcrawl.explore.output.terminal import moment
from nightcrawl.explore.queries import Row
from nightcrawl.explore.words import Piece, abridged, compare

_LABELS = {
    "title": "Title",
    "description": "Description",
    "author": "Author",
    "published_at": "Published",
    "modified_at": "Modified",
    "language": "Language",
    "page_type": "Page type",
    "content_type": "Media type",
    "metadata": "Metadata",
}
COLUMNS = (*_LABELS, "anchors", "text", "markdown")  # of `stored.texts`, which a version must have
_CONTEXT = 90  # characters on either side of a change
_PASSAGES, _PIECES, _LONGEST_PIECE = 3, 24, 280


def in_facts(old: Row, new: Row) -> list[tuple[str, list[Piece]]]:
    """The label and the difference of each short column that has one."""
    found = {
        label: compare(_written(old[name]), _written(new[name]))
        for name, label in _LABELS.items()
        if old[name] != new[name]
    }
    # Anchors come and go with their headings, which the body shows.
    if old["markdown"] == new["markdown"]:
        found["Anchors"] = compare(_fragments(old["anchors"]), _fragments(new["anchors"]))
    return [(label, pieces) for label, pieces in found.items() if _edits(pieces)]


def in_body(old: Row, new: Row) -> list[Piece]:
    """The difference in the text, or in the Markdown if that shows more, like a heading level."""
    texts, markdowns = ((old[name] or "", new[name] or "") for name in ("text", "markdown"))
    plain = compare(*texts)
    marked_up = plain if markdowns == texts else compare(*markdowns)
    edits = _edits(plain)
    # New words bring their markup with them. Any other edit is to the markup itself.
    if _edits(marked_up) - edits:
        return marked_up
    return plain if edits else compare(*texts, exact=True)


def excerpts(old: Row, new: Row) -> tuple[list[list[Piece]], int]:
    """The start of the first few passages that differ, and how many others there are."""
    passages = abridged(in_body(old, new), _CONTEXT)
    passages += [[Piece("same", f"{label}: "), *pieces] for label, pieces in in_facts(old, new)]
    shown = [
        [*map(on_one_line, passage[:_PIECES]), *[Piece("same", " …")] * (len(passage) > _PIECES)]
        for passage in passages[:_PASSAGES]
    ]
    return shown, len(passages) - len(shown)


def on_one_line(piece: Piece) -> Piece:
    """Its start, with a dot where a line ended."""
    text = piece.shown
    if len(text) > _LONGEST_PIECE:
        text = text[:_LONGEST_PIECE].rstrip() + " … "
    return Piece(piece.kind, re.sub(r"\s*\n\s*(?=\S)", " · ", text))


def _edits(pieces: Sequence[Piece]) -> Counter[tuple[str, ...]]:
    """The letters and digits that each edit removes and adds."""
    return Counter(
        tuple(f"{piece.kind} {''.join(filter(str.isalnum, piece.text))}" for piece in run)
        for same, run in groupby(pieces, lambda piece: piece.kind == "same")
        if not same
    )


def _written(value: object) -> str:
    if isinstance(value, datetime):
        return moment(value)
    return "" if value in (None, "{}") else str(value)


def _fragments(anchors: Sequence[str] | None) -> str:
    return " ".join(f"#{one.split()[0]}" for one in anchors or () if one[:1].strip())
