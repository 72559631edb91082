"""The handler for HTML.

trafilatura is made for articles, and drops the prices, links and definitions that other pages
consist of. So it reads articles, and any other page keeps all that is not the site's furniture.
"""

from codecs import BOM_UTF8
from copy import copy

from lxml import etree

from nightcrawl.tasks.extract.content import Capture, Content, Quality, unreadable
from nightcrawl.tasks.extract.html import tree
from nightcrawl.tasks.extract.html.article import find_article
from nightcrawl.tasks.extract.html.facts import Facts, read_facts
from nightcrawl.tasks.extract.html.obstacles import find_obstacle
from nightcrawl.tasks.extract.html.prose import plain_body
from nightcrawl.tasks.extract.html.prune import length, main_region, strip_furniture, strip_unread
from nightcrawl.tasks.extract.html.render import Block, render
from nightcrawl.tasks.extract.html.tree import Element
from nightcrawl.tasks.extract.language import detect_language
from nightcrawl.tasks.web.charset import decode

_MIN_ARTICLE = 400  # characters
_MIN_ARTICLE_SHARE = 0.2  # of the text outside links; with less, trafilatura has missed the body
_HAS_PRICE = etree.XPath(
    "boolean(.//@class[contains(., 'price') or contains(., 'Price')] | .//@itemprop[. = 'price'])"
)


def read_html(capture: Capture) -> Content:
    markup = _as_utf8(capture)
    root = tree.parse(markup)
    if root is None:
        markup = tree.flatten(markup)
        root = tree.parse(markup)
    if root is None:
        return unreadable("too large to parse")
    facts = read_facts(root, capture.url)
    selected = tree.select(markup, capture.selector) if capture.selector else None
    if selected is not None:
        strip_unread(selected)
        body = render(selected)
    else:
        body = _main_content(root, facts)
    # What a selector finds is the page that the user expects, whatever its title says.
    expected = selected is not None and body.text
    obstacle = None if expected else find_obstacle(body.text, facts, markup)
    return Content(
        text=body.text,
        title=facts.title,
        markdown=body.markdown,
        language=detect_language(body.text, facts.language),
        published_at=facts.published_at,
        author=facts.author,
        description=facts.description,
        modified_at=facts.modified_at,
        quality=obstacle or Quality.OK,
    )


def _as_utf8(capture: Capture) -> bytes:
    text, codec = decode(capture.body, capture.content_type)
    as_sent = codec == "utf-8" and "\ufffd" not in text
    markup = capture.body if as_sent else text.encode(errors="replace")
    return tree.repair(markup.removeprefix(BOM_UTF8))


def _main_content(root: Element, facts: Facts) -> Block:
    strip_unread(root)
    region = main_region(root)
    if facts.is_article and _may_be_article(region, facts):
        body = plain_body(region, facts)
        if body is not None and length(body) >= _MIN_ARTICLE:
            return render(body)
    strip_furniture(region, facts)
    article = _article(region, facts) if _may_be_article(region, facts) else None
    return render(region if article is None else article)


def _may_be_article(region: Element, facts: Facts) -> bool:
    if facts.is_manual or facts.is_thread:
        return False
    marked = region.tag != "html"
    if facts.is_article:
        return not (marked and _HAS_PRICE(region))
    # With nothing declared, only unmarked prose needs finding among whatever else is there.
    if marked or facts.is_product or _HAS_PRICE(region) or len(region.findall(".//article")) > 2:
        return False
    prose = sum(size for size in map(length, region.iter("p")) if size > 100)
    return prose > 2 * _MIN_ARTICLE and region.find(".//pre") is None


def _article(region: Element, facts: Facts) -> Element | None:
    page = region.makeelement("html")
    page.append(copy(region))
    article = find_article(page)
    if article is None:
        return None
    kept, total = length(article), length(region)
    if not facts.is_article and total - kept < _MIN_ARTICLE:
        return None  # There was little to leave out, and it may be a heading or a stock count.
    if kept < _MIN_ARTICLE_SHARE * total:
        total -= sum(map(length, region.iter("a")))
    return article if kept >= max(_MIN_ARTICLE, _MIN_ARTICLE_SHARE * total) else None
