"""Find the availability on an item's page or card: in its words on stock, and in its buy button.

If these disagree there is no availability, since a style sheet may be hiding one of them.
"""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from turbohtml import Element

from nightcrawl.tasks.watches.parsing.cards import ancestors
from nightcrawl.tasks.watches.parsing.regions import Regions
from nightcrawl.tasks.watches.parsing.stock import Availability, availability_in, statements_in
from nightcrawl.tasks.watches.parsing.words import phrases, says, tokens
from nightcrawl.tasks.web.dom import spaced_text

# These patterns match class names.
_STOCK = re.compile(r"stock|avail|sold-?out|inventory|lager|dispon|voorraad|stok|dostep|nalich")
_ADDS = re.compile(r"add[-_]*(?:to|2)[-_]*(?:cart|basket|bag)|buy[-_]?(?:now|button|btn)")
_DISABLED = re.compile(r"(?<![\w:])(?:is-|btn-+)?disabled(?![\w:])")
# What is said in these is about one variant, a picture, a branch or a way of delivery.
_PARTS = re.compile(r"swatch|variation|size|image|media|in-?store|pickup|collect|deliver|shipping")

_ORDERS = re.compile(r"^#|^javascript|add|cart|basket|checkout", re.I)  # a link's target
_BUTTONS = "button, input:is([type=submit], [type=button], [type=image]), [role=button], "
_BUTTONS += "a:is([class*=btn i], [class*=button i], [class*=cart i], [class*=basket i], "
_BUTTONS += "[class*=buy i], [class*=cta i], [href^=javascript], [onclick])"
_MAX_STATEMENT = 100  # characters, as are the next two
_BEFORE, _AFTER = 100, 600  # how far from the heading or the price unmarked words count


class ShownStock(NamedTuple):
    availability: Availability | None
    is_marked: bool = False  # by a class name, so the page is surely about an item for sale


def buy_buttons(regions: Regions) -> list[Element]:
    """The buttons for buying the page's own item, including those that now say it is sold out."""

    def buys(node: Element) -> bool:
        if _ADDS.search(f"{regions.names(node)} {node.attr('name')}"):
            return not (label := _label(node)) or says(label, "buy", *Availability)
        if not _ORDERS.search(node.attr("href") or "#"):
            return False  # It only leads to a page where the item may be sold.
        words = tokens(_label(node))
        # A single word must come first, which it does not in "Where to buy".
        found = (one for one in phrases(words, "buy") if not one.start or one.end - one.start > 1)
        return any(len(words) - (one.end - one.start) <= 4 for one in found)

    found = regions.root.select(_BUTTONS)
    return [node for node in found if buys(node) and not regions.is_elsewhere(node)]


def stock_shown(regions: Regions, buttons: list[Element], price_at: int | None) -> ShownStock:
    anchors = [at for at in (regions.heading_at, price_at) if at is not None]
    statements = list(_statements(regions, set(buttons), anchors))
    marked = {one.availability for one in statements if one.is_marked}
    said = marked or {one.availability for one in statements} - {None}
    if Availability.SOLD_OUT in said:  # "Notify me when available" agrees with that.
        said -= {None}
    pressed = {_of_button(one, regions) for one in buttons if not regions.is_hidden(one)} - {None}
    if said == {Availability.PREORDER}:  # Such an item has a buy button too.
        pressed -= {Availability.IN_STOCK}
    verdicts = said | pressed
    return ShownStock(verdicts.pop() if len(verdicts) == 1 else None, bool(marked))


def _statements(
    regions: Regions, buttons: set[Element], anchors: list[int]
) -> Iterator[ShownStock]:
    for node, words, at in regions.texts:
        if len(words) > _MAX_STATEMENT or node.tag == "option":
            continue
        boxes = [box for box, _ in zip(ancestors(node), range(3), strict=False)]
        is_marked = any(_is_marked(box, regions) for box in boxes)
        if not (is_marked or any(-_BEFORE <= at - anchor <= _AFTER for anchor in anchors)):
            continue
        # "Coming soon" gives no availability, but puts a buy button in doubt.
        is_promise = is_marked and len(tokens(words)) <= 2 and says(words, "later")
        is_promise = is_promise and not node.matches("a, a *, button, button *")
        if not (is_promise or says(words, *Availability, "gone")):
            continue
        if not buttons.isdisjoint(boxes) or _is_about_a_part(boxes, regions):
            continue
        text = whole if len(whole := spaced_text(node)) <= _MAX_STATEMENT else words
        is_statement = (is_marked or _is_only_stock(text)) and list(statements_in(text))
        is_shown = not (regions.is_elsewhere(node) or regions.is_hidden(node))
        if (is_statement or is_promise) and is_shown:
            yield ShownStock(availability_in(text), is_marked)


def _is_marked(box: Element, regions: Regions) -> bool:
    """Some shops put the stock class on the whole item, which marks none of its texts."""
    return bool(_STOCK.search(regions.names(box))) and len(box.text) < 10 * _MAX_STATEMENT


def _is_only_stock(text: str) -> bool:
    """Whether the first sentence says little else, unlike "Available in four colours"."""
    words = tokens(re.split(r"[.!,。]", text)[0])
    found = phrases(words, *Availability, "gone", "negation", "neutral", "nearly", "later")
    known = {index for one in found for index in range(one.start, one.end)}
    others = [word for n, word in enumerate(words) if n not in known and not word.isdecimal()]
    return bool(found) and len(others) <= len(known) // 2


def _is_about_a_part(boxes: list[Element], regions: Regions) -> bool:
    return any(box.tag == "label" or _PARTS.search(regions.names(box)) for box in boxes)


def _of_button(button: Element, regions: Regions) -> Availability | None:
    """A disabled button proves nothing: it may be waiting for a size to be chosen."""
    label = _label(button)
    if says(label, Availability.SOLD_OUT, Availability.PREORDER, "negation", "later"):
        said = availability_in(label)
        return None if said is Availability.IN_STOCK else said
    is_disabled = (
        button.matches("[disabled], fieldset[disabled] *") or button.attr("aria-disabled") == "true"
    )
    if is_disabled or _DISABLED.search(regions.names(button)):
        return None
    return Availability.IN_STOCK if says(label, "buy") or not label else None


def _label(button: Element) -> str:
    labels = (button.attr(name) for name in ("aria-label", "title", "alt", "value"))
    pictured = (image.attr("alt") for image in button.select("img"))
    return (spaced_text(button) or next(filter(None, chain(labels, pictured)), ""))[:80]
