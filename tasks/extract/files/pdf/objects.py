"""Read glyph positions from a PDF page's objects, where PDFium's text layer is not enough.

A letter may be drawn as several objects, such as dots and then a stroke, under one /ActualText. The
text layer reports only the first object's position, and skips a space that is its own object.
"""

from collections import defaultdict
from ctypes import c_float, c_void_p, cast
from typing import Any, NamedTuple

from pypdfium2 import PdfPage, raw

Point = tuple[float, float]


class Shape(NamedTuple):
    origin: Point
    bounds: tuple[float, float, float, float]  # left, bottom, right and top


class Objects:
    def __init__(self, page: PdfPage) -> None:
        self.blanks: list[Point] = []  # where a glyph with no ink is drawn
        spans: defaultdict[int, dict[int, Shape]] = defaultdict(dict)
        for at in range(raw.FPDFPage_CountObjects(page)):
            drawn = raw.FPDFPage_GetObject(page, at)
            if raw.FPDFPageObj_GetType(drawn) != raw.FPDF_PAGEOBJ_TEXT:
                continue
            shape, span = _shape(drawn), _span_of(drawn)
            if _area(shape) and span:
                spans[span][_address(drawn)] = shape
            elif not (_area(shape) or span):
                self.blanks.append(shape.origin)
        self._strokes: dict[int, Shape] = {}
        for parts in spans.values():
            if len(parts) > 1:
                self._strokes |= dict.fromkeys(parts, max(parts.values(), key=_area))

    def stroke_of(self, drawn: Any) -> Shape | None:
        """The largest part of the letter that an object belongs to, if it has several."""
        return self._strokes.get(_address(drawn))


def _shape(drawn: Any) -> Shape:
    matrix, (left, bottom, right, top) = raw.FS_MATRIX(), (c_float() for _ in range(4))
    raw.FPDFPageObj_GetMatrix(drawn, matrix)
    raw.FPDFPageObj_GetBounds(drawn, left, bottom, right, top)
    return Shape((matrix.e, matrix.f), (left.value, bottom.value, right.value, top.value))


def _area(shape: Shape) -> float:
    left, bottom, right, top = shape.bounds
    return (right - left) * (top - bottom)


def _span_of(drawn: Any) -> int:
    """Identifies the object's innermost marked content, if that has /ActualText. Otherwise 0."""
    mark = raw.FPDFPageObj_GetMark(drawn, max(raw.FPDFPageObj_CountMarks(drawn) - 1, 0))
    kind = raw.FPDFPageObjMark_GetParamValueType(mark, b"ActualText") if mark else None
    return _address(mark) if kind == raw.FPDF_OBJECT_STRING else 0


def _address(handle: Any) -> int:
    return cast(handle, c_void_p).value or 0
