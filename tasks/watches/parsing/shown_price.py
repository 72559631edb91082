"""Find the price in the text of an item's page or card, for shops with no structured data.

Each amount is scored by its markup, the words beside it and its distance from the heading. Without
a clear winner there is no price, since a wrong one would raise a false alert.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from turbohtml import Element, Node, Text

from nightcrawl.tasks.watches.parsing.amounts import (
    POINT,
    amounts_in,
    has_amount,
    is_aside,
    is_struck,
    money,
    price_text,
    value_of,
)
from nightcrawl.tasks.watches.parsing.cards import ancestors
from nightcrawl.tasks.watches.parsing.regions import Regions
from nightcrawl.tasks.watches.parsing.words import says, tokens
from nightcrawl.tasks.web.dom import contains, parent_of, spaced_text

# These patterns match class names.
_PRICE = re.compile(r"price|preis|prix|preci[oe]|prezzo|pre[cç]o|prijs|cena|cijena|pris|fiyat")
_CURRENT = re.compile(r"sale|now|current|final|special|actual|our|offer|deal|main|new|buy")
_OTHER_PRICE = re.compile(
    r"(?<![a-z])(?:regular|original|list|retail|market|before|sav(?:e|ings?)|unit|per|base"
    r"|shipping|delivery|instal+ments?|month(?:ly)?|financ\w+|credit|points?|total|range|filter"
    r"|coupon|member)(?![a-z])"
)
_UNTAXED = re.compile(r"price-tax|(?:ex|excl\w*|without|no)-?(?:tax|vat)|netto")

_BARE = re.compile(rf"\D{{0,8}}\d[\d.,٬٫{POINT} ]*\D{{0,8}}")
_DIGIT = re.compile(r"\d")
_BLOCKS = {"div", "p", "li", "tr", "dd", "section"}
_MIN_SCORE, _MIN_LEAD = 2.0, 0.5
_MAX_LABEL = 60  # characters, as are the next two
_UNDER_HEADING, _SIDE_BY_SIDE = 500, 80
_RANK = attrgetter("rank")


class ShownPrice(NamedTuple):
    amount: Decimal
    sign: str | None
    node: Element
    at: int
    before: str  # the words beside it
    after: str
    score: float = 0
    is_first: bool = False  # It comes first under the heading, or is next to the one that does.

    @property
    def rank(self) -> float:
        return self.score + 1.2 * self.is_first


def price_on_page(regions: Regions, separator: str | None) -> ShownPrice | None:
    own = (one for one in _candidates(regions, separator) if not regions.is_elsewhere(one.node))
    found = _scored(list(own), regions)
    if (heading_at := regions.heading_at) is None:
        return _winner(found, _MIN_SCORE)
    # The first plain amount under the heading needs no class name. Its neighbours are its rivals.
    plain = [one for one in found if one.score >= 0 and one.sign and one.at >= heading_at]
    first = next((one.at for one in plain if one.at - heading_at < _UNDER_HEADING), None)
    for index, one in enumerate(found):
        distance = one.at - heading_at
        nearness = 2.5 / (1 + (distance / 600 if distance >= 0 else -distance / 150)) - 0.5
        leads = first is not None and one.score >= 0 and 0 <= one.at - first < _SIDE_BY_SIDE
        found[index] = one._replace(score=one.score + nearness, is_first=leads)
    return _winner(found, _MIN_SCORE)


def price_on_card(regions: Regions, separator: str | None) -> ShownPrice | None:
    return _winner(_scored(list(_candidates(regions, separator)), regions), 0)


def _winner(found: list[ShownPrice], least: float) -> ShownPrice | None:
    by_amount = defaultdict[Decimal, list[ShownPrice]](list)
    for one in found:
        by_amount[one.amount].append(one)
    ranked = []
    for same in by_amount.values():
        best, repeated = max(same, key=_RANK), sum(one.score > 0 for one in same) > 1
        sign = best.sign or next(filter(None, (one.sign for one in same)), None)
        ranked.append(best._replace(score=best.score + 0.3 * repeated, sign=sign))
    ranked.sort(key=_RANK, reverse=True)
    least = max([least, *(one.rank + _MIN_LEAD for one in ranked[1:2])])
    return ranked[0] if ranked and ranked[0].rank >= least else None


def _candidates(regions: Regions, separator: str | None) -> Iterator[ShownPrice]:
    """Yield the amounts of each smallest element that holds a whole one."""
    seen = set[Element]()
    for text in regions.texts:
        if len(text.words) > 2 * _MAX_LABEL or not _DIGIT.search(text.words):
            continue
        if not (holder := _holder(text.node, regions)) or holder[0] in seen:
            continue
        node, written = holder
        seen.add(node)
        if any(one.tag in ("del", "s", "strike") for one in list(ancestors(text.node))[:3]):
            continue
        before, after = _words_around(node, regions.root)
        signed = amounts_in(written)
        for one in signed:
            lead = f"{before} {one.before}" if one is signed[0] else one.before
            tail = f"{one.after} {after}" if one is signed[-1] else one.after
            if amount := value_of(one.number, one.sign, separator):
                yield ShownPrice(amount, one.sign, node, text.at, lead, tail)
        if not signed and (bare := money(written, separator))[0]:
            lead, *_, tail = _DIGIT.split(written)
            if tokens(tail) and not (bare[1] or says(tail, "price")):
                continue  # It counts something, as "957 sold" does.
            yield ShownPrice(bare[0], bare[1], node, text.at, f"{before} {lead}", f"{tail} {after}")


def _holder(start: Element, regions: Regions) -> tuple[Element, str] | None:
    """The smallest element around a number that has its sign and its cents, with its text."""
    found, is_signed = None, False
    for node, _ in zip(ancestors(start), range(4), strict=False):
        spaced = " ".join(" ".join(islice(node.stripped_strings, 2 * _MAX_LABEL)).split())
        if len(spaced) > 2 * _MAX_LABEL:
            break
        is_priced = bool(_PRICE.search(regions.names(node)))
        if not (is_priced or has_amount(spaced)):
            continue
        signed = amounts_in(written := price_text(node))
        if is_signed and not (POINT in written and len(signed) == 1):
            break
        # A rating or a name's number is no part of the price that stands beside it.
        if (
            not is_signed
            and node != start
            and any(has_amount(one.text) for one in node if isinstance(one, Element))
        ):
            break
        if signed or (is_priced and _BARE.fullmatch(written) and "%" not in written):
            found, is_signed = (node, written), bool(signed)
        if node == regions.root:
            break
    return found


def _words_around(node: Element, root: Element) -> tuple[str, str]:
    """The text on each side of a price, as far as its row goes and up to any other amount."""
    before = after = ""
    for box, _ in zip(ancestors(node), range(4), strict=False):
        if box == root or (parent := parent_of(box)) is None:
            break
        earlier, later = box.previous_siblings, box.next_siblings
        if box.tag in _BLOCKS:  # Its label may be the block beside it, if the two are a pair.
            blocks = islice((one for one in parent if isinstance(one, Element)), 3)
            if not tokens(before + after) and (box.tag == "dd" or len(list(blocks)) == 2):
                before = "".join(_run_of(earlier, 1))
                after = "" if box.tag == "dd" else "".join(_run_of(later, 1))
            break
        before = " ".join([*reversed(_run_of(earlier, 4)), before])
        after = " ".join([after, *_run_of(later, 4)])
        if len(amounts_in(" ".join(islice(parent.stripped_strings, 20))[: 4 * _MAX_LABEL])) > 1:
            break
    return before, _if_brief(after)


def _if_brief(after: str) -> str:
    """A long text after a price is a remark, as "Delivery in two days" is, and no label."""
    return after if len(tokens(after)) <= 3 or after.lstrip()[:1] in "/x×" else ""


def _run_of(siblings: Iterable[Node], most: int) -> list[str]:
    """The short texts of the first siblings, up to a heading, a link or another amount."""
    texts = list[str]()
    for one in siblings:
        if not isinstance(one, Element | Text) or getattr(one, "tag", "") in ("script", "style"):
            continue
        text = " ".join(one.data.split()) if isinstance(one, Text) else spaced_text(one)
        ends = isinstance(one, Element) and contains(one, "h1, h2, h3, h4, a[href], button, br")
        if ends or len(text) > _MAX_LABEL or len(texts) == most or has_amount(text):
            break
        texts += [text] * bool(text)
    return texts


def _scored(found: list[ShownPrice], regions: Regions) -> list[ShownPrice]:
    """A number with no sign counts for less, unless it is shown with a sign too or all lack one."""
    amounts = {one.amount for one in found}
    signed = {one.amount for one in found if one.sign} or amounts
    return [
        one._replace(score=_score(one, regions, amounts) - 1.5 * (one.amount not in signed))
        for one in found
    ]


def _score(price: ShownPrice, regions: Regions, amounts: set[Decimal]) -> float:
    boxes = list(ancestors(price.node))[:4]
    near = list(map(regions.names, boxes))
    priced = next((n for n, names in enumerate(near) if _PRICE.search(names)), None)
    score = 1.5 * says(price.before, "price") if priced is None else 2.5 - 0.4 * priced
    marked = " ".join(near[: 2 if priced is None else priced + 1])
    score += bool(_CURRENT.search(marked)) - 1.5 * bool(_OTHER_PRICE.search(marked))
    is_other = is_aside(price.before, price.after) or _is_a_part(price, amounts)
    score -= 4 * is_other + 2.5 * bool(_UNTAXED.search(" ".join(near[:2])))
    score -= 2 * any(map(is_struck, boxes[:3])) + 1.5 * regions.is_hidden(price.node)
    return score - 1.5 * (len(spaced_text(price.node)) > 30)


def _is_a_part(price: ShownPrice, amounts: set[Decimal]) -> bool:
    """Whether a count beside the amount multiplies it to another one, as an instalment's does."""
    words = (*tokens(price.before)[-4:], *tokens(price.after)[:3])
    counts = {int(word) for word in words if word.isdecimal() and len(word) < 3} - {0, 1}
    totals = (count * price.amount for count in counts)
    return any(abs(total - other) <= other / 100 for total in totals for other in amounts)
