"""Remove what a highlighter puts beside a block of code: line numbers, a badge, a button."""

from itertools import islice

from lxml import etree

from nightcrawl.tasks.extract.html import generators
from nightcrawl.tasks.extract.html.tree import Element, contains, has_loose_text
from nightcrawl.tasks.extract.html.write import code_blocks

_MAX_LEVELS = 2  # of wrappers around the code
_MAX_PARTS = 6  # children of the element that wraps a code block
_REMOVED = "gutter"


def remove_gutters(root: Element) -> None:
    found = False
    for pre in list(root.iter("pre")):
        for inner in (pre, *islice(pre.iterancestors(), _MAX_LEVELS)):
            box = inner.getparent()
            if box is None or box.tag not in ("div", "figure"):
                break
            if len(list(islice(box, _MAX_PARTS + 1))) > _MAX_PARTS or has_loose_text(box):
                break
            for other in box:
                if other is not inner and _is_decoration(other, pre):
                    other.tag, found = _REMOVED, True
            if len(box) > 1:
                break
    if found:
        etree.strip_elements(root, _REMOVED, with_tail=False)


def _is_decoration(other: Element, pre: Element) -> bool:
    if other.tag == "button":
        return len(other) < _MAX_PARTS and other.get("aria-expanded") is None
    words = (word for text in other.itertext() for word in text.split())
    first = next(words, "")
    if other.tag == "span" and first and first == code_blocks.language_of(pre):
        return next(words, None) is None
    if not (first.isdecimal() and len(first) < 7):
        return False
    count = 1
    for count, word in enumerate(words, 2):
        if word != str(int(first) + count - 1):
            return False
    if other.get("aria-hidden") == "true" or generators.GUTTER.search(other.get("class", "")):
        return True
    # Numbers in a <pre> of their own may be the program's output.
    is_output = contains(other, "pre", "code", "samp")
    return not is_output and 1 < count == code_blocks.read_code(pre).count("\n") + 1
