"""Find a listing's entries without a selector. A card is a repeated element with a link."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from turbohtml import Element

from nightcrawl.tasks.watches.parsing.amounts import has_amount
from nightcrawl.tasks.web.dom import contains, own_texts, parent_of, select, spaced_text
from nightcrawl.tasks.web.selector import text_of

Resolve = Callable[[str], str | None]

_BOILERPLATE = "nav, aside, body > header, body > footer, [role=navigation], [role=banner]"
_ACTION = re.compile(r"add[-_]?to|[/=_-](cart|basket|wish_?list|compare|login)([/?&.]|$)", re.I)
_WORD = re.compile(r"[^\W\d]{2}")
_STOCK_MARK = re.compile(r"sold|stock|sale|avail|품절", re.I)
_MAY_SHOW_STOCK = ":is([class], [alt], [src], [disabled])"


def find_layout(root: Element, resolve: Resolve) -> str | None:
    """Return the tag path at which most cards lie. Prices count most, then images."""
    ranked = []
    for place, boxes in _places(root).items():
        linked = {url: box for box in boxes if (url := link_of(box, resolve))}
        priced = sum(shows_price(box) for box in linked.values())
        pictured = sum(contains(box, "img") for box in linked.values())
        # Of nested elements prefer the outer, unless there is only one, which is the whole page.
        depth = place.count(">")
        if priced or len(linked) > 1:
            ranked.append((priced, pictured, len(linked), -depth if boxes[1:] else depth, place))
    return max(ranked)[-1] if ranked else None


def cards_at(root: Element, layout: str) -> list[Element]:
    return _places(root).get(layout, [])


def cards_around(links: list[tuple[Element, str]]) -> list[Element]:
    """For each link and its item's code, return the largest ancestor with no other item's link."""
    codes: dict[Element, set[str]] = defaultdict(set)
    for link, code in links:
        for box in ancestors(link):
            codes[box].add(code)
    return [
        [link, *(box for box in ancestors(link) if len(codes[box]) == 1)][-1] for link, _ in links
    ]


def link_of(card: Element, resolve: Resolve) -> str | None:
    """A card's URL: the link in its heading, or else the link with an image or the most text."""
    weights: Counter[str] = Counter()
    for link in select(card, "a[href]"):
        href = (link.attr("href") or "#").strip()
        if not href.startswith("#") and not _ACTION.search(href) and (url := resolve(href)):
            heading = link.matches(":is(h2, h3, h4) > *") or contains(link, "h2, h3, h4")
            pictured = contains(link, "img")
            weights[url] += 1 + min(len(text_of(link)), 50) + 60 * pictured + 200 * heading
    return max(weights, key=weights.__getitem__, default=None)


def name_of(card: Element, links: list[Element]) -> str | None:
    """The longest of the card's headings, or else of its titles and `links`, or of its images."""
    titles = card.select("[class*=title i], [class*=name i]")
    inside = (one for link in links for one in link.iter_elements(include_self=True))
    leaves = [one for one in inside if "".join(own_texts(one)).strip()]
    for texts in (
        map(spaced_text, card.select("h2, h3, h4, h5")),
        map(spaced_text, [one for one in titles if not one.select_one("div, p")] + leaves),
        (image.attr("alt") or "" for image in card.select("img[alt]")),
    ):
        if names := [text for text in texts if _WORD.search(text) and not has_amount(text)]:
            return max(names, key=len)
    return None


def shows_price(card: Element) -> bool:
    return has_amount(spaced_text(card))


def signature_of(card: Element) -> str:
    """A card's text and stock icons. Other markup is left out: it varies with the position."""
    marks = (
        word
        for node in select(card, _MAY_SHOW_STOCK)
        for name in node.attrs
        if name in ("class", "alt", "src", "disabled")
        for word in ([name] if name == "disabled" else (node.attr(name) or "").split())
        if name == "disabled" or _STOCK_MARK.search(word)
    )
    return " ".join([text_of(card), *marks])


def _places(root: Element) -> dict[str, list[Element]]:
    """Group the elements that contain a link, by tag path and by their parent's first class."""
    boilerplate = set(select(root, _BOILERPLATE))
    places: dict[str, dict[Element, None]] = defaultdict(dict)  # ordered sets
    for link in root.select("body a[href]"):
        boxes = list(ancestors(link))[::-1]
        if boilerplate.isdisjoint(boxes):
            path = kind = ""
            for box in boxes:
                path += f">{box.tag}"
                places[f"{path} in {kind}"][box] = None
                kind = next(iter((box.attr("class") or "").split()), "")
    return {place: list(boxes) for place, boxes in places.items()}


def ancestors(node: Element | None) -> Iterator[Element]:
    """Yield the node itself, and then its ancestors below <body>."""
    while node is not None and node.tag not in ("body", "html"):
        yield node
        node = parent_of(node)
