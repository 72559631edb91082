"""What each passage of a page looks like, as arrays with one value for each passage."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.extract.html.learned.passages import Layout
from nightcrawl.tasks.extract.html.outline import Box
from nightcrawl.tasks.extract.html.tree import HEADINGS

_MIN_PROSE = 70  # bytes, less twice those in links
_MAX_FORM = 600  # bytes; a form with more text is a frame around the page's content
_MAX_CAPTION = 3  # passages beside a picture
_MAX_BYLINE = 120  # characters
_DATE = re.compile(r"(?<!\d)(?:(?:19|20)\d\d|\d\d?:\d\d|\d\d?([./-])\d\d?\1\d\d)(?!\d)")
_SENTENCE_ENDS = frozenset(".!?。！？।؟")


class Traits:
    def __init__(self, layout: Layout) -> None:
        self.outline = outline = layout.outline
        self.boxes, self.passages = boxes, passages = outline.boxes, outline.passages
        self.layout, self.sizes = layout, layout.sizes
        self.index = np.arange(len(passages))
        self.tags = np.array([boxes[passage.box].tag for passage in passages])
        self.is_heading = self.has_tag(*HEADINGS)
        self.is_link = layout.links > 0.8
        self.is_prose = (self.sizes * (1 - 2 * layout.links) > _MIN_PROSE) & ~self.is_heading
        self.is_sentence = np.array([passage.text[-1] in _SENTENCE_ENDS for passage in passages])
        self.is_dated = np.array([_is_dated(each.text, boxes[each.box]) for each in passages])
        # What holds most of the page's words is its content, whatever it is named.
        is_most = 2 * self.sizes[layout.is_suspect & ~self.is_link].sum() > self.sizes.sum()
        self.is_suspect = layout.is_suspect & (not is_most)
        filled = [box for box in boxes[1:] if box.start < box.end]
        self.is_control = self.has_tag("button") | outline.within(filter(self._is_form, filled))
        self.is_caption = outline.within(filter(_is_caption, filled)) & ~self.has_tag("table")
        words = np.array([each.text.count(" ") + 1 for each in passages])
        is_phrase = (words > 3) | (self.sizes > 12 * words + 6)  # Some scripts have no spaces.
        self.is_statement = (self.is_sentence | (is_phrase & ~self.is_dated)) & ~(
            self.is_heading | self.is_caption | self.is_control | (layout.links > 0.3)
        )
        self.children = defaultdict[int, list[Box]](list)  # those that hold text
        for box in filled:
            self.children[box.parent].append(box)

    def has_tag(self, *tags: str) -> Array:
        return np.isin(self.tags, tags)

    def boxes_around(self, passage: int) -> Iterator[Box]:
        """From the innermost out."""
        number = self.passages[passage].box
        while number:
            yield self.boxes[number]
            number = self.boxes[number].parent
        yield self.boxes[0]

    def _is_form(self, box: Box) -> bool:
        """A form to fill in, and not one that wraps a product or the whole page."""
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
    return bool(_DATE.search(text)) or (
        len(box.element) > 0 and box.element.find("time") is not None
    )
