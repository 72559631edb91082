"""Recognise a tick or a cross by its geometry, for an SVG icon that has no name."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from nightcrawl.tasks.extract.html.tree import Element

Shape = Literal["tick", "cross"]
Stroke = list[complex]  # the ends of its segments, as x + yj with y growing downwards

# The lines of each shape, in a square of side 1
_SKELETONS: dict[Shape, list[tuple[complex, complex]]] = {
    "tick": [(0.03 + 0.53j, 0.36 + 0.93j), (0.36 + 0.93j, 0.97 + 0.05j)],
    "cross": [(0.03 + 0.03j, 0.97 + 0.97j), (0.97 + 0.03j, 0.03 + 0.97j)],
}
_HALF_WIDTH = 0.2  # of the boldest line
_MAX_FRAMES = 3  # outlines around the shape: a background, and the two edges of a ring
_MIN_SHARE = 0.25  # of the icon's size; a smaller shape is a badge on some other picture
_MAX_PATH = 2000  # characters
_MAX_POINTS = 120
_COMMAND = re.compile(r"([a-df-zA-DF-Z])([^a-df-zA-DF-Z]*)")
_NUMBER = r"[\s,]*+([+-]?(?:\d++\.?+\d*+|\.\d++)(?:[eE][+-]?\d{1,2})?+)"
# The arguments of each command of a path. The last two give the point where it ends.
_ARGUMENTS = {
    command: re.compile(pattern)
    for commands, pattern in {
        "hv": _NUMBER,
        "mlt": _NUMBER * 2,
        "sq": _NUMBER * 4,
        "c": _NUMBER * 6,
        "a": _NUMBER * 3 + r"[\s,]*+[01][\s,]*+[01]" + _NUMBER * 2,
    }.items()
    for command in commands
}


def shape_of(svg: Element) -> Shape | None:
    paths = []
    for part in svg.iter("path", "polyline", "polygon", "line"):
        if part.tag == "line":
            paths.append("M" + " ".join(part.get(name, "0") for name in ("x1", "y1", "x2", "y2")))
        else:
            paths.append(part.get("d") or f"M{part.get('points', '')}")
    return _shape(tuple(paths)) if 0 < sum(map(len, paths)) <= _MAX_PATH else None


@lru_cache(maxsize=512)
def _shape(paths: tuple[str, ...]) -> Shape | None:
    strokes = [stroke for path in paths for stroke in _strokes(path) if len(stroke) > 1]
    strokes.sort(key=_size, reverse=True)
    for frames in range(min(len(strokes), _MAX_FRAMES + 1)):
        inner = strokes[frames:]
        points = [point for stroke in inner for point in stroke]
        points += [(a + b) / 2 for stroke in inner for a, b in pairwise(stroke)]
        corner, extent = _bounds(points)
        if _size(points) < _MIN_SHARE * _size(strokes[0]):
            break
        if len(points) > _MAX_POINTS or not 0.8 * extent.imag < extent.real < 1.8 * extent.imag:
            continue
        moved = (point - corner for point in points)
        scaled = [complex(each.real / extent.real, each.imag / extent.imag) for each in moved]
        for shape, lines in _SKELETONS.items():
            if _follows(scaled, lines) and (shape == "tick" or _is_symmetric(scaled)):
                return shape
    return None


def _follows(points: list[complex], lines: list[tuple[complex, complex]]) -> bool:
    """Whether every point is near a line, and each line has points at its ends and middle."""
    marks = [mark for start, end in lines for mark in (start, (start + end) / 2, end)]
    on_lines = all(min(_distance(p, *line) for line in lines) <= _HALF_WIDTH for p in points)
    return on_lines and all(min(abs(p - mark) for p in points) <= _HALF_WIDTH for mark in marks)


def _is_symmetric(points: list[complex]) -> bool:
    """Whether a quarter turn maps the points onto themselves, unlike scissors or a % sign."""
    turned = (1 + point * 1j for point in points)
    return all(any(abs(each - point) <= _HALF_WIDTH / 2 for point in points) for each in turned)


def _distance(point: complex, start: complex, end: complex) -> float:
    along = min(max(((point - start) / (end - start)).real, 0), 1)
    return abs(point - start - along * (end - start))


def _bounds(points: list[complex]) -> tuple[complex, complex]:
    """The top left corner, and the width and height."""
    xs, ys = [point.real for point in points], [point.imag for point in points]
    corner = complex(min(xs), min(ys))
    return corner, complex(max(xs), max(ys)) - corner


def _size(points: list[complex]) -> float:
    _, extent = _bounds(points)
    return max(extent.real, extent.imag)


def _strokes(path: str) -> list[Stroke]:
    """Read SVG path data, taking each curve for a straight line."""
    strokes: list[Stroke] = [[at := 0j]]
    for letter, arguments in _COMMAND.findall(path):
        command, position = letter.lower(), 0
        if command == "z":
            strokes[-1].append(at := strokes[-1][0])
        while command in _ARGUMENTS and (found := _ARGUMENTS[command].match(arguments, position)):
            origin = at if letter.islower() else 0j
            numbers = [float(number) for number in found.groups()]
            if command == "h":
                at = complex(origin.real + numbers[0], at.imag)
            elif command == "v":
                at = complex(at.real, origin.imag + numbers[0])
            else:
                at = origin + complex(numbers[-2], numbers[-1])
            if command == "m" and not position:
                strokes.append([])
            strokes[-1].append(at)
            position = found.end()
    return strokes
