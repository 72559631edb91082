"""Find a page's headline, the box that holds its own content, and the menus around that."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.extract.html.outline import Box
from nightcrawl.tasks.extract.html.traits import Traits

_NO_HEADLINE = -1  # Every passage comes after it.
_MAX_HEADINGS = 40
_H1_WORTH = 12  # bytes that the title repeats
# Links, and passages that no extractor chose, place the content only if there is nothing else.
_LINK_WEIGHT, _UNCHOSEN_WEIGHT = 0.001, 0.01
_OUTLIERS = 0.1  # of the text, at either end, that may lie outside the box
_MIN_INDEX, _MIN_INDEX_SHARE = 10, 0.25  # links, or their share of the text
_MAX_MENU_ITEM = 40  # bytes


class OwnContent(NamedTuple):
    headline: int  # its passage
    box: Box
    passages: Array  # whether each is in the box
    menus: Array  # whether each is a link of a menu or of a table of contents


def find_own_content(
    page: Traits, title: str | None, chosen: Array, *, may_be_index: bool
) -> OwnContent:
    """An index is a page of links: those under its headline are content wherever they are."""
    unlinked = page.sizes * (1 + _LINK_WEIGHT - page.layout.links)
    words = unlinked * (chosen + _UNCHOSEN_WEIGHT * ~page.is_suspect)
    middle = max(_position(words, 0.5), _position(page.sizes * chosen, 0.5))
    headline = _headline(page, title, middle)
    is_above = page.index < headline
    below = page.is_link & ~is_above
    is_much = page.sizes[below].sum() > _MIN_INDEX_SHARE * page.sizes[~is_above].sum()
    is_most = is_much and below.sum() >= (page.is_link & is_above).sum()
    is_index = may_be_index and (is_most or below.sum() >= _MIN_INDEX)
    box = _content_box(page, headline, words * ~is_above)
    inside = page.outline.within([box])
    is_listed_above = is_above & page.has_tag("li") & ~(inside & (box.tag == "article"))
    is_apart = is_listed_above | (~inside & (is_above | (not is_index)))
    is_item = (page.is_link & is_apart) | (page.has_tag("button") & is_above)
    # The site's name and the labels of its search form stand among the menus above the content.
    last = np.flatnonzero(is_item & is_above & ~inside).max(initial=0)
    menus = (is_item | ((page.index < last) & ~page.is_statement)) & (page.sizes < _MAX_MENU_ITEM)
    return OwnContent(headline, box, inside, menus | _table_of_contents(page))


def _headline(page: Traits, title: str | None, middle: int) -> int:
    """The heading, above most of the text, that the title repeats most of; or else an <h1>."""
    title, scores = (title or "").casefold(), dict[int, float]()
    for number in np.flatnonzero(page.is_heading[: middle + 1])[:_MAX_HEADINGS].tolist():
        is_top = page.tags[number] == "h1" and not page.is_link[number]
        is_in_title = page.passages[number].text.casefold() in title
        if score := page.sizes[number] * is_in_title + _H1_WORTH * is_top:
            scores[number] = score
    # Of two with no text between them, the first is the site's name unless its box holds both.
    for first, second in reversed(list(pairwise(scores))):
        if not page.is_statement[first:second].any():
            holds_both = second < page.boxes[page.layout.parents[first]].end
            scores[first] = scores[first] + scores[second] if holds_both else scores[first] / 10
    return max(scores, key=scores.__getitem__, default=_NO_HEADLINE)


def _content_box(page: Traits, headline: int, weights: Array) -> Box:
    """The <article>, or else the smallest box, that holds the headline and the bulk of the text."""
    first, last = _position(weights, _OUTLIERS), _position(weights, 1 - _OUTLIERS)
    if headline != _NO_HEADLINE:
        first, last = headline, min(max(last, headline + 1), len(weights) - 1)
    around = [box for box in page.boxes_around(last) if box.start <= first]
    holders = (box for box in around if box.tag not in ("p", "li", "td", "pre"))
    return next((box for box in around if box.tag == "article"), next(holders, around[-1]))


def _position(weights: Array, share: float) -> int:
    """The passage in which this share of the weight is reached."""
    running = np.cumsum(weights)
    return int(np.searchsorted(running, share * running[-1]))


def _table_of_contents(page: Traits) -> Array:
    """Items that link to the page's own headings, in the same words, and the button above them."""
    headings = {page.passages[number].text for number in np.flatnonzero(page.is_heading)}
    found = page.is_link & page.has_tag("li")
    for number in np.flatnonzero(found):
        passage = page.passages[number]
        link = page.boxes[passage.box].element.find("a") if passage.text in headings else None
        found[number] = link is not None and link.get("href", "").startswith("#")
    contents: Array = found | (page.has_tag("button") & np.append(found[1:], False))
    return contents
