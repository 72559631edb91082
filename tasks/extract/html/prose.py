"""Recognise an article body that leaves nothing to decide, which spares a search of a big page."""

import re
from copy import copy

from lxml import etree

from nightcrawl.tasks.extract.html.prune import drop, strip_furniture
from nightcrawl.tasks.extract.html.tree import Element, length

_BODY_NAME = re.compile(r"(?:article|entry|post|story)[-_]{0,2}(?:[Bb]ody|[Cc]ontent|[Tt]ext)")
_ASIDES = ("figcaption", "aside", "button")
_PROSE = ("p", "h2", "h3", "h4", "ul", "ol", "blockquote", "pre", "table")
_MIN_LENGTH = 400  # characters
_MIN_PROSE_SHARE = 0.9
_MAX_LINK_SHARE = 0.15
_IS_BIG = etree.XPath("boolean(/descendant::*[200])")


def plain_body(region: Element) -> Element | None:
    """A copy of the element named as the article's body, if it is a plain run of paragraphs."""
    boxes = region.iter("div", "section", "article")
    named = next(filter(_is_named_body, boxes), None) if _IS_BIG(region) else None
    if named is None or _paragraph_text(named) <= _paragraph_text(region) / 2:
        return None
    names = named.get("class")
    twins = (box for box in boxes if box.get("class") == names and _is_named_body(box))
    continued = (box for box in named.itersiblings() if len(box.findall("p")) > 1)
    if any(_paragraph_text(box) > 60 for box in (*twins, *continued)):
        return None
    body = copy(named)
    etree.strip_elements(body, *_ASIDES, with_tail=False)
    drop(body, strip_furniture(body, is_manual=False))
    total = length(body)
    parents = {paragraph.getparent() for paragraph in body.iter("p")}
    prose = max((sum(map(length, p.iterchildren(*_PROSE))) for p in parents), default=0)
    links = sum(map(length, body.iter("a")))
    is_plain = prose > _MIN_PROSE_SHARE * total and links < _MAX_LINK_SHARE * total
    return body if is_plain and total >= _MIN_LENGTH else None


def _is_named_body(element: Element) -> bool:
    named = _BODY_NAME.search(element.get("class", ""))
    return bool(named or element.get("itemprop") == "articleBody")


def _paragraph_text(element: Element) -> int:
    return sum(len(paragraph.text or "") for paragraph in element.iter("p"))
