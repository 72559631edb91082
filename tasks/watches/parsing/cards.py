"""Find a listing's entries without a selector. A card is a repeated element with a link."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from selectolax.lexbor import LexborNode

from nightcrawl.tasks.web.selector import text_of

Resolve = Callable[[str], str | None]

_SIGN = r"[$€£¥₩₹₽₺₴₪₫฿₱￦￥원円元]|\b(?:USD|EUR|GBP|CHF|KRW|JPY|zł|Kč|kr|Ft|Rp|Rs)\b"
_PRICE = re.compile(rf"(?:{_SIGN})\.?\s?\d|\d\s?(?:{_SIGN})")
_BOILERPLATE = "nav, aside, body > header, body > footer, [role=navigation], [role=banner]"
_ACTION = re.compile(r"add[-_]?to|[/=_-](cart|basket|wish_?list|compare|login)([/?&.]|$)", re.I)
_STOCK_MARK = re.compile(r"sold|stock|sale|avail|품절", re.I)
_MAY_SHOW_STOCK = ":is([class], [alt], [src], [disabled])"


def find_layout(root: LexborNode, resolve: Resolve) -> str | None:
    """Return the tag path at which most cards lie. Prices count most, then images."""
    ranked = []
    for place, boxes in _places(root).items():
        linked = {url: box for box in boxes if (url := link_of(box, resolve))}
        priced = sum(shows_price(box) for box in linked.values())
        pictured = sum(box.css_first("img") is not None for box in linked.values())
        # Of nested elements prefer the outer, unless there is only one, which is the whole page.
        depth = place.count(">")
        if priced or len(linked) > 1:
            ranked.append((priced, pictured, len(linked), -depth if boxes[1:] else depth, place))
    return max(ranked)[-1] if ranked else None


def cards_at(root: LexborNode, layout: str) -> list[LexborNode]:
    return _places(root).get(layout, [])


def cards_around(links: list[tuple[LexborNode, str]]) -> list[LexborNode]:
    """For each link and its item's code, return the largest ancestor with no other item's link."""
    codes: dict[int, set[str]] = defaultdict(set)
    for link, code in links:
        for box in ancestors(link):
            codes[box.mem_id].add(code)
    return [
        [link, *(box for box in ancestors(link) if len(codes[box.mem_id]) == 1)][-1]
        for link, _ in links
    ]


def link_of(card: LexborNode, resolve: Resolve) -> str | None:
    """A card's URL: the link in its heading, or else the link with an image or the most text."""
    weights: Counter[str] = Counter()
    for link in card.css("a[href]"):
        href = (link.attributes.get("href") or "#").strip()
        if not href.startswith("#") and not _ACTION.search(href) and (url := resolve(href)):
            parent = link.parent.tag if link.parent else None
            heading = parent in ("h2", "h3", "h4") or link.css_first("h2, h3, h4") is not None
            pictured = link.css_first("img") is not None
            weights[url] += 1 + min(len(text_of(link)), 50) + 60 * pictured + 200 * heading
    return max(weights, key=weights.__getitem__, default=None)


def shows_price(card: LexborNode) -> bool:
    return bool(_PRICE.search(" ".join(card.text(separator=" ").split())))


def signature_of(card: LexborNode) -> str:
    """A card's text and stock icons. Other markup is left out: it varies with the position."""
    marks = (
        word
        for node in card.css(_MAY_SHOW_STOCK)
        for name, value in node.attributes.items()
        if name in ("class", "alt", "src", "disabled")
        for word in ([name] if name == "disabled" else (value or "").split())
        if name == "disabled" or _STOCK_MARK.search(word)
    )
    return " ".join([text_of(card), *marks])


def _places(root: LexborNode) -> dict[str, list[LexborNode]]:
    """Group the elements that contain a link, by tag path and by their parent's first class."""
    boilerplate = {node.mem_id for node in root.css(_BOILERPLATE)}
    places: dict[str, dict[int, LexborNode]] = defaultdict(dict)
    for link in root.css("body a[href]"):
        boxes = list(ancestors(link))[::-1]
        if boilerplate.isdisjoint(box.mem_id for box in boxes):
            path = kind = ""
            for box in boxes:
                path += f">{box.tag}"
                places[f"{path} in {kind}"][box.mem_id] = box
                kind = next(iter((box.attributes.get("class") or "").split()), "")
    return {place: list(boxes.values()) for place, boxes in places.items()}


def ancestors(node: LexborNode | None) -> Iterator[LexborNode]:
    """Yield the node itself, and then its ancestors below <body>."""
    while node is not None and node.tag not in ("body", "html"):
        yield node
        node = node.parent
