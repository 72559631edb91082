"""Remove what surrounds a page's content: code, navigation, adverts and banners."""

import re
from functools import lru_cache

from lxml import etree

from tasks.extract.html.tree import Element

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
# A class or id is furniture when it starts or ends with one of these words.
_WORDS = (
    "ads?|advert|adverts|advertisement|advertising|adsbygoogle|adslot|adunit|dfp|sponsored"
    "|outbrain|taboola|consent|gdpr|cookies?[-_]?(?:banner|bar|notice|consent|law|popup)"
    "|nav|navbar|navigation|navheader|navfooter|docnav|breadcrumbs?|footer|sidebar|sphinxsidebar"
    "|share|sharing|sharedaddy|social|newsletter|related|relatedposts|headerlink|skip"
)
_FURNITURE_NAME = re.compile(
    rf"(?:{_WORDS})(?:[-_].*)?|(?!(?:has|with|no|is|tag|category)[-_]).*[-_](?:{_WORDS})"
    r"|sr-only|screen-reader-text|(?:ad|top|promo)?[-_]?banner"
)
_COMMENTS_NAME = re.compile(r"comments?(?:[-_].*|list)?|.*[-_]comments|disqus_thread")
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


def strip_furniture(region: Element, *, keep_comments: bool) -> None:
    """Remove the parts of a region that belong to the site, not to this page."""
    total = length(region)
    whole_page = region.tag == "html"
    walk = etree.iterwalk(region, events=("start",), tag=_BOXES)
    for _, element in walk:
        if (
            element is not region
            and _is_furniture(element, whole_page, keep_comments)
            and not _wraps_content(element, total)
        ):
            walk.skip_subtree()
            element.tag = _DROPPED
    etree.strip_elements(region, _DROPPED, with_tail=False)


def length(element: Element) -> int:
    """Characters of text in an element, counting a run of white space as one."""
    return int(_LENGTH(element))


def _is_furniture(element: Element, whole_page: bool, keep_comments: bool) -> bool:
    tag = element.tag
    if tag in _FURNITURE_TAGS:
        return True
    in_margin = whole_page and tag in ("header", "aside")
    if in_margin and next(element.iterancestors("article", "section"), None) is None:
        return True
    for name, value in element.items():
        # A section's id is made from its heading, which can be about anything.
        if name == "class" or (name == "id" and tag != "section"):
            if _names_furniture(value, keep_comments or tag == "span"):
                return True
        elif (
            (name == "role" and value in _FURNITURE_ROLES)
            or (name == "style" and _NOT_DISPLAYED.search(value))
            or (name == "hidden" and value != "until-found")
        ):
            return True
    return False


@lru_cache(maxsize=4096)
def _names_furniture(names: str, keep_comments: bool) -> bool:
    return any(
        _FURNITURE_NAME.fullmatch(name) or (not keep_comments and _COMMENTS_NAME.fullmatch(name))
        for name in names[:500].lower().split()
    )


def _wraps_content(element: Element, total: int) -> bool:
    """Names mislead (`<div class="content-sidebar">`), and an unclosed tag swallows the page."""
    size = length(element)
    if size == total or next(element.iter("h1"), None) is not None:
        return True
    if size <= max(total / 2, 1000) or "comment" in element.get("id", "") + element.get(
        "class", ""
    ):
        return False
    return sum(map(length, element.iter("a"))) < size / 2
