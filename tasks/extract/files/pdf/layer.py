"""The text layer of a PDF's page: its lines as PDFium reads them, and where they stand.

Positions are in points, on the page turned so that most of its text is upright. y grows upwards.
"""

import re
from collections import Counter
from collections.abc import Iterator
from ctypes import c_double
from math import atan2, hypot, pi
from typing import NamedTuple

from pypdfium2 import PdfPage, PdfTextPage, raw

HYPHEN = "\ufffe"  # PDFium's mark for a hyphen at a line's end; no line break follows it
OMITTED = "\uffff"  # stands for a control code that PDFium counts, but leaves out of its text
_LINE = re.compile(rf"[^\n{HYPHEN}]*{HYPHEN}|[^\n]*[^\r\n]")
_NUMBER = re.compile(r"\d{2,}|\d[−-]\d+")


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


class Line(NamedTuple):
    text: str
    baseline: float
    size: float  # of its font
    characters: range = range(0)  # their indexes in the layer


class TextLayer:
    def __init__(self, page: PdfPage, textpage: PdfTextPage) -> None:
        self.page = page
        self.raw, count = textpage.raw, textpage.count_chars()
        self.text: str = textpage.get_text_range(errors="replace")
        if len(self.text) != count:  # It must have one character at each of PDFium's indexes.
            self.text = "".join(map(self._character, range(count)))
        probes = (at for at in range(0, count, count // 16 + 1) if not self.text[at].isspace())
        turns = Counter(self.font(at)[0] for at in probes)
        self.turn = max(turns, key=turns.__getitem__, default=page.get_rotation() // 90)
        self.box = self.upright(*page.get_bbox())
        self.exponents = set(self._find_exponents())

    def lines(self) -> Iterator[Line]:
        exponents = sorted(self.exponents, reverse=True)
        for found in _LINE.finditer(self.text):
            start, end = found.span()
            cuts = [start]
            while exponents and exponents[-1] < end:
                cuts.append(exponents.pop())
            text = "^".join(self.text[a:b] for a, b in zip(cuts, [*cuts[1:], end], strict=True))
            first = min(end - len(found[0].lstrip()), end - 1)
            baseline, size = self.origin(first)[1], self.font(first)[1]
            yield Line(join_surrogates(text), baseline, size, range(start, end))

    def upright(self, left: float, bottom: float, right: float, top: float) -> Box:
        (x1, y1), (x2, y2) = self.turned(left, bottom), self.turned(right, top)
        return Box(min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))

    def turned(self, x: float, y: float) -> tuple[float, float]:
        return ((x, y), (y, -x), (-x, -y), (-y, x))[self.turn]

    def origin(self, at: int) -> tuple[float, float]:
        x, y = c_double(), c_double()
        raw.FPDFText_GetCharOrigin(self.raw, at, x, y)
        return self.turned(x.value, y.value)

    def font(self, at: int) -> tuple[int, float]:
        """Return a character's rotation, in quarter turns to the left, and its font size."""
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self.raw, at, matrix)
        size = abs(raw.FPDFText_GetFontSize(self.raw, at)) * hypot(matrix.c, matrix.d)
        return round(atan2(-matrix.c, matrix.d) / (pi / 2)) % 4, size

    def _character(self, at: int) -> str:
        if raw.FPDFText_IsHyphen(self.raw, at):
            return HYPHEN
        if raw.FPDFText_GetTextIndexFromCharIndex(self.raw, at) < 0:
            return OMITTED
        return chr(min(raw.FPDFText_GetUnicode(self.raw, at), 0x10FFFF))

    def _find_exponents(self) -> Iterator[int]:
        """PDFium reads 2³¹ as 231, so find the digits that are raised above a number's baseline."""
        for number in _NUMBER.finditer(self.text):
            start, end = number.span()
            ground = self.origin(start)[1]
            rise = self.origin(end - 1)[1] - ground
            if rise >= 1 and not self._is_slanted(start):
                yield next(i for i in range(start, end) if self.origin(i)[1] - ground > rise / 2)

    def _is_slanted(self, at: int) -> bool:
        angle = raw.FPDFText_GetCharAngle(self.raw, at) / (pi / 2)
        return bool(abs(angle - round(angle)) > 0.001) or self.font(at)[0] != self.turn


def join_surrogates(text: str) -> str:
    """Join surrogate pairs: PDFium returns a character beyond U+FFFF as two halves."""
    if text.isascii():
        return text
    return text.replace(OMITTED, "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
