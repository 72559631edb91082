"""Remove what the markup shows to be boilerplate: navigation, banners, adverts, hidden text.

A class name alone is a guess: `share` may be a row of buttons, or wrap the whole article. So an
element with such a name is removed only if it is also mostly links and controls. Otherwise it stays
in the tree as possible boilerplate, and `choose/` decides.
"""

import re
from enum import IntEnum
from functools import lru_cache
from itertools import filterfalse

from lxml import etree

from nightcrawl.tasks.extract.html import tree
from nightcrawl.tasks.extract.html.clean.hidden import is_hidden
from nightcrawl.tasks.extract.html.tree import BOXES, HEADINGS, Element, contains, length

_NAMED = {
    *("div", "section", "ul", "ol", "p", "span", "a", "ins", "table", "td", "form"),
    *("nav", "footer", "header", "aside", "dialog"),
}
_CHECKED = (*_NAMED, "li", "tr", "th", "button", "label", "img", *HEADINGS)
_LANDMARKS = {"header", "footer", "aside"}  # boilerplate, unless they are inside the content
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
_SKIP_LINK = re.compile(r"[#¶§🔗\u200b]|(?:skip|jump) to .{1,30}|(?:back to )?top|permalink", re.I)
_MAIN = etree.XPath("descendant::*/@role[. = 'main']/..")
_MIN_PROSE = 200  # characters outside links, which no menu has in one paragraph
_MAX_LABEL = 20  # characters
_DROPPED = "dropped"


class _Signal(IntEnum):
    """How strongly an element's tag and attributes suggest boilerplate, weakest first."""

    NONE = 0
    ASIDE = 1  # an <aside> or <footer> inside the content, which may be a footnote
    LINKS = 2  # named like a group of links
    PLACE = 3  # named like a part of the site's layout
    ADVERT = 4
    BOILERPLATE = 5


def main_region(root: Element) -> Element:
    """The element that the page marks as its main content, or else the whole page."""
    marked = list(root.iter("main")) or _MAIN(root)
    if len(marked) != 1 or not (size := length(marked[0])):
        return root
    if size < 1000 and marked[0].find(".//h1") is None:  # The <main> may be closed too early.
        return root if sum(map(length, root.iter("p"))) > 2000 + 5 * size else marked[0]
    return marked[0]


def strip_boilerplate(region: Element) -> set[Element]:
    """Remove obvious boilerplate. Return the remaining elements that may be boilerplate."""
    flagged: set[Element] = set()
    total = length(region)
    walk = etree.iterwalk(region, events=("start",), tag=(*_CHECKED, "pre", "code"))
    for _, element in walk:
        if element.tag in ("pre", "code"):  # Highlighters use all sorts of class names.
            walk.skip_subtree()
        elif element is region or not (signal := _signal(element)) or _wraps(element, total):
            continue
        elif signal is _Signal.BOILERPLATE or (
            signal > _Signal.ASIDE and _is_mostly_controls(element) and _stands_apart(element)
        ):
            walk.skip_subtree()
            element.tag = _DROPPED
        elif _may_be_boilerplate(element, signal):
            flagged.add(element if element.tag in BOXES else _only_wrapper(element))
    etree.strip_elements(region, _DROPPED, with_tail=False)
    return flagged


def _signal(element: Element) -> _Signal:
    tag, attributes, signal = element.tag, element.items(), _Signal.NONE
    if tag == "nav" or tag == "dialog":
        return _Signal.BOILERPLATE
    if tag in _LANDMARKS or ("role", "complementary") in attributes:
        if not _in_content(element):
            return _Signal.BOILERPLATE
        if tag != "header" and element.getparent().tag not in ("blockquote", "figure"):
            signal = _Signal.ASIDE
    for name, value in attributes:
        if name == "class" or name == "id":
            if tag in _NAMED and (named := _signal_of_name(value)) > signal:
                signal = signal if _is_named_after_topic(element, name) else named
        elif (
            (
                name == "href"
                and value[:1] == "#"
                and _SKIP_LINK.fullmatch(tree.text_of(element).strip())
            )
            or (name == "role" and value in _ROLES)
            or ((name == "hidden" or name == "style") and is_hidden(element))
        ):
            return _Signal.BOILERPLATE
    return signal


