"""Find a page's headline, the element that holds its main content, and the menus around it."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nightcrawl.tasks.extract.html.choose.passage_table import PassageTable
from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.extract.html.outline import Box

_NO_HEADLINE = -1  # less than the index of every passage
_MAX_HEADINGS = 40
_H1_WORTH = 12  # An <h1> scores as much as this many bytes in common with the title.
# Links and unchosen passages have tiny weights: they locate the content only if nothing else does.
_LINK_WEIGHT, _UNCHOSEN_WEIGHT = 0.001, 0.01
_OUTLIERS = 0.1  # the share of the text, at either end, that may lie outside the content element
_MIN_INDEX, _MIN_INDEX_SHARE = 10, 0.25  # links, or their share of the text
_MAX_MENU_ITEM = 40  # bytes


class OwnContent(NamedTuple):
    headline: int  # the index of its passage
    box: Box
    passages: Array  # for each passage, whether it is in `box`
    menus: Array  # for each passage, whether it is a link in a menu or a table of contents


def find_own_content(
    page: PassageTable, title: str | None, chosen: Array, *, may_be_index: bool
) -> OwnContent:
    """On an index page, all links below the headline are content rather than menus."""
    unlinked = page.sizes * (1 + _LINK_WEIGHT - page.layout.links)
    words = unlinked * (chosen + _UNCHOSEN_WEIGHT * ~page.maybe_boilerplate)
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
    # The site's name and its search form's labels lie among the menus, so they count as menu too.
    last = np.flatnonzero(is_item & is_above & ~inside).max(initial=0)
    menus = (is_item | ((page.index < last) & ~page.is_statement)) & (page.sizes < _MAX_MENU_ITEM)
    return OwnContent(headline, box, inside, menus | _table_of_contents(page))


def _headline(page: PassageTable, title: str | None, middle: int) -> int:
    """The heading before passage `middle` that best matches the title, or else an <h1>."""
    title, scores = (title or "").casefold(), dict[int, float]()
    for number in np.flatnonzero(page.is_heading[: middle + 1])[:_MAX_HEADINGS].tolist():
        is_top = page.tags[number] == "h1" and not page.is_link[number]
        is_in_title = page.passages[number].text.casefold() in title
        if score := page.sizes[number] * is_in_title + _H1_WORTH * is_top:
            scores[number] = score
    # Of two headings with no statement between them, the first is probably the site's name, unless
    # the block around it holds the second too.
    for first, second in reversed(list(pairwise(scores))):
        if not page.is_statement[first:second].any():
            holds_both = second < page.boxes[page.layout.parents[first]].end
            scores[first] = scores[first] + scores[second] if holds_both else scores[first] / 10
    return max(scores, key=scores.__getitem__, default=_NO_HEADLINE)


def _content_box(page: PassageTable, headline: int, weights: Array) -> Box:
    """The <article>, or else the smallest box, that holds the headline and the bulk of the text."""
    first, last = _position(weights, _OUTLIERS), _position(weights, 1 - _OUTLIERS)
    if headline != _NO_HEADLINE:
        first, last = headline, min(max(last, headline + 1), len(weights) - 1)
    around = [box for box in page.boxes_around(last) if box.start <= first]
    holders = (box for box in around if box.tag not in ("p", "li", "td", "pre"))
    return next((box for box in around if box.tag == "article"), next(holders, around[-1]))


def _position(weights: Array, share: float) -> int:
    """The index of the passage at which the running total reaches this share of the weights."""
    running = np.cumsum(weights)
    return int(np.searchsorted(running, share * running[-1]))


def _table_of_contents(page: PassageTable) -> Array:
    """Flag list items that repeat and link to the page's own headings, and a button above them."""
    headings = {page.passages[number].text for number in np.flatnonzero(page.is_heading)}
    found = page.is_link & page.has_tag("li")
    for number in np.flatnonzero(found):
        passage = page.passages[number]
        link = page.boxes[passage.box].element.find("a") if passage.text in headings else None
        found[number] = link is not None and link.get("href", "").startswith("#")
    contents: Array = found | (page.has_tag("button") & np.append(found[1:], False))
    return contents
