"""Remove what the markup shows to be no content: navigation, banners, adverts and hidden text.

A class name alone is a guess: `share` can be a row of buttons, or the frame of the article. So an
element with such a name is removed only if it is also mostly links and controls. Otherwise it
stays in the tree as a suspect, for `choice` to decide.
"""

import re
from enum import IntEnum
from functools import lru_cache
from itertools import filterfalse

from lxml import etree

from nightcrawl.tasks.extract.html.hidden import is_hidden
from nightcrawl.tasks.extract.html.tree import (
    BOXES,
    HEADINGS,
    Element,
    has_loose_text,
    length,
    text_of,
)

_NAMED = {
    *("div", "section", "ul", "ol", "p", "span", "a", "ins", "table", "td", "form"),
    *("nav", "footer", "header", "aside", "dialog"),
}
_JUDGED = (*_NAMED, "li", "tr", "th", "button", "label", "img", *HEADINGS)
_LANDMARKS = {"header", "footer", "aside"}  # of the site, unless they stand inside the content
_ROLES = {"navigation", "banner", "contentinfo", "search", "dialog"}
_CONTROLS = ("a", "button", "label")
# A class or id counts if it starts or ends with one of these words.
_ADVERT_WORDS = {
    *("ad", "ads", "advert", "adverts", "advertisement", "advertising", "sponsored"),
    *("consent", "gdpr"),
}
_PLACE_WORDS = {"footer", "sidebar", "banner", "modal", "popup"}
_LINK_WORDS = {
    *("nav", "navbar", "navigation", "menu", "breadcrumb", "breadcrumbs", "skip"),
    *("share", "sharing", "social", "newsletter", "related"),
}
# `has-sidebar` and `tag-social` describe the content; `share-price` and `ad-details` are content.
_DESCRIPTIVE = re.compile(r"^(?:has|with|no|is|tag|category)-|-not?-|price|description|detail")
# Names that particular software gives to its own boilerplate, and to nothing else.
_SOFTWARE_NAMES = re.compile(
    r"(?:^|\s)(?:"
    r"ad-?(?:slot|unit)\S*|adsbygoogle|dfp\S*|outbrain\S*|taboola\S*"  # advert networks
    r"|\S*cookies?-?(?:banner|bar|notice|consent|law|popup)\S*"  # consent managers
    r"|sr-only|screen-reader-text"  # Bootstrap, WordPress
    r"|sharedaddy|jp-relatedposts|disqus\S*"  # WordPress plug-ins
    r"|navheader|navfooter|docnav|sphinxsidebar|headerlink|copybutton"  # DocBook, Sphinx
    r"|edit-(?:link|page|this-page)"
    r"|mw-(?:editsection|redirectedfrom|jump-link)|jump-to-nav|printfooter|catlinks|sitesub"
    r"|secedit|docinfo|dw--toc|pageid"  # DokuWiki
    r")(?:$|\s)"
)
_SIGNPOST = re.compile(r"[#¶§🔗\u200b]|(?:skip|jump) to .{1,30}|(?:back to )?top|permalink", re.I)
_MAIN = etree.XPath("descendant::*/@role[. = 'main']/..")
_MIN_PROSE = 200  # characters outside links, which no menu has in one paragraph
_MAX_LABEL = 20  # characters
_DROPPED = "dropped"


class _Sign(IntEnum):
    """What an element's own tag and attributes say of it, from the weakest sign up."""

    NONE = 0
    ASIDE = 1  # it is an <aside> or a <footer> inside the content, as a footnote may be
    LINKS = 2  # it is named like a group of links
    PLACE = 3  # like a part of the site's layout
    ADVERT = 4
    BOILERPLATE = 5


def main_region(root: Element) -> Element:
    """The element that the page marks as its main content, or else the whole page."""
    marked = list(root.iter("main")) or _MAIN(root)
    if len(marked) != 1 or not (size := length(marked[0])):
        return root
    if size < 1000 and marked[0].find(".//h1") is None:  # It may be closed too soon.
        return root if sum(map(length, root.iter("p"))) > 2000 + 5 * size else marked[0]
    return marked[0]


def strip_boilerplate(region: Element) -> set[Element]:
    """Remove the parts of a region that belong to the site. Returns the suspects that are left."""
    suspects: set[Element] = set()
    total = length(region)
    walk = etree.iterwalk(region, events=("start",), tag=(*_JUDGED, "pre", "code"))
    for _, element in walk:
        if element.tag in ("pre", "code"):  # A highlighter has class names of every kind.
            walk.skip_subtree()
        elif element is region or not (sign := _sign(element)) or _wraps(element, total):
            continue
        elif sign is _Sign.BOILERPLATE or (
            sign > _Sign.ASIDE and _is_mostly_controls(element) and _stands_apart(element)
        ):
            walk.skip_subtree()
            element.tag = _DROPPED
        elif _is_suspect(element, sign):
            suspects.add(element if element.tag in BOXES else _only_wrapper(element))
    etree.strip_elements(region, _DROPPED, with_tail=False)
    return suspects