def _in_content(element: Element) -> bool:
    beside = element.getprevious(), element.getnext()
    return all(each is not None and each.tag == "p" for each in beside) or any(
        above.tag in ("main", "article", "section", "blockquote", "figure")
        or above.get("role") == "main"
        for above in element.iterancestors()
    )


@lru_cache(maxsize=4096)
def _signal_of_name(names: str) -> _Signal:
    names = names[:500].lower().replace("_", "-")
    if _SOFTWARE_NAMES.search(names):
        return _Signal.BOILERPLATE
    ends: set[str] = set()
    for name in filterfalse(_DESCRIPTIVE.search, names.split()):
        ends |= {name.partition("-")[0], name.rpartition("-")[2]}
    if ends & _ADVERT_WORDS:
        return _Signal.ADVERT
    if ends & _PLACE_WORDS:
        return _Signal.PLACE
    return _Signal.LINKS if ends & _LINK_WORDS else _Signal.NONE


def _is_named_after_topic(element: Element, attribute: str) -> bool:
    """Whether its name may be a topic: it is a data table's cell, or its id is from a heading."""
    if element.tag == "td":
        table = next(element.iterancestors("table"), element)
        return contains(table, "th")
    if attribute != "id":
        return False
    is_section = element.tag == "section" or element.get("class", "").startswith("sect")
    return is_section or element.getparent().tag in HEADINGS


def _is_mostly_controls(element: Element) -> bool:
    if element.tag in _CONTROLS:
        return not (element.tail or "").strip()  # A link in a sentence is part of the sentence.
    if not (size := length(element)):
        return True
    if contains(element, "dt", "th"):  # Its links are labelled values.
        return False
    own = size - sum(map(length, element.iter(*_CONTROLS)))
    own -= sum(length(h) for h in element.iter(*HEADINGS) if h.find(".//a") is None and own < size)
    return 2 * own < size and (own < _MIN_PROSE or not any(map(_is_prose, element.iter("p"))))


def _stands_apart(element: Element) -> bool:
    """Whether it is neither next to a paragraph, nor next to a sibling with the same class."""
    if element.tag not in BOXES:
        return True
    beside = [each for each in (element.getprevious(), element.getnext()) if each is not None]
    names = element.get("class")
    return not any(each.tag == "p" or (names and each.get("class") == names) for each in beside)


def _may_be_boilerplate(element: Element, signal: _Signal) -> bool:
    """Whether anything besides its class name suggests that the element is boilerplate."""
    if signal is _Signal.ADVERT or (signal is _Signal.PLACE and not _in_content(element)):
        return True
    if contains(element, "form", "button"):
        return True
    size = length(element)
    # A label such as "Share this:" has no links, because a script adds the icons after it.
    is_label = size < _MAX_LABEL and signal is _Signal.LINKS
    return is_label or 5 * sum(map(length, element.iter("a"))) > size


def _only_wrapper(inline: Element) -> Element:
    """Return the parent if it holds only `inline`. A part of a passage cannot be flagged alone."""
    parent = inline.getparent()
    return parent if len(parent) == 1 and not tree.has_loose_text(parent) else inline


def _is_prose(paragraph: Element) -> bool:
    return length(paragraph) - sum(map(length, paragraph.iter("a"))) >= _MIN_PROSE


def _wraps(element: Element, total: int) -> bool:
    """Whether it contains the main content, as `content-sidebar` or an unclosed tag may."""
    size = length(element)
    if size == total or (element.tag != "h1" and contains(element, "h1")):
        return True
    if element.tag == "nav" and _in_content(element):
        return size > max(total * 0.8, 200) and _follows_headline(element)  # an index page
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
