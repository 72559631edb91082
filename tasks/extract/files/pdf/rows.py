"""Rejoin the pieces into which PDFium wrongly splits a line.

PDFium starts a new line at a high or low vowel mark; within Nastaliq words, which slope downwards;
and at every glyph, if narrow columns make it mistake the page for vertical writing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from nightcrawl.tasks.extract.files.pdf.bidi import RIGHT_TO_LEFT
from nightcrawl.tasks.extract.files.pdf.glyphs import Glyph
from nightcrawl.tasks.extract.files.pdf.layer import HYPHEN, Line

# As shares of the font's size.
_SAME_LINE = 0.5
_HIGHEST_LETTER = 2.5
_WORD_GAP = 0.7


@dataclass(slots=True)
class Row:
    line: Line
    glyphs: list[Glyph]
    is_changed: bool = False  # If so, its text must be rebuilt from its glyphs.


def are_fragmented(lines: list[Line]) -> bool:
    """Whether several single characters have a line each, although they stand side by side."""
    pairs = pairwise(lines)
    return sum(len(a.text) == 1 and a.baseline == b.baseline for a, b in pairs) >= 3


def rejoined(pieces: list[Row]) -> list[Row]:
    rows: list[Row] = []
    marks: list[tuple[int, Glyph]] = []  # each with the number of rows before it
    for piece in pieces:
        if rows and piece.glyphs and all(glyph.is_mark for glyph in piece.glyphs):
            marks += ((len(rows), mark) for mark in piece.glyphs)
        else:
            piece.line = piece.line._replace(baseline=_baseline(piece))
            rows.append(piece)
    for at, mark in marks:
        around = rows[at - 1 : at + 1]
        nearest = min(around, key=lambda row: abs(row.line.baseline - mark.baseline))
        nearest.glyphs.append(mark)
        nearest.is_changed = True
    return _joined(_joined(rows, _is_next_letter), _is_level)


def _joined(pieces: list[Row], continues: Callable[[Row, Row], bool]) -> list[Row]:
    groups: list[list[Row]] = []
    for piece in pieces:
        last = groups[-1][-1] if groups else None
        if last and last.glyphs and piece.glyphs and continues(last, piece):
            groups[-1].append(piece)
        else:
            groups.append([piece])
    return [_as_one(group) if len(group) > 1 else group[0] for group in groups]


def _as_one(pieces: list[Row]) -> Row:
    *inner, last = (glyph for piece in pieces for glyph in piece.glyphs)
    inner = [glyph._replace(text="-") if glyph.text == HYPHEN else glyph for glyph in inner]
    row = Row(pieces[0].line, [*inner, last], is_changed=True)
    text = "".join(piece.line.text for piece in pieces)
    row.line = row.line._replace(text=text, baseline=_baseline(row))
    return row


def _is_next_letter(last: Row, piece: Row) -> bool:
    """Glyphs are drawn from left to right, so a new line starts far to the left of the last."""
    if not RIGHT_TO_LEFT.search(last.line.text + piece.line.text):
        return False
    end = max(last.glyphs, key=lambda glyph: (not glyph.is_mark, glyph.x))
    start = min(piece.glyphs, key=lambda glyph: (glyph.is_mark, glyph.x))
    is_beside = end.x + end.size / 50 < start.x < end.right + _WORD_GAP * end.size
    return is_beside and abs(end.baseline - start.baseline) < _HIGHEST_LETTER * end.size


def _is_level(last: Row, piece: Row) -> bool:
    return abs(last.line.baseline - piece.line.baseline) < _SAME_LINE * piece.glyphs[0].size


def _baseline(row: Row) -> float:
    """The baseline of the row's lower letters."""
    heights = sorted(glyph.baseline for glyph in row.glyphs if not glyph.is_mark)
    return heights[len(heights) // 8] if heights else row.line.baseline
