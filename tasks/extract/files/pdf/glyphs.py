"""Read the glyphs of a PDF line, with their characters and positions."""

import re
import unicodedata
from ctypes import c_double
from typing import NamedTuple

from pypdfium2 import raw

from nightcrawl.tasks.extract.files.pdf.bidi import RIGHT_TO_LEFT
from nightcrawl.tasks.extract.files.pdf.layer import OMITTED, Line, TextLayer, join_surrogates
from nightcrawl.tasks.extract.files.pdf.objects import Objects

# The usual ligatures that have codes of their own, which PDFium spells out in the right order.
_SPELLED_OUT = re.compile("ل[اأإآ]|الله|ریال")
_ALEF_BEFORE_LAM = re.compile(r"^\W*[اأإآ]\W*ل\W*$")  # Alef joins no letter after it.
_PRESENTATION_FORMS = re.compile("[\ufb1d-\ufdf9\ufe70-\ufefc]+")


class Glyph(NamedTuple):
    """One shape on the page. It may stand for several characters, as a ligature does."""

    text: str
    x: float  # where the pen starts
    baseline: float
    size: float
    left: float
    right: float
    word: int = 0  # changes wherever PDFium sees a space or a line break
    is_mark: bool = False  # a vowel mark or an accent, drawn apart from its letter


def glyphs_of(line: Line, layer: TextLayer, objects: Objects) -> list[Glyph]:
    """Return a line's glyphs, without the spaces that PDFium adds. Empty if the line is rotated."""
    shapes: list[list[Glyph]] = []
    indexes = []  # of each shape's first character
    rect, word = raw.FS_RECTF(), line.characters.start
    is_right_to_left = RIGHT_TO_LEFT.search(line.text) is not None
    for at in line.characters:
        raw.FPDFText_GetLooseCharBox(layer.raw, at, rect)
        left, _, right, _ = layer.upright(rect.left, rect.bottom, rect.right, rect.top)
        text = layer.text[at]
        word = at + 1 if text.isspace() else word
        if text == OMITTED or (text.isspace() and left == right):
            continue
        turn, size = layer.font(at)
        if turn != layer.turn:
            return []
        if is_right_to_left and _is_unnamed_kashida(at, layer, size):
            text = "\u0640"
        text = f"^{text}" if at in layer.exponents else text
        glyph = Glyph(text, *layer.origin(at), size, left, right, word)
        if shapes and _is_same_shape(shapes[-1][-1], glyph):
            shapes[-1].append(glyph)
        else:
            shapes.append([glyph])
            indexes.append(at)
    glyphs = []
    for at, shape in zip(indexes, shapes, strict=True):
        glyph = _ligature(shape) if len(shape) > 1 else shape[0]
        if stroke := objects.stroke_of(raw.FPDFText_GetTextObject(layer.raw, at)):
            (x, y), box = layer.turned(*stroke.origin), layer.upright(*stroke.bounds)
            glyph = glyph._replace(x=x, baseline=y, left=box.left, right=box.right)
        if not glyph.text.isascii():
            text = _plain(glyph.text)
            is_mark = {*map(unicodedata.category, text.strip())} == {"Mn"}
            glyph = glyph._replace(text=text, is_mark=is_mark)
        glyphs.append(glyph)
    return glyphs


def _is_unnamed_kashida(at: int, layer: TextLayer, size: float) -> bool:
    """Detect the flat stroke with which LibreOffice justifies Arabic. It has no Unicode map.

    PDFium returns the stroke's glyph code, which looks like an arbitrary Latin letter or sign.
    """
    if layer.text[at] > "\xff" or layer.text[at] in " ._":
        return False
    left, right, bottom, top = (c_double() for _ in range(4))
    raw.FPDFText_GetCharBox(layer.raw, at, left, right, bottom, top)
    box = layer.upright(left.value, bottom.value, right.value, top.value)
    is_flat = box.top - box.bottom < min(size / 5, box.right - box.left)
    return is_flat and abs(box.bottom - layer.origin(at)[1]) < size / 10


def _is_same_shape(last: Glyph, new: Glyph) -> bool:
    """The characters of one glyph share its box, or get a slice each if set by /ActualText."""
    has_same_box = (last.left, last.right) == (new.left, new.right)
    is_slice = min(abs(last.right - new.left), abs(new.right - last.left)) < 0.001
    return (last.x, last.baseline) == (new.x, new.baseline) and (has_same_box or is_slice)


def _ligature(parts: list[Glyph]) -> Glyph:
    """Join a ligature. PDFium may reverse right-to-left letters, so order them by position."""
    text = "".join(part.text for part in parts)
    if RIGHT_TO_LEFT.search(text) and not _SPELLED_OUT.fullmatch(text):
        text = "".join(part.text for part in sorted(parts, key=lambda part: part.left)[::-1])
        text = _ALEF_BEFORE_LAM.sub(lambda found: found[0][::-1], text)
    left, right = min(part.left for part in parts), max(part.right for part in parts)
    return parts[0]._replace(text=join_surrogates(text), left=left, right=right)


def _plain(text: str) -> str:
    """Replace Arabic presentation forms with plain letters, and put marks after their letter."""
    text = _PRESENTATION_FORMS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), text)
    if len(text) > 1 and unicodedata.combining(text[0]):
        return "".join(sorted(text, key=lambda each: unicodedata.combining(each) > 0))
    return text
