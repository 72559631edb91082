"""Find the elements that hold an article's body, and keep all that its author put in them.

Extractors keep paragraphs well, but lose the tables, short lists and warnings between them. Within
a body, the author's elements have no class, or a class from a known editor such as WordPress's.
Elements that the site's template inserts have the site's own classes.
"""

import re
from collections import Counter

import numpy as np

from nightcrawl.tasks.extract.html.choose.passage_table import PassageTable
from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.extract.html.outline import Box
from nightcrawl.tasks.extract.html.tree import HEADINGS, length

_WHOLE_TAGS = ("ul", "ol", "dl", "table", "pre", "blockquote", "details")
_TEXT_TAGS = (*_WHOLE_TAGS, "p", "figure", *HEADINGS)
_BODY_NAME = re.compile(r"(?:article|entry|post|story|blog)[-_]{0,2}(?:body|content|text)\b")
# The classes of WordPress's and Ghost's editors.
_EDITOR_CLASS = re.compile(
    r"\b(?:wp-block-|wp-caption|kg-card|has-\S*(?:align|size|color|cap)|is-style-)"
)
_MAX_NOTE_MARK = 6  # characters, as in [12]
_MAX_NOTE = 4  # passages
_MIN_REPEATS = 3  # paragraphs
_MIN_SHARE = 0.25  # of the chosen text, for an element with a single paragraph to count as a body


def whole_bodies(
    page: PassageTable, chosen: Array, allowed: Array, credible: Array, headline: int
) -> Array:
    """Add to the `chosen` passages the `allowed` ones that belong to the same body.

    If the markup does not show that the author wrote a passage, it must also be `credible`.
    """
    parents = page.layout.parents
    counts = Counter(parents[chosen & page.is_prose].tolist())
    shares = np.bincount(parents, page.sizes * chosen) / max(page.sizes[chosen].sum(), 1)
    bodies = {box for box, count in counts.items() if count > 1 or shares[box] > _MIN_SHARE}
    paragraphs = page.is_prose & allowed & credible & ~page.is_caption
    parts = _other_parts(page, bodies, paragraphs)
    kept: Array = chosen | (paragraphs & page.outline.within(page.boxes[box] for box in parts))
    is_kept_prose = kept & page.is_prose
    named = _named_bodies(page, bodies, headline)
    is_open = (allowed & ~kept).tolist()
    for body in bodies | parts | named:
        box = page.boxes[body]
        own = box.start + np.flatnonzero(is_kept_prose[box.span] & (parents[box.span] == body))
        if body not in named and not len(own):
            continue
        first, last = (box.start, box.end) if body in named else (own[0], own[-1])
        for child in page.children[body]:
            if not any(is_open[child.span]):
                continue
            if child.start >= first or body in parts:
                by_author = _by_author(page, child, credible, child.start < last)
            else:  # Be stricter above the first paragraph, because bylines are there too.
                by_author = _is_block(page, child) & (child.start > headline)
            kept[child.span] |= allowed[child.span] & by_author
    return kept


def repeated_bodies(page: PassageTable) -> Array:
    """Flag a second copy of the body, such as one that is meant for another screen size."""
    parents = page.layout.parents
    repeats = np.bincount(parents, page.is_prose & page.layout.is_repeat)
    is_copy = (repeats >= _MIN_REPEATS) & (repeats == np.bincount(parents, page.is_prose))
    repeated: Array = is_copy[parents] & page.layout.is_repeat
    return repeated


def _other_parts(page: PassageTable, bodies: set[int], paragraphs: Array) -> set[int]:
    """Find the other parts of a split body: elements with its class, or text-only siblings."""
    boxes = page.boxes
    names = {boxes[body].element.get("class") for body in bodies} - {None}
    around = {_wider(page, body) for body in bodies}
    is_text = page.has_tag(*_TEXT_TAGS, "li") & ~page.is_link
    own = np.array([boxes[passage.box].parent for passage in page.passages])
    return {
        holder
        for holder in set(own[paragraphs & page.has_tag("p")].tolist()) - bodies
        if boxes[holder].element.get("class") in names
        or (_wider(page, holder) in around and is_text[boxes[holder].span].all())
    }


def _wider(page: PassageTable, number: int) -> int:
    """The index of the nearest ancestor that holds more text than this box."""
    span = page.boxes[number].span
    while number and page.boxes[number].span == span:
        number = page.boxes[number].parent
    return number


def _named_bodies(page: PassageTable, bodies: set[int], headline: int) -> set[int]:
    """Find bodies by a class such as `post-content`. These need not contain any paragraph."""
    boxes = page.boxes
    named = [n for n in page.named(_BODY_NAME) if headline < boxes[n].start < boxes[n].end]
    starts = [boxes[body].start for body in bodies]
    for first in (boxes[number] for number in named[:1]):
        if not any(first.start <= start < first.end for start in starts):
            return {named[0], *bodies.intersection(named)}
    return bodies.intersection(named)


def _is_block(page: PassageTable, child: Box) -> Array:
    """Flag the passages of `child` that are tables or code, or were made by a known editor."""
    is_editors = bool(_EDITOR_CLASS.search(child.element.get("class", "")))
    tags = page.tags[child.span]
    is_block: Array = (tags == "table") | (tags == "pre") | is_editors
    return is_block


def _by_author(page: PassageTable, child: Box, credible: Array, is_among_paragraphs: bool) -> Array:
    """Flag the passages of `child`, an element of a body, that the author probably wrote."""
    span, element = child.span, child.element
    is_link = page.is_link[span]
    follows_colon = page.passages[child.start - 1].text.endswith((":", "："))
    is_bare = not element.get("class", "").strip() and element.find("figcaption[@class]") is None
    by_author: Array = _is_block(page, child) | ((page.tags[span] == "li") & follows_colon)
    if is_bare and child.tag in ("ul", "ol", "figure"):
        by_author[:] = True
    elif child.tag in _WHOLE_TAGS or (is_bare and child.tag in _TEXT_TAGS):
        is_plain = ~is_link & (is_bare or child.tag != "ul")  # A classed <ul> may be teasers.
        by_author |= is_plain | (credible[span] & (is_among_paragraphs or child.tag != "p"))
    elif is_among_paragraphs and not (is_link | page.is_caption[span]).any():
        by_author |= credible[span] | (page.is_statement[span] & (child.end - child.start == 1))
    return by_author


def whole_lists(page: PassageTable, kept: Array) -> Array:
    """Flag all items of each list that has most of its items kept."""
    lists = (box for box in page.boxes if box.tag in ("ul", "ol", "dl") and box.start < box.end)
    return page.outline.within(box for box in lists if kept[box.span].mean() > 0.5)


def footnotes(page: PassageTable, kept: Array) -> Array:
    """Flag the footnotes and references that kept paragraphs link to."""
    paragraphs = {page.passages[number].box for number in np.flatnonzero(kept & page.is_prose)}
    links = (link for box in paragraphs for link in page.boxes[box].element.iter("a"))
    marks = (link.get("href", "") for link in links if length(link) <= _MAX_NOTE_MARK)
    names = {href[1:] for href in marks if href.startswith("#")} - {""}
    notes = (box for box in page.boxes[1:] if box.element.get("id") in names) if names else ()
    return page.outline.within(box for box in notes if box.end - box.start <= _MAX_NOTE)
