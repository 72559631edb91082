"""A page as a sequence of passages, each kept or dropped whole, in the boxes that hold them."""

from bisect import bisect
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from nightcrawl.tasks.extract.html.tree import BOXES, Element, text_of
from nightcrawl.tasks.extract.spacing import collapse
from nightcrawl.tasks.web.text.times.find import find_times
from nightcrawl.tasks.web.text.times.words import Unit

_MAX_DATELINE = 100  # characters
_ANY_AGE = "2 days ago"


@dataclass(slots=True)
class Box:
    element: Element
    tag: str
    parent: int  # its index among the boxes; the outermost is its own parent
    names: str  # its class and id
    start: int  # It holds the passages from `start` up to `end`.
    is_suspect: bool  # Its markup suggests boilerplate.
    end: int = 0

    @property
    def span(self) -> slice:
        return slice(self.start, self.end)


@dataclass(slots=True)
class Passage:
    """The words that stand in a box between its inner boxes, or a whole listing or table."""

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


def outline_of(region: Element, suspects: Collection[Element] = ()) -> Outline:
    reader = _Reader(suspects)
    reader.add_box(region, region.tag, 0, False)
    return Outline(reader.boxes, reader.passages)


def level_ages(outline: Outline) -> None:
    """Give every relative time in a short passage the same words. The tree keeps its own.

    Otherwise the passages that are chosen differ when "9 days ago" has become "10 days ago".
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
    """Remove the other passages from the tree."""
    before = [0]
    for each in kept:
        before.append(before[-1] + each)
    boxes = outline.boxes
    gone = [False]
    for box in boxes[1:]:
        start, end = box.start, box.end
        if start == end or box.tag == "figure":  # A picture goes with the text beside it.
            outer = boxes[box.parent] if start == end else box
            near = outer if outer.tag == "figure" else box
            start, end = max(near.start - 1, 0), min(near.end + 1, len(kept))
        unwanted = before[end] == before[start]
        gone.append(unwanted or gone[box.parent])
        if unwanted and not gone[box.parent]:
            box.element.clear(keep_tail=True)  # An empty item still takes up its number.
    wanted = {passage.box for passage, keep in zip(outline.passages, kept, strict=True) if keep}
    for number in {passage.box for passage in outline.passages} - wanted:
        if not gone[number]:
            _drop_own_words(boxes[number].element)


class _Reader:
    __slots__ = ("_linked", "_names", "_pieces", "_suspects", "boxes", "passages")

    def __init__(self, suspects: Collection[Element]) -> None:
        self._suspects = suspects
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
        box = Box(element, tag, parent, names, len(passages), element in self._suspects)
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
    headed = next(table.iter("th"), None) is not None
    return headed or next(table.iter("div", "ul", "h1", "h2", "h3", "form"), None) is None


def _drop_own_words(parent: Element) -> None:
    parent.text = None
    for element in parent:
        element.tail = None
        if element.tag not in BOXES:
            _drop_own_words(element)
