"""Recognise an article body that leaves nothing to decide, which spares trafilatura's search."""

import re
from copy import copy

from lxml import etree

from nightcrawl.tasks.extract.html.facts import Facts
from nightcrawl.tasks.extract.html.prune import length, strip_furniture
from nightcrawl.tasks.extract.html.tree import Element

_BODY_NAME = re.compile(r"(?:article|entry|post|story)[-_]{0,2}(?:[Bb]ody|[Cc]ontent|[Tt]ext)")
_ASIDES = ("figure", "figcaption", "aside", "button")
_PROSE = ("p", "h2", "h3", "h4", "ul", "ol", "blockquote", "pre", "table")
_MIN_PROSE_SHARE = 0.9
_MAX_LINK_SHARE = 0.15


def plain_body(region: Element, facts: Facts) -> Element | None:
    """A copy of the element named as the article's body, if it is a plain run of paragraphs."""
    named = next(filter(_is_named_body, region.iter("div", "section", "article")), None)
    if named is None or _paragraph_text(named) <= _paragraph_text(region) / 2:
        return None
    body = copy(named)
    for figure in body.findall(".//figure"):
        if next(figure.iter("table", "pre", "blockquote"), None) is not None:
            figure.tag = "div"
    etree.strip_elements(body, *_ASIDES, with_tail=False)
    strip_furniture(body, facts)
    total = length(body)
    parents = {paragraph.getparent() for paragraph in body.iter("p")}
    prose = max((sum(map(length, p.iterchildren(*_PROSE))) for p in parents), default=0)
    links = sum(map(length, body.iter("a")))
    return body if prose > _MIN_PROSE_SHARE * total and links < _MAX_LINK_SHARE * total else None


def _is_named_body(element: Element) -> bool:
    named = _BODY_NAME.search(element.get("class", ""))
    return bool(named or element.get("itemprop") == "articleBody")


def _paragraph_text(element: Element) -> int:
    return sum(len(paragraph.text or "") for paragraph in element.iter("p"))
