"""Rebuild lines from the positions of their glyphs, where PDFium's order is wrong.

This is needed for right-to-left text, for a line that PDFium has split, and for a line that gets
the value of a form field.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

from nightcrawl.tasks.extract.files.pdf import bidi
from nightcrawl.tasks.extract.files.pdf.forms import Field
from nightcrawl.tasks.extract.files.pdf.glyphs import Glyph, glyphs_of
from nightcrawl.tasks.extract.files.pdf.labels import place_fields
from nightcrawl.tasks.extract.files.pdf.layer import Line, TextLayer
from nightcrawl.tasks.extract.files.pdf.objects import Objects, Point
from nightcrawl.tasks.extract.files.pdf.rows import Row, are_fragmented, rejoined

# As shares of the font's size.
_SPACE = 0.25
_THIN_SPACE = 0.12  # enough between glyphs that PDFium takes for parts of two words
_CELL_GAP = 1.0
# Strokes that stretch an Arabic word to justify a line. A final one, as in هـ, is kept.
_KASHIDA = re.compile(r"(?<=[\u0621-\u06d3])\u0640+(?=[\u0621-\u063f\u0641-\u064a\u066e-\u06d3])")


def arrange(layer: TextLayer, fields: list[Field]) -> list[Line]:
    """The lines of a page, in reading order and with the values of its fields."""
    lines = list(layer.lines())
    if not (fields or bidi.RIGHT_TO_LEFT.search(layer.text) or are_fragmented(lines)):
        return lines
    objects, direction = Objects(layer.page), bidi.is_right_to_left(layer.text)
    rows = rejoined([Row(line, glyphs_of(line, layer, objects)) for line in lines])
    place_fields(rows, fields, right_to_left=direction)
    blanks = sorted(layer.turned(*point)[::-1] for point in objects.blanks)
    return [_written(row, blanks, direction) for row in rows]


def _written(row: Row, blanks: list[Point], right_to_left: bool) -> Line:
    has_letters = any(map(str.isalpha, row.line.text))
    is_in_doubt = bidi.RIGHT_TO_LEFT.search(row.line.text) or (right_to_left and not has_letters)
    if not (is_in_doubt or row.is_changed) or not (letters := list(_letters(row.glyphs))):
        return row.line
    texts = [glyph.text for glyph in letters]
    for mark in (glyph for glyph in row.glyphs if glyph.is_mark):
        at, text = _base_letter(letters, mark), mark.text.strip()
        texts[at] += "" if text in texts[at] else text
    low, high = (bisect_left(blanks, (row.line.baseline + step, 0)) for step in (-1, 1))
    between = _spaces(letters, sorted(x for _, x in blanks[low:high]))
    pieces = [piece for pair in zip(texts, [*between, ""], strict=True) for piece in pair if piece]
    text = bidi.reading_order(pieces, page_is_right_to_left=right_to_left)
    text = _KASHIDA.sub("", " ".join(text.split()))
    return row.line._replace(text=unicodedata.normalize("NFC", text))


def _spaces(letters: list[Glyph], blanks: list[float]) -> Iterator[str]:
    """Yield the separator after each letter. `blanks` are the x positions of invisible glyphs."""
    drawn = []
    for last, glyph in pairwise(letters):
        # A blank that takes no room is a zero-width joiner or the like.
        start, end = last.x + 0.01, glyph.x - _THIN_SPACE / 2 * glyph.size
        drawn.append(bisect_left(blanks, start) < bisect_left(blanks, end))
    edge = letters[0].right
    for (last, glyph), is_drawn in zip(pairwise(letters), drawn, strict=True):
        gap = (min(glyph.x, glyph.left) - edge) / (max(last.size, glyph.size) or 1)
        space = _SPACE if last.word == glyph.word else _THIN_SPACE
        yield bidi.GAP if gap > _CELL_GAP else " " if is_drawn or gap > space else ""
        edge = max(edge, glyph.right)


def _letters(glyphs: list[Glyph]) -> Iterator[Glyph]:
    """Yield the letters from left to right. A letter drawn in several parts is yielded once."""
    last = None
    for glyph in sorted(glyphs, key=lambda each: (round(each.x, 1), each.right)):
        if glyph.is_mark:
            continue
        if last and last.text == glyph.text:
            overlap = min(last.right, glyph.right) - max(last.left, glyph.left)
            if 2 * overlap > min(last.right - last.left, glyph.right - glyph.left):
                continue
        yield (last := glyph)


def _base_letter(letters: list[Glyph], mark: Glyph) -> int:
    """The index of the letter that a vowel mark or accent is above or below."""
    middle = (mark.left + mark.right) / 2

    def distance(at: int) -> tuple[bool, float, float]:
        letter = letters[at]
        outside = max(letter.left - middle, middle - letter.right, 0)
        return letter.text.isspace(), outside, abs(letter.x - mark.x)

    return min(range(len(letters)), key=distance)
