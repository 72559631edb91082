"""Find the price and stock in an item page's visible text, for shops with no structured data.

Each price is scored by its markup and by its distance from the page's heading. Without a clear
winner there is no price, since a wrong one would raise a false alert.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from turbohtml import Element, Text

from nightcrawl.tasks.watches.parsing.amounts import SIGNED, is_struck, money, price_text
from nightcrawl.tasks.watches.parsing.cards import ancestors
from nightcrawl.tasks.watches.parsing.stock import availability_in
from nightcrawl.tasks.web.dom import contains, joined_text, own_texts, parent_of, spaced_text
from nightcrawl.tasks.web.selector import text_of

_PRICE = re.compile(
    r"price|preis|prix|preci[oe]|prezzo|pre[cç]o|prijs|cena|cijena|pris|fiyat", re.I
)
_CURRENT = re.compile(r"sale|now|current|final|special|actual|our|offer|deal|main|new|buy", re.I)
_OTHER_PRICE = re.compile(
    r"(?<![a-z])(?:regular|original|list|retail|market|before|sav(?:e|ings?)|unit|per|base"
    r"|shipping|delivery|instal+ments?|month(?:ly)?|financ\w+|points?|total|range|filter)(?![a-z])"
)
_ELSEWHERE = re.compile(
    r"related|recommend|similar|up-?sell|cross-?sell|carousel|slider|also|recent|accessor|bundle"
    r"|sponsor|mini-?cart|menu|review|compar|modal|popup|popover|footer",
    re.I,
)
_LABEL = re.compile(rf"{_PRICE.pattern}|판매가|特價|售價|特价|售价|価格", re.I)
_UNTAXED = re.compile(r"price-tax|(?:ex|excl\w*|without|no)-?(?:tax|vat)|netto")
_OTHER_WORDS = re.compile(
    r"^\+|\bex(?:cl\w*)?\.? (?:vat|tax)|\b(?:postage|netto|ht)\b"
    r"|\b(?:was|rrp|msrp|list price|save|off|shipping|delivery|orders?|over|month|mo|uvp|statt"
    r"|versand\w*|livraison|envío|spedizione)\b|/ ?(?:kg|l|100|m|oz|count)"
    r"|배송|적립|정가|原價|運費",
    re.I,
)
_BUY = re.compile(
    r"add[\s_-]*to[\s_-]*(?:\w+[\s_-]+)?(?:cart|basket|bag|trolley)|buy[\s_-]*(?:it )?now|warenkorb"
    r"|einkaufswagen|panier|carrito|cesta|carrello|carrinho|comprar|winkel(?:wagen|mand)|koszyka"
    r"|košaric|корзину|장바구니|구매하기|カートに|加入[購购]物",
    re.I,
)
_BARE = re.compile(r"\D{0,8}\d[\d.,\u2396 ]*\D{0,8}")
_UNSHOWN = ("script", "style", "noscript", "template", "select", "textarea", "title", "svg")
_MIN_SCORE, _MIN_LEAD, _SURE = 2.0, 0.5, 3.0
_SCORE = attrgetter("score")
_MOST_BUTTONS = 4
_MAX_LABEL = 60  # characters
_MAX_TEXTS = 20_000


class _Text(NamedTuple):
    node: Element
    at: int  # the number of characters of text before it


class _Price(NamedTuple):
    score: float
    written: str
    node: Element


class VisibleItem:
    def __init__(self, root: Element, separator: str | None = None) -> None:
        self._root, self._separator = root, separator

    @cached_property
    def _texts(self) -> list[_Text]:
        return list(_texts(self._root))

    @cached_property
    def heading(self) -> Element | None:
        """The heading that best matches the page's title."""
        title = self._root.select_one("title")
        words = set(re.findall(r"\w+", text_of(title).lower() if title else ""))

        def agreement(node: Element) -> float:
            own = set(re.findall(r"\w+", text_of(node).lower()))
            return len(own & words) ** 2 / len(own) + (node.tag == "h1") if own else -1

        headings = [h for h in self._root.select("h1, h2, [itemprop=name]") if not _is_a_teaser(h)]
        best = max(headings[:200], key=agreement, default=None)
        return best if best is not None and agreement(best) >= 1 else None

    @property
    def price(self) -> str | None:
        return self._best.written if self._best else None

    @cached_property
    def _best(self) -> _Price | None:
        found = defaultdict[Decimal, list[_Price]](list)
        for node, at, written in self._prices():
            if amount := money(written, self._separator)[0]:
                found[amount].append(_Price(self._score(node, at, written), written, node))
        ranked = []
        for same in found.values():
            best, repeated = max(same, key=_SCORE), sum(one.score > 0 for one in same) > 1
            ranked.append(best._replace(score=best.score + 0.3 * repeated))
        ranked.sort(key=_SCORE, reverse=True)
        least = max([_MIN_SCORE, *(one.score + _MIN_LEAD for one in ranked[1:2])])
        return ranked[0] if ranked and ranked[0].score >= least else None

    @cached_property
    def stock(self) -> str | None:
        marked = ":is([class*=stock i], [id*=stock i], [class*=availab i], [id*=availab i])"
        said = [
            text
            for node in self._root.select(f"body {marked}")[:200]
            if len(text := text_of(node)) < _MAX_LABEL and not _is_elsewhere(node)
            if availability_in(text)
        ]
        return said[0] if len(set(map(availability_in, said))) == 1 else None

    @cached_property
    def buttons(self) -> list[Element]:
        """The buttons for buying the page's own item."""
        found = self._root.select("button, input[type=submit], a[class*=btn], a[class*=button]")
        return [
            node
            for node in found
            if _BUY.search(f"{text_of(node)[:80]} {node.attr('value')} {node.attr('id')}")
            and not _is_elsewhere(node)
        ]

    def is_item(self, cards: list[Element]) -> bool:
        """Whether the page sells one item outside these `cards`, which are a listing's entries."""
        others = {card for card in cards if not contains(card, "h1")}

        def is_apart(node: Element) -> bool:
            return others.isdisjoint(ancestors(node))

        buttons, best = list(filter(is_apart, self.buttons)), self._best
        if best and is_apart(best.node):
            return len(buttons) <= _MOST_BUTTONS and (bool(buttons) or best.score >= _SURE)
        return self.heading is not None and 0 < len(buttons) == len(self.buttons) <= 2

    @cached_property
    def _heading_at(self) -> int | None:
        if self.heading is None:
            return None
        inside = set(self.heading.iter_elements(include_self=True))
        return next((text.at for text in self._texts if text.node in inside), None)

    def _prices(self) -> Iterator[tuple[Element, int, str]]:
        """Yield each smallest element that holds a whole price, with its offset and its text."""
        seen = set[Element]()
        for text in self._texts:
            if not re.search(r"\d", "".join(own_texts(text.node))):
                continue
            found = None
            for node in list(ancestors(text.node))[:4]:
                if len(joined_text(node)) > 2 * _MAX_LABEL:
                    break
                written = price_text(node)
                signed = SIGNED.findall(written.replace("\u2396", ","))
                if found and found[2] and not ("\u2396" in written and len(signed) == 1):
                    break
                if signed or (_BARE.fullmatch(written) and _PRICE.search(_names(node))):
                    found = node, written, bool(signed)
            if found and found[0] not in seen and not _is_struck_within(text.node):
                seen.add(found[0])
                yield found[0], text.at, found[1]

    def _score(self, node: Element, at: int, written: str) -> float:
        near = [_names(one) for one in list(ancestors(node))[:4]]
        priced = next((n for n, names in enumerate(near) if _PRICE.search(names)), None)
        score = 0 if priced is None else 2.5 - 0.4 * priced
        own = " ".join(near[: 2 if priced is None else priced + 1])
        score += bool(_CURRENT.search(own)) - 1.5 * bool(_OTHER_PRICE.search(own))
        beside = price_text(parent) if (parent := parent_of(node)) else ""
        alone = len(beside) < _MAX_LABEL and len(SIGNED.findall(beside)) <= 1
        words = beside if alone else written
        score += 1.5 * (priced is None and bool(_LABEL.search(beside[:_MAX_LABEL])))
        score -= 2.5 * bool(_OTHER_WORDS.search(words) or _UNTAXED.search(" ".join(near[:2])))
        score -= 2 * any(map(is_struck, list(ancestors(node))[:3]))
        score -= 1.5 * (len(written) > 25) + 5 * _is_elsewhere(node)
        if self._heading_at is not None:
            distance = at - self._heading_at
            score += 2.5 / (1 + (distance / 600 if distance >= 0 else -distance / 150)) - 0.5
        return score


