"""Remove a PDF's running headers, footers and page numbers, so they do not split sentences.

A line is removed only if it is in the margin, apart from the body, and a neighbouring page has the
same words at the same height. One copy is kept, unless the line is only a page number.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from statistics import median
from typing import NamedTuple

from nightcrawl.tasks.extract.files.pdf import sentences
from nightcrawl.tasks.extract.files.pdf.layer import Box, Line

# As shares of the page's height.
_MARGIN = 0.2
_OUTER_MARGIN = 0.07
_MAX_ROWS = 3  # of one header or footer
_SAME_HEIGHT = 2.0  # points
_NUMBER = re.compile(r"\d{1,5}|\b[ivx]{1,7}\b|\b[IVX]{1,7}\b")
_ROMAN = {"i": 1, "v": 5, "x": 10}

# (text, None), or (text with # for a number, that number minus the page's position in the file)
_Key = tuple[str, int | None]


class PageLines(NamedTuple):
    lines: list[Line]
    box: Box


@dataclass(slots=True)
class _Row:
    """The lines at one height near the top or the bottom of a page."""

    indexes: list[int]  # among the page's lines
    depth: float  # the distance from the page's edge
    keys: set[_Key]
    is_apart: bool  # A gap or a difference in style separates it from the next row inwards.
    is_marginal: bool  # Its size or place shows that it is not part of the body.
    is_running: bool = False  # It is part of a running header or footer.
    is_droppable: bool = False  # It is a repeat or a page number, and can be dropped.


def without_running_heads(sheets: list[PageLines]) -> list[list[Line]]:
    lines = [line for sheet in sheets for line in sheet.lines]
    if len(sheets) < 2 or not lines:
        return [sheet.lines for sheet in sheets]
    size = median(line.size for line in lines for _ in range(len(line.text) // 20 + 1))
    steps = (a.baseline - b.baseline for sheet in sheets for a, b in pairwise(sheet.lines))
    pitch = min(median([step for step in steps if step > size / 2] or [size]), 2.4 * size)
    tops, bottoms = (
        [list(_edge(sheet, number, size, pitch, is_top)) for number, sheet in enumerate(sheets, 1)]
        for is_top in (True, False)
    )
    _find_running_rows(tops)
    _find_running_rows(bottoms[::-1])  # so that the last copy of a footer is the one that stays
    bodies = [_body(*page) for page in zip(sheets, tops, bottoms, strict=True)]
    if not any(bodies):
        return [sheet.lines for sheet in sheets]
    breaks = [False, *(sentences.runs_on(*pair) for pair in pairwise(bodies)), False]
    pages = []
    for at, (sheet, top, bottom) in enumerate(zip(sheets, tops, bottoms, strict=True)):
        for row in *top, *bottom:
            # A row that looks like body text is moved only if some sentence crosses a page break.
            row.is_running &= row.is_marginal or any(breaks)
        body = _body(sheet, top, bottom)
        header, footer = _kept(sheet, top), _kept(sheet, bottom[::-1])
        body = sentences.insert(body, header, early=True) if breaks[at] else header + body
        late = breaks[at + 1]
        pages.append(sentences.insert(body, footer, early=False) if late else body + footer)
    return pages


def _edge(sheet: PageLines, number: int, size: float, pitch: float, is_top: bool) -> Iterator[_Row]:
    """Yield the outermost rows of a margin. `size` and `pitch` are the body's font and spacing."""
    lines, box = sheet
    rows: list[tuple[float, list[int]]] = []
    for depth, at in sorted(
        (box.top - line.baseline if is_top else line.baseline - box.bottom, at)
        for at, line in enumerate(lines)
        if line.text.strip()
    ):
        if rows and depth - rows[-1][0] < _SAME_HEIGHT:
            rows[-1][1].append(at)
        else:
            rows.append((depth, [at]))
    height = box.top - box.bottom
    for (depth, indexes), (inner, next_in) in pairwise([*rows, (height, [])][: _MAX_ROWS + 1]):
        own = max(lines[at].size for at in indexes)
        is_small, is_large = own < 0.92 * size, own > 1.1 * size
        is_outer = depth < _OUTER_MARGIN * height
        if depth > _MARGIN * height or (is_large and not is_outer):
            return  # Large type further in is a heading.
        text = " ".join(" ".join(lines[at].text for at in sorted(indexes)).split())
        is_apart = inner - depth > pitch + size / 2 or (is_small and is_outer)
        is_apart |= any(sentences.is_label_beside_prose(text, lines[at].text) for at in next_in)
        is_marginal = is_small or (is_outer and not is_top) or not _has_words(text)
        keys = {(text, None), *(() if is_large else _numbered(text, number))}
        yield _Row(sorted(indexes), depth, keys, is_apart, is_marginal)