def _sign(element: Element) -> _Sign:
    tag, sign = element.tag, _Sign.NONE
    if tag == "nav" or tag == "dialog":
        return _Sign.BOILERPLATE
    if tag in _LANDMARKS or element.get("role") == "complementary":
        if not _in_content(element):
            return _Sign.BOILERPLATE
        if tag != "header" and element.getparent().tag not in ("blockquote", "figure"):
            sign = _Sign.ASIDE
    for name, value in element.items():
        if name == "class" or name == "id":
            named = _sign_of_name(value) if tag in _NAMED else _Sign.NONE
            if named > sign and not _is_named_after_topic(element, name):
                sign = named
        elif (
            (name == "href" and value[:1] == "#" and _SIGNPOST.fullmatch(text_of(element).strip()))
            or (name == "role" and value in _ROLES)
            or ((name == "hidden" or name == "style") and is_hidden(element))
        ):
            return _Sign.BOILERPLATE
    return sign


def _in_content(element: Element) -> bool:
    beside = element.getprevious(), element.getnext()
    return all(each is not None and each.tag == "p" for each in beside) or any(
        above.tag in ("main", "article", "section", "blockquote", "figure")
        or above.get("role") == "main"
        for above in element.iterancestors()
    )


@lru_cache(maxsize=4096)
def _sign_of_name(names: str) -> _Sign:
    names = names[:500].lower().replace("_", "-")
    if _SOFTWARE_NAMES.search(names):
        return _Sign.BOILERPLATE
    ends: set[str] = set()
    for name in filterfalse(_DESCRIPTIVE.search, names.split()):
        ends |= {name.partition("-")[0], name.rpartition("-")[2]}
    if ends & _ADVERT_WORDS:
        return _Sign.ADVERT
    return _Sign.PLACE if ends & _PLACE_WORDS else _Sign.LINKS if ends & _LINK_WORDS else _Sign.NONE


def _is_named_after_topic(element: Element, attribute: str) -> bool:
    """Whether it is a cell of a data table, or has an id that was made from a heading."""
    if element.tag == "td":
        table = next(element.iterancestors("table"), element)
        return next(table.iter("th"), None) is not None
    if attribute != "id":
        return False
    is_section = element.tag == "section" or element.get("class", "").startswith("sect")
    return is_section or element.getparent().tag in HEADINGS


def _is_mostly_controls(element: Element) -> bool:
    if element.tag in _CONTROLS:
        return not (element.tail or "").strip()  # A link in a sentence is a part of it.
    if not (size := length(element)):
        return True
    if next(element.iter("dt", "th"), None) is not None:  # Its links are labelled values.
        return False
    own = size - sum(map(length, element.iter(*_CONTROLS)))
    own -= sum(length(h) for h in element.iter(*HEADINGS) if h.find(".//a") is None and own < size)
    return 2 * own < size and (own < _MIN_PROSE or not any(map(_is_prose, element.iter("p"))))


def _stands_apart(element: Element) -> bool:
    """Whether it is neither among paragraphs, nor one of a run of like items."""
    if element.tag not in BOXES:
        return True
    beside = [each for each in (element.getprevious(), element.getnext()) if each is not None]
    names = element.get("class")
    return not any(each.tag == "p" or (names and each.get("class") == names) for each in beside)


def _is_suspect(element: Element, sign: _Sign) -> bool:
    """Whether something besides its name speaks against it."""
    if sign is _Sign.ADVERT or (sign is _Sign.PLACE and not _in_content(element)):
        return True
    if next(element.iter("form", "button"), None) is not None:
        return True
    size = length(element)
    is_label = size < _MAX_LABEL and sign is _Sign.LINKS  # "Share this:", before a script's icons
    return is_label or 5 * sum(map(length, element.iter("a"))) > size


def _only_wrapper(inline: Element) -> Element:
    """The box that holds nothing else. Otherwise it is a part of a line, which is judged whole."""
    parent = inline.getparent()
    return parent if len(parent) == 1 and not has_loose_text(parent) else inline


def _is_prose(paragraph: Element) -> bool:
    return length(paragraph) - sum(map(length, paragraph.iter("a"))) >= _MIN_PROSE


def _wraps(element: Element, total: int) -> bool:
    """Whether it holds the content: `content-sidebar` can, and so can a tag left unclosed."""
    size = length(element)
    if size == total or (element.tag != "h1" and next(element.iter("h1"), None) is not None):
        return True
    if element.tag == "nav" and _in_content(element):
        return size > max(total * 0.8, 200) and _follows_headline(element)  # The page is an index.
    return size > max(total / 2, 1000) and sum(map(length, element.iter(*_CONTROLS))) < size / 2


def _follows_headline(element: Element) -> bool:
    """Whether it is the next thing under the page's <h1>, or the page has none."""
    headline = element.getroottree().find(".//h1")
    if headline is None:
        return True
    holder = headline.getparent()
    holder = holder.getparent() if holder.tag == "header" or len(holder) == 1 else holder
    order = (each for each in holder.iter("h1", "nav") if each in (headline, element))
    return list(order) == [headline, element]