def _texts(root: Element) -> Iterator[_Text]:
    """Yield the elements that directly contain text, in page order."""
    at = count = 0
    for node in root.descendants:
        parent = parent_of(node) if isinstance(node, Text) else None
        if parent and parent.tag not in _UNSHOWN and (words := node.text.strip()):
            yield _Text(parent, at)
            at, count = at + len(words) * (parent.tag != "option"), count + 1
            if count > _MAX_TEXTS:
                return


def _names(node: Element) -> str:
    names = " ".join(node.attr(name) or "" for name in ("class", "id", "itemprop", "data-testid"))
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "-", names).lower()


def _is_struck_within(node: Element) -> bool:
    return any(one.tag in ("del", "s", "strike") for one in list(ancestors(node))[:3])


def _is_a_teaser(heading: Element) -> bool:
    is_linked = contains(heading, "a[href]")
    return heading.tag != "h1" and (is_linked or _is_elsewhere(heading))


def _is_elsewhere(node: Element) -> bool:
    """Whether the element is in the site's navigation or footer, or in another item's card."""
    for depth, box in enumerate(ancestors(node)):
        if contains(box, "h1"):
            return False
        href = box.attr("href") or "#" if box.tag == "a" and depth else "#"
        hidden = "hidden" in box.attrs or box.tag in ("nav", "footer", "option")
        if hidden or not href.startswith(("#", "javascript")):
            return True
        if _ELSEWHERE.search(_names(box)) and contains(box, "a[href]:not([href^='#'])"):
            return True
        if depth < 6 and _is_a_card(box):
            return True
    return False


def _is_a_card(box: Element) -> bool:
    links = "a[href] img, :is(h2, h3, h4) a[href], a[href] :is(h2, h3, h4)"
    if box.parent is None or not contains(box, links):
        return False
    kind = box.tag, (box.attr("class") or "").split()[:1]
    siblings = (one for one in box.parent if not isinstance(one, Text))
    return any(
        isinstance(one, Element)
        and (one.tag, (one.attr("class") or "").split()[:1]) == kind
        and one != box
        and contains(one, links)
        and SIGNED.search(spaced_text(one))
        for one in islice(siblings, 6)
    )
