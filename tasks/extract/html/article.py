"""Find an article's body with trafilatura, and put back what it leaves out of one.

trafilatura rewrites what it keeps, and loses superscripts, spans and short items on the way. So it
only chooses among the passages, and they are written from the page's own tree.

`trafilatura.extract` copies the tree three times, looks for comments and writes text that we
would throw away. `find_article` is the three steps of it that choose the content.
"""

from collections import Counter
from copy import copy
from itertools import compress

from lxml import etree, html

from nightcrawl.tasks.extract.html.facts import Facts
from nightcrawl.tasks.extract.html.outline import Box, Outline, Passage
from nightcrawl.tasks.extract.html.tree import HEADINGS, Element, length, text_of

_KEY = 24  # characters by which a passage is known in trafilatura's text
_MIN_PROSE = 60  # characters
_TEXT_TAGS = {"p", "ul", "ol", "dl", "table", "pre", "blockquote", "details", *HEADINGS}
_MIN_ARTICLE = 400  # characters
_MIN_ARTICLE_SHARE = 0.2  # of the text outside links; with less, trafilatura has missed the body
_HAS_PRICE = etree.XPath(
    "boolean(.//@class[contains(., 'price') or contains(., 'Price')] | .//@itemprop[. = 'price'])"
)


def plain_article(outline: Outline, facts: Facts) -> list[bool] | None:
    """The passages of the article on a page with little markup, or None to keep them all."""
    region = outline.boxes[0].element
    if not _may_be_article(region, facts):
        return None
    chosen = _with_whole_body(outline, chosen_by_trafilatura(outline, region))
    sizes = [len(passage.text) for passage in outline.passages]
    kept, total = sum(compress(sizes, chosen)), sum(sizes)
    if kept == total or (not facts.is_article and total - kept < _MIN_ARTICLE):
        return None  # There was little to leave out, and it may be a heading or a stock count.
    total -= sum(passage.linked for passage in outline.passages)
    return chosen if kept >= max(_MIN_ARTICLE, _MIN_ARTICLE_SHARE * total) else None


def find_article(region: Element) -> Element | None:
    """trafilatura's tree of the article in a pruned region."""
    # Most pages never come here, and it is a fifth of a parser's start-up.
    from trafilatura.htmlprocessing import convert_tags, tree_cleaning
    from trafilatura.main_extractor import extract_content
    from trafilatura.settings import Extractor

    options = Extractor(fast=True, comments=False)
    page = html.Element(
        "html"
    )  # which makes all that it holds the HtmlElements that trafilatura needs
    page.append(copy(region))
    try:
        body, _ = extract_content(convert_tags(tree_cleaning(page, options), options), options)
    except ValueError:  # lxml refuses to move text that holds a control character, such as &#8;
        return None
    return body


def chosen_by_trafilatura(outline: Outline, within: Element) -> list[bool]:
    article = find_article(within)
    keys = set()
    for element in () if article is None else article.iter():
        keys |= {_key(text_of(element)), _key(element.text), _key(element.tail)}
    return [_key(passage.text) in keys for passage in outline.passages]


def _may_be_article(region: Element, facts: Facts) -> bool:
    if facts.is_thread:
        return False
    marked = region.tag != "html"
    if facts.is_article:
        return not (marked and _HAS_PRICE(region))
    # With nothing declared, only unmarked prose needs finding among whatever else is there.
    if marked or facts.is_product or _HAS_PRICE(region) or len(region.findall(".//article")) > 2:
        return False
    prose = sum(size for size in map(length, region.iter("p")) if size > 100)
    return prose > 2 * _MIN_ARTICLE and region.find(".//pre") is None


def _with_whole_body(outline: Outline, kept: list[bool]) -> list[bool]:
    """Add all that stands among the kept paragraphs, and the other parts of a split body."""
    boxes, passages = outline.boxes, outline.passages
    prose = [n for n, each in enumerate(passages) if _is_prose(each, boxes[each.box])]
    holders = Counter(boxes[passages[n].box].parent for n in prose if kept[n])
    bodies = {holder for holder, count in holders.items() if count > 1 or len(holders) == 1}
    kinds = {boxes[body].element.get("class") for body in bodies} - {None}
    articles = {_article_around(boxes[body]) for body in bodies} - {None}
    for holder in {boxes[passages[n].box].parent for n in prose}:
        if (
            boxes[holder].element.get("class") in kinds
            or _article_around(boxes[holder]) in articles
        ):
            bodies.add(holder)
    whole = [keep or each.box in bodies for keep, each in zip(kept, passages, strict=True)]
    for box in boxes[1:]:
        own = passages[box.start : box.end] if box.parent in bodies else []
        if own and (box.tag in _TEXT_TAGS or _is_text(own, box)):
            whole[box.start : box.end] = [True] * len(own)
    return whole


def _is_prose(passage: Passage, box: Box) -> bool:
    return box.tag == "p" and len(passage.text) - 2 * passage.linked > _MIN_PROSE


def _is_text(passages: list[Passage], box: Box) -> bool:
    """Whether a box in an article's body is a part of it, such as a note or a table's frame."""
    if sum(len(each.text) - 2 * each.linked for each in passages) <= 0:
        return False
    inner = box.element.iter(*_TEXT_TAGS, "math", "figcaption")
    return not box.names or next(inner, None) is not None


def _article_around(box: Box) -> Element | None:
    return box.element if box.tag == "article" else next(box.element.iterancestors("article"), None)


def _key(text: str | None) -> str:
    return "".join((text or "").lstrip()[: 8 * _KEY].split())[:_KEY]
