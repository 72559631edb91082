"""Remove what plainly surrounds a page's content: navigation, adverts and banners."""

import re
from enum import Enum, auto
from functools import lru_cache

from lxml import etree

from nightcrawl.tasks.extract.html.hidden import is_revealed
from nightcrawl.tasks.extract.html.tree import HEADINGS, Element, length, text_of

_NAMED = {
    *("div", "section", "ul", "ol", "p", "span", "a", "ins", "table", "td", "form"),
    *("nav", "footer", "header", "aside", "dialog"),
}
_JUDGED = (*_NAMED, "li", "tr", "th", "button", "label", "img", *HEADINGS)
_FURNITURE_TAGS = {"nav", "footer", "dialog"}
_FURNITURE_ROLES = {"navigation", "banner", "contentinfo", "complementary", "search", "dialog"}
_COMMENT_WORDS = frozenset({"comment", "comments", "commentlist"})
# A class or id names furniture when it starts or ends with one of these words.
_WORDS = frozenset(
    {
        *("ad", "ads", "advert", "adverts", "advertisement", "advertising", "adsbygoogle"),
        *("adslot", "adunit", "dfp", "sponsored", "outbrain", "taboola", "consent", "gdpr"),
        *("nav", "navbar", "navigation", "navheader", "navfooter", "docnav", "breadcrumb"),
        *("breadcrumbs", "footer", "sidebar", "sphinxsidebar", "headerlink", "skip", "share"),
        *("sharing", "sharedaddy", "social", "newsletter", "related", "relatedposts", "disqus"),
        *("editsection", "editbutton", "secedit", "printfooter", "catlinks", "copybutton"),
    }
)
_OTHER_NAMES = re.compile(
    r"cookies?-?(?:banner|bar|notice|consent|law|popup).*|sr-only|screen-reader-text"
    r"|(?:top-|promo-)?banner|.*jump-(?:link|to-nav)|edit-(?:link|page|this-page)|sitesub|docinfo"
    r"|dw--toc|pageid|mw-redirectedfrom"
)
_OTHER_PARTS = frozenset(
    {
        "sr",
        "reader",
        "banner",
        "jump",
        "edit",
        "sitesub",
        "docinfo",
        "dw",
        "pageid",
        "redirectedfrom",
    }
)
# `has-sidebar` and `tag-social` describe the content; `share-price` and `ad-details` are content.
_NOT_FURNITURE = re.compile(r"^(?:has|with|no|is|tag|category)-|-not?-|price|description|detail")
_NOT_DISPLAYED = re.compile(r"display:\s*none")
_SIGNPOST = re.compile(r"[#¶§🔗\u200b]|(?:skip|jump) to .{1,30}|(?:back to )?top|permalink", re.I)
_WORD = re.compile(r"[^\W_]+")
_MAIN = etree.XPath("descendant::*/@role[. = 'main']/..")
_TELLING = {"class", "id", "href", "role", "hidden", "style"}
_DROPPED = "dropped"


class _Kind(Enum):
    FURNITURE = auto()
    COMMENT = auto()


def main_region(root: Element) -> Element:
    """The element that the page marks as its main content, or else the whole page."""
    marked = list(root.iter("main")) or _MAIN(root)
    if len(marked) != 1 or not (size := length(marked[0])):
        return root
    if size < 1000 and marked[0].find(".//h1") is None:  # It may be closed too soon.
        return root if sum(map(length, root.iter("p"))) > 2000 + 5 * size else marked[0]
    return marked[0]


def strip_furniture(region: Element, *, is_manual: bool) -> list[Element]:
    """Remove the parts of a region that belong to the site, not to this page.

    Readers' comments are left in, and returned: in a thread they are the content.
    """
    words = _WORDS - {"sidebar"} if is_manual else _WORDS  # DocBook's name for a boxed note
    comments: list[Element] = []
    total = length(region)
    walk = etree.iterwalk(region, events=("start",), tag=(*_JUDGED, "pre"))
    for _, element in walk:
        tag = element.tag
        if tag == "pre":  # A highlighter has classes such as `comment`.
            walk.skip_subtree()
        elif element is region or (kind := _judge(element, tag, words)) is None:
            continue
        elif _wraps(element, total):
            continue
        elif kind is _Kind.FURNITURE:
            walk.skip_subtree()
            element.tag = _DROPPED
        elif not is_manual:
            comments.append(element)
    etree.strip_elements(region, _DROPPED, with_tail=False)
    return comments