def _numbered(text: str, page: int) -> Iterator[_Key]:
    for found in _NUMBER.finditer(text[:300]):
        worths = [_ROMAN.get(letter, 0) for letter in found[0].lower()]
        roman = sum(-one if one < after else one for one, after in pairwise([*worths, 0]))
        yield f"{text[: found.start()]}#{text[found.end() :]}", (roman or int(found[0])) - page


def _find_running_rows(edges: list[list[_Row]]) -> None:
    """Find the running rows along one edge of the pages, and those that repeat an earlier page."""

    def shared(at: int, row: _Row, step: int) -> set[_Key]:
        others = edges[at + step] if 0 <= at + step < len(edges) else []
        level = (other for other in others if abs(other.depth - row.depth) < _SAME_HEIGHT)
        return {key for other in level for key in other.keys & row.keys}

    def alternates(at: int) -> bool:
        """Left and right pages may have a header each."""
        return any(shared(at, row, step) for row in edges[at][:1] for step in (-2, 2))

    def is_page_number(words: str, offset: int | None) -> bool:
        """A number ahead of the page's position must run through most of the file to count."""
        if offset is None or _has_words(words):
            return False
        return offset <= 1 or counts[words, offset] > max(2, len(edges) / 2)

    # For each depth: the pages whose row there is apart from the body, minus those where it is not.
    gaps: Counter[int] = Counter()
    counts: Counter[_Key] = Counter()
    for row in chain.from_iterable(edges):
        counts.update(row.keys)
        gaps[round(row.depth)] += 1 if row.is_apart else -1
    for at, rows in enumerate(edges):
        for row in rows:
            earlier, later = shared(at, row, -1), shared(at, row, 1)
            if not (earlier or later):
                earlier, later = shared(at, row, -2), shared(at, row, 2)
                earlier = earlier if earlier and alternates(at - 1) else set()
            row.is_running = bool(earlier or later)
            # A number that cannot be the page's, as in `Invoice 1041`, is not thrown away.
            row.is_droppable = any(offset is None or offset <= 1 for _, offset in earlier) or any(
                is_page_number(*key) for key in earlier | later
            )
        # A block is running only if it reaches from the edge to a gap.
        count = next((n for n, row in enumerate(rows) if not row.is_running), len(rows))
        while count and gaps[round(rows[count - 1].depth)] <= 0:
            count -= 1
        for row in rows[count:]:
            row.is_running = row.is_droppable = False
    # A header with the section's name changes often. Recognise it by its position, and keep it.
    depths = {round(row.depth) for rows in edges for row in rows[:1] if row.is_running}
    for row in (row for rows in edges for row in rows[:1]):
        row.is_running |= row.is_apart and round(row.depth) in depths


def _has_words(text: str) -> bool:
    return any(map(str.isalpha, text))


def _body(sheet: PageLines, top: list[_Row], bottom: list[_Row]) -> list[Line]:
    taken = {at for row in (*top, *bottom) if row.is_running for at in row.indexes}
    return [line for at, line in enumerate(sheet.lines) if at not in taken]


def _kept(sheet: PageLines, rows: list[_Row]) -> list[Line]:
    kept = (row for row in rows if row.is_running and not row.is_droppable)
    return [sheet.lines[at] for row in kept for at in row.indexes]
