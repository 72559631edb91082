"""Split a page into passages, each of which is kept or dropped whole.

A passage is a run of text between block tags. A box is a block-level element.
"""

from bisect import bisect
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from nightcrawl.tasks.extract.html.tree import BOXES, Element, contains, text_of
from nightcrawl.tasks.extract.spacing import collapse
from nightcrawl.tasks.web.text.times.find import find_times
from nightcrawl.tasks.web.text.times.words import Unit

_MAX_DATELINE = 100  # characters
_ANY_AGE = "2 days ago"


@dataclass(slots=True)
class Box:
    element: Element
    tag: str
    parent: int  # the index of its parent in `Outline.boxes`; the root is its own parent
    names: str  # its class and id
    start: int  # It holds the passages from `start` up to `end`.
    maybe_boilerplate: bool  # Its class, id or tag suggests boilerplate.
    end: int = 0

    @property
    def span(self) -> slice:
        return slice(self.start, self.end)


@dataclass(slots=True)
class Passage:
    """The text directly inside a box, between its child boxes; or a whole <pre> or data table."""

    box: int
    text: str
    linked: int  # characters in links
    names: str  # the classes of its inline elements


@dataclass(slots=True)
class Outline:
    boxes: list[Box]  # in page order, so a parent comes first
    passages: list[Passage]

    def within(self, boxes: Iterable[Box]) -> NDArray[np.bool_]:
        """For each passage, whether one of these boxes holds it."""
        inside = np.zeros(len(self.passages), bool)
        for box in boxes:
            inside[box.span] = True
        return inside


def outline_of(region: Element, flagged: Collection[Element] = ()) -> Outline:
    """`flagged` are the elements that pruning found to be possible boilerplate."""
    reader = _Reader(flagged)
    reader.add_box(region, region.tag, 0, False)
    return Outline(reader.boxes, reader.passages)


def mask_relative_times(outline: Outline) -> None:
    """Replace each relative time in a short passage with fixed words. The tree is not changed.

    Otherwise "9 days ago" becoming "10 days ago" could change which passages are chosen.
    """
    short = [passage for passage in outline.passages if len(passage.text) < _MAX_DATELINE]
    starts = [0, *accumulate(len(passage.text) + 1 for passage in short)]
    for time in reversed(find_times("|".join(passage.text for passage in short))):
        if (time.amount, time.unit, time.clock) == (0, Unit.DAY, None):
            continue  # "Today" alone is more often a word of a headline.
        number = bisect(starts, time.start) - 1
        passage, start, end = short[number], time.start - starts[number], time.end - starts[number]
        passage.text = passage.text[:start] + _ANY_AGE + passage.text[end:]
        if passage.linked:
            passage.linked = max(passage.linked + len(_ANY_AGE) - (end - start), 0)


def keep_only(outline: Outline, kept: Sequence[bool]) -> None:
    """Remove from the tree the passages that are not `kept`."""
    before = list(accumulate(kept, initial=0))
    boxes = outline.boxes
    gone = [False]
    for box in boxes[1:]:
        start, end = box.start, box.end
        if start == end or box.tag == "figure":  # An image is kept if the text beside it is.
            outer = boxes[box.parent] if start == end else box
            near = outer if outer.tag == "figure" else box
            start, end = max(near.start - 1, 0), min(near.end + 1, len(kept))
        unwanted = before[end] == before[start]
        gone.append(unwanted or gone[box.parent])
        if unwanted and not gone[box.parent]:
            box.element.clear(keep_tail=True)  # An emptied <li> still counts in the numbering.
    wanted = {passage.box for passage, keep in zip(outline.passages, kept, strict=True) if keep}
    for number in {passage.box for passage in outline.passages} - wanted:
        if not gone[number]:
            _drop_own_words(boxes[number].element)


class _Reader:
    __slots__ = ("_flagged", "_linked", "_names", "_pieces", "boxes", "passages")

    def __init__(self, flagged: Collection[Element]) -> None:
        self._flagged = flagged
        self.boxes: list[Box] = []
        self.passages: list[Passage] = []
        self._pieces: list[str] = []
        self._linked = 0
        self._names = ""

    def add_box(self, element: Element, tag: str, parent: int, in_link: bool) -> None:
        passages, number = self.passages, len(self.boxes)
        names = ""
        if keys := element.keys():
            names = element.get("class", "")
            if "id" in keys or "itemprop" in keys:
                names = f"{names} {element.get('id') or element.get('itemprop', '')}"
        box = Box(element, tag, parent, names, len(passages), element in self._flagged)
        self.boxes.append(box)
        if not len(element):
            if (text := element.text) and (text := collapse(text)):
                passages.append(Passage(number, text, len(text) * in_link, ""))
        elif tag == "pre" or (tag == "table" and _is_data(element)):
            if text := collapse(" ".join(element.itertext())):
                linked = sum(len(text_of(link).strip()) for link in element.iter("a"))
                passages.append(Passage(number, text, min(linked, len(text)), ""))
        else:
            self._read(element, number, in_link)
            if self._pieces:
                self._end_passage(number)
            self._names = ""
        box.end = len(passages)

    def _read(self, parent: Element, box: int, in_link: bool) -> None:
        pieces = self._pieces
        if (text := parent.text) and (pieces or not text.isspace()):
            pieces.append(text)
            if in_link:
                self._linked += len(text.strip())
        for element in parent[:]:
            tag = element.tag
            if tag in BOXES:
                if pieces:
                    self._end_passage(box)
                self._names = ""
                self.add_box(element, tag, box, in_link)
            elif tag == "br":
                pieces.append(" ")
            elif tag != "img":
                if len(self._names) < 80 and (names := element.get("class")):
                    self._names += f" {names}"
                self._read(element, box, in_link or tag == "a")
            if (tail := element.tail) and (pieces or not tail.isspace()):
                pieces.append(tail)
                if in_link:
                    self._linked += len(tail.strip())

    def _end_passage(self, box: int) -> None:
        if text := collapse("".join(self._pieces)):
            self.passages.append(Passage(box, text, min(self._linked, len(text)), self._names))
        self._pieces.clear()
        self._linked = 0


def _is_data(table: Element) -> bool:
    if next(table.iterdescendants("table"), None) is not None:
        return False
    headed = contains(table, "th")
    return headed or not contains(table, "div", "ul", "h1", "h2", "h3", "form")


def _drop_own_words(parent: Element) -> None:
    parent.text = None
    for element in parent:
        element.tail = None
        if element.tag not in BOXES:
            _drop_own_words(element)
