"""Remove what surrounds a page's content: code, navigation, adverts and banners."""

import re
from functools import lru_cache

from lxml import etree

from nightcrawl.tasks.extract.html.facts import Facts
from nightcrawl.tasks.extract.html.tree import Element

_UNREAD = (
    *("script", "style", "title", "svg", "noscript", "template", "iframe", "object", "canvas"),
    *("audio", "video", "select", "datalist", "textarea", "rt", "rp", "annotation"),
)
# libxml2 does not know that some of these are void, and puts the text that follows inside them.
_VOID = ("meta", "link", "img", "input", "source", "track", "embed", "wbr", "picture", "base")
_BOXES = (
    *("div", "section", "ul", "ol", "p", "span", "a", "ins", "table", "td", "form"),
    *("nav", "footer", "header", "aside", "dialog"),
)
_FURNITURE_TAGS = {"nav", "footer", "dialog"}
_FURNITURE_ROLES = {"navigation", "banner", "contentinfo", "complementary", "search", "dialog"}
# A class or id names furniture when it starts or ends with one of these words.
_WORDS = frozenset(
    {
        *("ad", "ads", "advert", "adverts", "advertisement", "advertising", "adsbygoogle"),
        *("adslot", "adunit", "dfp", "sponsored", "outbrain", "taboola", "consent", "gdpr"),
        *("nav", "navbar", "navigation", "navheader", "navfooter", "docnav", "breadcrumb"),
        *("breadcrumbs", "footer", "sidebar", "sphinxsidebar", "headerlink", "skip", "share"),
        *("sharing", "sharedaddy", "social", "newsletter", "related", "relatedposts"),
        *("comment", "comments", "commentlist", "disqus"),
    }
)
_WORDS_IN_THREADS = _WORDS - {"comment", "comments", "commentlist"}
_WORDS_IN_MANUALS = _WORDS_IN_THREADS - {"sidebar"}  # DocBook's name for a boxed note
_OTHER_NAMES = re.compile(
    r"cookies?-?(?:banner|bar|notice|consent|law|popup).*|sr-only|screen-reader-text"
    r"|(?:top-|promo-)?banner"
)
# `has-sidebar` and `tag-social` describe the content; `share-price` and `ad-details` are content.
_NOT_FURNITURE = re.compile(r"^(?:has|with|no|is|tag|category)-|price|description|detail")
_NOT_DISPLAYED = re.compile(r"display:\s*none")
_MAIN = etree.XPath("descendant::main | descendant::*/@role[. = 'main']/..")
_LENGTH = etree.XPath("string-length(normalize-space())")
_DROPPED = "dropped"


def strip_unread(root: Element) -> None:
    """Remove what a reader never sees as text."""
    etree.strip_elements(root, *_UNREAD, with_tail=False)
    etree.strip_tags(root, *_VOID)


def main_region(root: Element) -> Element:
    """The element that the page marks as its main content, or else the whole page."""
    marked = _MAIN(root)
    return marked[0] if len(marked) == 1 and length(marked[0]) else root


def strip_furniture(region: Element, facts: Facts) -> None:
    """Remove the parts of a region that belong to the site, not to this page."""
    words = (
        _WORDS_IN_MANUALS if facts.is_manual else _WORDS_IN_THREADS if facts.is_thread else _WORDS
    )
    total = length(region)
    walk = etree.iterwalk(region, events=("start",), tag=_BOXES)
    for _, element in walk:
        if element is not region and _is_furniture(element, words) and not _wraps(element, total):
            walk.skip_subtree()
            element.tag = _DROPPED
    etree.strip_elements(region, _DROPPED, with_tail=False)


def length(element: Element) -> int:
    """Characters of text in an element, counting a run of white space as one."""
    return int(_LENGTH(element))


def _is_furniture(element: Element, words: frozenset[str]) -> bool:
    tag = element.tag
    if tag in _FURNITURE_TAGS or (tag in ("header", "aside") and not _in_content(element)):
        return True
    for name, value in element.items():
        if name == "class" or name == "id":
            if _names_furniture(value, words) and not _is_misnamed(element, name, value):
                return True
        elif (
            (name == "role" and value in _FURNITURE_ROLES)
            or (name == "style" and _NOT_DISPLAYED.search(value))
            or (name == "hidden" and value != "until-found")
        ):
            return True
    return False


def _in_content(element: Element) -> bool:
    return any(
        above.tag in ("main", "article", "section") or above.get("role") == "main"
        for above in element.iterancestors()
    )


@lru_cache(maxsize=4096)
def _names_furniture(names: str, words: frozenset[str]) -> bool:
    for name in names[:500].lower().replace("_", "-").split():
        parts = name.split("-")
        named = parts[0] in words or parts[-1] in words or _OTHER_NAMES.fullmatch(name)
        if named and not _NOT_FURNITURE.search(name):
            return True
    return False


def _is_misnamed(element: Element, attribute: str, value: str) -> bool:
    """A highlighter has classes such as `comment`, and a section's id is made from its heading."""
    if next(element.iterancestors("pre", "code"), None) is not None:
        return True
    is_section = element.tag == "section" or element.get("class", "").startswith("sect")
    return attribute == "id" and is_section and value != "comments"


def _wraps(element: Element, total: int) -> bool:
    """Whether it holds the content: `content-sidebar` can, and so can a tag left unclosed."""
    size = length(element)
    if size == total or next(element.iter("h1"), None) is not None:
        return True
    if element.tag == "nav" and _in_content(element):
        return size > max(total * 0.8, 200)  # The page is an index.
    names = element.get("id", "") + element.get("class", "")
    if size <= max(total / 2, 1000) or "comment" in names:
        return False
    return sum(map(length, element.iter("a"))) < size / 2
