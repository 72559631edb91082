"""Properties of a page's passages, as NumPy arrays with one value for each passage."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.extract.html.learned.passages import Layout
from nightcrawl.tasks.extract.html.outline import Box
from nightcrawl.tasks.extract.html.tree import BOXES, HEADINGS

_MIN_PROSE = 70  # bytes, after subtracting twice the bytes in links
_MAX_FORM = 600  # bytes; a form with more text is a wrapper around the page's content
_MAX_CAPTION = 3  # passages beside an image
_MAX_BYLINE = 120  # characters
# A year, a time or a date. It opens with a digit, so that a search skips quickly to the next one.
_DATE = re.compile(r"\d(?<!\d\d)(?:\d(?<=19|20)\d\d|\d?:\d\d|\d?([./-])\d\d?\1\d\d)(?!\d)")
_TAG_CODES = {tag: code for code, tag in enumerate(BOXES)}
_SENTENCE_ENDS = frozenset(".!?。！？।؟")


class PassageTable:
    def __init__(self, layout: Layout) -> None:
        self.outline = outline = layout.outline
        self.boxes, self.passages = boxes, passages = outline.boxes, outline.passages
        self.layout, self.sizes = layout, layout.sizes
        self.index = np.arange(len(passages))
        tags = [boxes[passage.box].tag for passage in passages]
        self.tags = np.array(tags)
        self._tag_codes = np.array([_TAG_CODES.get(tag, -1) for tag in tags])
        self._names = {box.names for box in boxes}
        self.is_heading = self.has_tag(*HEADINGS)
        self.is_link = layout.links > 0.8
        self.is_prose = (self.sizes * (1 - 2 * layout.links) > _MIN_PROSE) & ~self.is_heading
        self.is_sentence = np.array([passage.text[-1] in _SENTENCE_ENDS for passage in passages])
        self.is_dated = np.array([_is_dated(each.text, boxes[each.box]) for each in passages])
        # If the possible boilerplate is most of the page's text, it is content despite its names.
        is_most = 2 * self.sizes[layout.maybe_boilerplate & ~self.is_link].sum() > self.sizes.sum()
        self.maybe_boilerplate = layout.maybe_boilerplate & (not is_most)
        filled = [box for box in boxes[1:] if box.start < box.end]
        self.is_control = self.has_tag("button") | outline.within(filter(self._is_form, filled))
        self.is_caption = outline.within(filter(_is_caption, filled)) & ~self.has_tag("table")
        words = np.array([each.text.count(" ") + 1 for each in passages])
        is_phrase = (words > 3) | (self.sizes > 12 * words + 6)  # Some scripts have no spaces.
        # A statement is a sentence or a longer phrase, with few links.
        self.is_statement = (self.is_sentence | (is_phrase & ~self.is_dated)) & ~(
            self.is_heading | self.is_caption | self.is_control | (layout.links > 0.3)
        )
        self.children = defaultdict[int, list[Box]](list)  # by parent; only boxes with text
        for box in filled:
            self.children[box.parent].append(box)

    def has_tag(self, *tags: str) -> Array:
        is_wanted = np.zeros(len(_TAG_CODES) + 1, bool)
        for tag in tags:
            is_wanted[_TAG_CODES[tag]] = True
        return is_wanted.take(self._tag_codes)

    def named(self, pattern: re.Pattern[str]) -> list[int]:
        """The indexes of the boxes whose class or id, in lower case, has a match."""
        names = {each for each in self._names if pattern.search(each.lower())}
        return [n for n, box in enumerate(self.boxes) if box.names in names] if names else []

    def boxes_around(self, passage: int) -> Iterator[Box]:
        """Yield the boxes that contain a passage, from the innermost outwards."""
        number = self.passages[passage].box
        while number:
            yield self.boxes[number]
            number = self.boxes[number].parent
        yield self.boxes[0]

    def _is_form(self, box: Box) -> bool:
        """Whether it is a form to fill in, rather than one that wraps a product or the page."""
        if box.tag != "form" or self.sizes[box.span].sum() > _MAX_FORM:
            return False
        return "h1" not in self.tags[box.span]


def _is_caption(box: Box) -> bool:
    if box.tag == "figcaption" or "caption" in box.names:
        return True
    is_small = box.tag in ("div", "figure") and box.end - box.start <= _MAX_CAPTION
    return is_small and next(box.element.iter("img"), None) is not None


def _is_dated(text: str, box: Box) -> bool:
    if len(text) > _MAX_BYLINE:
        return False
    has_time = len(box.element) > 0 and next(box.element.iterchildren("time"), None) is not None
    return has_time or bool(_DATE.search(text))