def drop(region: Element, parts: list[Element]) -> None:
    for element in parts:
        element.tag = _DROPPED
    etree.strip_elements(region, _DROPPED, with_tail=False)


def _judge(element: Element, tag: str, words: frozenset[str]) -> _Kind | None:
    if tag in _FURNITURE_TAGS:
        cites = tag == "footer" and element.getparent().tag in ("blockquote", "figure")
        return None if cites else _Kind.FURNITURE
    if (tag == "header" or tag == "aside") and not _in_content(element):
        return _Kind.FURNITURE
    kind = None
    for name, value in element.items():
        if name not in _TELLING:
            continue
        if name == "class" or name == "id":
            if tag not in _NAMED:
                continue
            if (named := _furniture_name(value, words)) and not _is_misnamed(element, name, named):
                return _Kind.FURNITURE
            named = _furniture_name(value, _COMMENT_WORDS) if "omment" in value else None
            if named and not _is_misnamed(element, name, named):
                kind = _Kind.COMMENT
        elif name == "href":
            if value[:1] == "#" and _SIGNPOST.fullmatch(text_of(element).strip()):
                return _Kind.FURNITURE
        elif name == "role":
            if value in _FURNITURE_ROLES:
                return _Kind.FURNITURE
        elif (name == "hidden" or _NOT_DISPLAYED.search(value)) and not is_revealed(element):
            return _Kind.FURNITURE
    return kind


def _in_content(element: Element) -> bool:
    return any(
        above.tag in ("main", "article", "section") or above.get("role") == "main"
        for above in element.iterancestors()
    )


@lru_cache(maxsize=4096)
def _furniture_name(names: str, words: frozenset[str]) -> str | None:
    names = names[:500].lower().replace("_", "-")
    parts = names.replace("-", " ").split()
    if words.isdisjoint(parts) and _OTHER_PARTS.isdisjoint(parts) and "cookie" not in names:
        return None
    for name in names.split():
        parts = name.split("-")
        named = parts[0] in words or parts[-1] in words or _OTHER_NAMES.fullmatch(name)
        if named and not _NOT_FURNITURE.search(name):
            return name
    return None


def _is_misnamed(element: Element, attribute: str, name: str) -> bool:
    """Whether the name says what the element is about, and not what it is for."""
    tag, parent = element.tag, element.getparent()
    if tag == "td":  # Without it, the cells after it would stand under the wrong headings.
        table = next(element.iterancestors("table"), parent)
        return next(table.iter("th"), None) is not None
    if tag == "span" and next(element.iterancestors("code"), None) is not None:
        return True
    if attribute == "id":
        is_section = tag == "section" or element.get("class", "").startswith("sect")
        if (is_section and name != "comments") or parent.tag in HEADINGS:
            return True
    return _is_topic(element, attribute, name)


def _is_topic(element: Element, attribute: str, name: str) -> bool:
    """A section of prose that is named after its heading, or a passage after its own words."""
    if element.tag not in ("div", "section", "p", "table", "ul", "ol"):
        return False
    heading = element[0] if len(element) and element[0].tag in HEADINGS else None
    if heading is None and (attribute != "id" or "-" not in name):
        return False
    said = _WORD.findall(text_of(element if heading is None else heading)[:200].lower())
    named = _WORD.findall(name)
    size = length(element)
    if sum(map(length, element.iter("a", "button", "form"))) > size / 3:
        return False
    if heading is None:
        return size > 60 and " ".join(named) in " ".join(said) and "cookie" not in name
    if _COMMENT_WORDS.intersection(named):
        remarks = element.xpath("boolean(.//article | .//div[contains(@class, 'comment')])")
        if remarks or (said != named and (len(named) == 1 or not set(named) <= set(said))):
            return False
    elif not set(named) & set(said):
        return False
    neighbours = (element.getprevious(), element.getnext())
    return (attribute == "id" and said == named and len(named) > 1) or any(
        len(other) and other[0].tag == heading.tag for other in neighbours if other is not None
    )


def _wraps(element: Element, total: int) -> bool:
    """Whether it holds the content: `content-sidebar` can, and so can a tag left unclosed."""
    size = length(element)
    if size == total or (element.tag != "h1" and next(element.iter("h1"), None) is not None):
        return True
    if element.tag == "nav" and _in_content(element):
        return size > max(total * 0.8, 200)  # The page is an index.
    names = element.get("id", "") + element.get("class", "")
    if size <= max(total / 2, 1000) or "comment" in names:
        return False
    return sum(map(length, element.iter("a"))) < size / 2
