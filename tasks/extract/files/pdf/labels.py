"""Put each form field's value next to its label. Only their positions on the page link them."""

from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

from nightcrawl.tasks.extract.files.pdf.forms import Field
from nightcrawl.tasks.extract.files.pdf.glyphs import Glyph
from nightcrawl.tasks.extract.files.pdf.layer import Box, Line
from nightcrawl.tasks.extract.files.pdf.rows import Row

# As shares of the size of the label's font.
_PHRASE_GAP = 1.0
_NEAR_ABOVE = 1.5
_NEAR_BELOW = 1.0
_NEAR_BESIDE = 3.0
_SIZE = 10.0  # for a value on a line of its own


class _Place(IntEnum):
    """Where a label may be, relative to its field. The most likely place comes first."""

    INSIDE = auto()
    BESIDE = auto()
    ALIGNED_ABOVE = auto()
    FAR_BESIDE = auto()
    ABOVE = auto()
    BELOW = auto()
    AFTER = auto()
    NOWHERE = auto()


class _Phrase(NamedTuple):
    row: Row
    box: Box  # from the baseline up, mirrored on a right-to-left page
    size: float


def place_fields(rows: list[Row], fields: list[Field], *, right_to_left: bool) -> None:
    """Add each value to its label's row as one glyph, or else to a new row at its own height."""
    sign = -1 if right_to_left else 1
    phrases = [phrase for row in rows for phrase in _phrases(row, sign)] if fields else []
    unlabelled: Row | None = None
    for field in sorted(fields, key=lambda each: (-round(each.box.top / 5), sign * each.box.left)):
        box = _mirrored(field.box, sign)
        ranked = [
            (*rank, at) for at, each in enumerate(phrases) if (rank := _rank(each, box, field))
        ]
        place, _, best = min(ranked, default=(_Place.NOWHERE, 0, 0))
        value = field.value
        if field.name and field.is_box and place is not _Place.BESIDE:
            value = f"{value} {field.name}"
        elif field.name and place is _Place.NOWHERE:
            value = f"{field.name}: {value}"
        if ranked:
            row, label = phrases[best].row, phrases[best].box
            x = box.left if field.is_box or place is _Place.AFTER else label.right
        else:
            if not unlabelled or not box.bottom < unlabelled.line.baseline < box.top:
                unlabelled = _add_row(rows, box)
            row, x = unlabelled, box.left
        # Values at one place keep their order, as a right-to-left row is reversed later.
        glyph = Glyph(f" {value} ", sign * x, row.line.baseline, row.line.size, sign * x, sign * x)
        row.glyphs.insert(0 if right_to_left else len(row.glyphs), glyph)
        row.is_changed = True


def _rank(phrase: _Phrase, box: Box, field: Field) -> tuple[_Place, float] | None:
    """The phrase's place and distance relative to the field, or None if it cannot be the label."""
    own, size = phrase.box, phrase.size
    before, after = box.left - own.right, own.left - box.right
    if box.bottom < own.bottom + size / 3 < box.top:
        distance = max(before, after)
        if not field.is_box and distance < -size / 2:
            return _Place.INSIDE, -own.top
        if not field.is_box and own.left > box.left:
            return _Place.AFTER, distance
        return (_Place.BESIDE if distance < _NEAR_BESIDE * size else _Place.FAR_BESIDE), distance
    if field.is_box or before > 0 or after > 0:
        return None
    if own.top > box.top > own.bottom - _NEAR_ABOVE * size:
        # A label starts where its field does. A paragraph above the field seldom does.
        is_aligned = abs(own.left - box.left) < size
        return (_Place.ALIGNED_ABOVE if is_aligned else _Place.ABOVE), own.bottom - box.top
    if -size < box.bottom - own.top < _NEAR_BELOW * size:
        return _Place.BELOW, box.bottom - own.top
    return None


def _phrases(row: Row, sign: int) -> Iterator[_Phrase]:
    """Split a row at wide gaps. A line of underscores or dots counts as a gap."""
    box, size = None, row.line.size
    shown = (glyph for glyph in row.glyphs if glyph.text.strip(" \xa0_…"))
    for own in sorted(_mirrored(Box(g.left, g.baseline, g.right, 0), sign) for g in shown):
        if box and own.left - box.right < _PHRASE_GAP * size:
            box = box._replace(right=max(box.right, own.right))
            continue
        if box:
            yield _Phrase(row, box, size)
        box = own._replace(top=own.bottom + size)
    if box:
        yield _Phrase(row, box, size)


def _add_row(rows: list[Row], box: Box) -> Row:
    """Insert an empty row at the height of `box`, after the nearest row above it."""
    row = Row(Line("", max((box.bottom + box.top) / 2, box.top - _SIZE), _SIZE), [])
    heights = ((other.line.baseline, at) for at, other in enumerate(rows, 1))
    above = [(height, -at) for height, at in heights if height > row.line.baseline]
    rows.insert(-min(above, default=(0, 0))[1], row)
    return row


def _mirrored(box: Box, sign: int) -> Box:
    return box if sign > 0 else Box(-box.right, box.bottom, -box.left, box.top)
