"""Keep the short passages that the extractors tend to lose: labelled values, prices and stock."""

from collections import Counter

import numpy as np

from nightcrawl.tasks.extract.html.choose.own_content import OwnContent
from nightcrawl.tasks.extract.html.choose.passage_table import PassageTable
from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.web.text.prices import PRICE, STOCK

SHORT = 60  # bytes of a value, a price or a badge
_MAX_LABEL = 40  # bytes
_NEAR_HEADLINE = 15  # passages in which a product's price is sought


def labelled_values(page: PassageTable, own: OwnContent) -> Array:
    """Flag both parts of each pair such as "Status:" and "Open", and tables with row headers."""
    texts = [passage.text for passage in page.passages]
    counts = Counter(texts)  # A repeated label belongs to an author's profile or a product card.
    is_label = (page.sizes < _MAX_LABEL) & ~page.is_link & ~page.is_heading
    is_label &= np.array([counts[text] == 1 for text in texts])
    found = np.zeros(len(texts), bool)
    for number in np.flatnonzero(is_label[:-1] & (page.sizes[1:] < SHORT)).tolist():
        box = page.boxes[page.passages[number].box]
        is_pair = page.boxes[page.layout.parents[number]].span == slice(number, number + 2)
        is_named = texts[number].endswith((":", "：")) or "label" in box.names
        is_term = is_pair and len(texts[number].split()) < 3 and box.tag != "li"
        if (
            box.tag in ("dt", "th")
            or (is_pair and is_named)
            or (is_term and own.box.start <= number < own.box.end + 2)
        ):
            found[number : number + 2] = True
    for number in np.flatnonzero((page.sizes < _MAX_LABEL + SHORT) & ~page.is_link).tolist():
        label, _, value = texts[number].replace("：", ": ").partition(": ")
        found[number] |= bool(value) and len(label.split()) <= 2 and page.sizes[number] < SHORT
    for number in np.flatnonzero(page.has_tag("table")).tolist():
        table = page.boxes[page.passages[number].box].element
        found[number] |= table.find(".//th") is not None and table.find(".//thead") is None
    found &= ~page.is_control & ~page.is_caption & (own.passages | (page.index > own.headline))
    return found


def badges(page: PassageTable, kept: Array, headline: int) -> Array:
    """Flag the few short lines between the headline and the text, such as "Sold out"."""
    below = page.index > headline
    first = (below & kept & page.is_statement).argmax()
    is_near = headline >= 0 and first - headline <= _NEAR_HEADLINE
    between: Array = below & (page.index < first) & (page.sizes < SHORT) & ~page.is_link & is_near
    return between


def labels(page: PassageTable, kept: Array) -> Array:
    """Flag the heading or label of each kept passage.

    Without it, the passage would seem to belong to the text before it.
    """
    found, first = np.zeros_like(kept), kept.argmax()
    for box in page.boxes:
        start, end = box.start, box.end
        if not first < start < end:
            continue
        if (page.is_heading[start] and end - start == 1) or box.tag == "dt":
            found[box.span] |= end < len(kept) and kept[end]
        elif end - start == 2 and kept[start + 1] and page.sizes[start] < SHORT / 2:
            found[start] |= not page.passages[start].linked and page.sizes[start + 1] < SHORT
    return found


def offers(page: PassageTable, kept: Array, page_type: str, headline: int) -> Array:
    """Flag a product's price and stock, or the prices of a collection's items."""
    found, chosen = np.zeros_like(kept), np.flatnonzero(kept)
    texts = [passage.text for passage in page.passages]
    near = np.flatnonzero(page.sizes < SHORT)
    if page_type == "collection" and len(chosen):
        for number in near[(near >= chosen[0]) & (near < chosen[-1] + 4)]:
            follows_kept = kept[max(number - 4, 0) : number].any()
            found[number] = follows_kept and bool(PRICE.search(texts[number]))
    elif page_type == "product":
        near = near[(near >= headline) & (near < headline + _NEAR_HEADLINE)]
        if prices := [number for number in near if PRICE.search(texts[number])]:
            # Look past the first price, since a product on sale shows an old and a new one.
            for number in near[(near >= prices[0]) & (near < prices[0] + 4)]:
                found[number] = number in prices or bool(STOCK.search(texts[number]))
    return found
