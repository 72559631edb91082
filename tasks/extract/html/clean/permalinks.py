"""Remove the permalinks, such as ¶, that site generators add to headings."""

from collections import Counter
from itertools import islice
from urllib.parse import unquote

from lxml import etree

from nightcrawl.tasks.extract.html import generators
from nightcrawl.tasks.extract.html.tree import BOXES, HEADINGS, Element, text_of

_TITLES = {*HEADINGS, "dt", "caption", "figcaption", "summary"}
_FOOTNOTE_MARKS = set("*†‡")
_LINKS = etree.XPath("descendant::a[contains(@href, '#')]")
_MAX_LEVELS = 4  # from a link up to the element that it leads to
_MAX_LENGTH = 200  # characters of a link
_REMOVED = "permalink"


def remove_permalinks(root: Element) -> None:
    """Recognise a symbol such as ¶ by its position and its target.

    A link with words needs more evidence, since those words may be the title itself.
    """
    permalinks: list[Element] = []
    worded: list[tuple[Element, str]] = []
    for link in _LINKS(root):
        text = text_of(link).strip()
        if not 0 < len(text) <= _MAX_LENGTH:
            continue
        if _follows_its_heading(link):
            permalinks.append(link)
        elif not any(map(str.isalnum, text)):
            if _is_symbol_link(link, text):
                permalinks.append(link)
        elif link.getparent().tag in _TITLES and _is_at_edge(link) and _leads_to_itself(link):
            worded.append((link, text))
    counts = Counter(text for _, text in worded)
    permalinks += [link for link, text in worded if _is_added(link, text, counts[text] > 1)]
    for link in permalinks:
        link.tag = _REMOVED
    if permalinks:
        etree.strip_elements(root, _REMOVED, with_tail=False)


def _follows_its_heading(link: Element) -> bool:
    heading = link.getprevious()
    return (
        heading is not None
        and heading.tag in HEADINGS
        and heading.get("id") == _fragment(link)
        and not (heading.tail or "").strip()
        and _is_last(link)
    )


def _is_symbol_link(link: Element, text: str) -> bool:
    """Whether a symbol's link is at the edge of a title, or of the block that it points to."""
    if not _is_at_edge(link) or link.find("code") is not None:
        return False
    outer = link
    while _is_first(outer) and _is_last(outer):
        outer = outer.getparent()
        if outer.tag in BOXES or outer.tag in ("code", "html"):
            return False
    holder = outer.getparent()
    if holder.tag in ("pre", "code"):
        return False
    # The user's selector may have removed the link's target, so a local link in a title counts too.
    is_local = link.get("href").startswith("#") and text[0] not in _FOOTNOTE_MARKS
    return _leads_to_itself(link) or (is_local and holder.tag in _TITLES)


def _is_added(link: Element, text: str, is_repeated: bool) -> bool:
    """Whether the link's words are an addition to the title. A section number is not."""
    whole, is_last = text_of(link.getparent()).strip(), _is_last(link)
    title = _letters(whole.removesuffix(text) if is_last else whole.removeprefix(text))
    fragment = _letters(_fragment(link))
    if not title or any(map(str.isdigit, text)):
        return False
    if title == fragment or _letters(text) in fragment:
        return title == fragment
    is_named = generators.PERMALINK.search(link.get("class", ""))
    is_hidden = link.get("aria-hidden") == "true"
    return is_hidden or (is_last and (is_repeated or bool(is_named)))


def _leads_to_itself(link: Element) -> bool:
    around = [link, *islice(link.iterancestors(), _MAX_LEVELS)]
    return _fragment(link) in {each.get("id") or each.get("name") for each in around}


def _is_at_edge(link: Element) -> bool:
    return _is_first(link) or _is_last(link)


def _is_first(element: Element) -> bool:
    return element.getprevious() is None and not (element.getparent().text or "").strip()


def _is_last(element: Element) -> bool:
    """Whether nothing follows it, except perhaps one empty element such as an icon's button."""
    after = element.getnext()
    if after is not None and (after.getnext() is not None or _has_words(after)):
        return False
    return not (element.tail or "").strip()


def _has_words(element: Element) -> bool:
    return bool(text_of(element).strip() or (element.tail or "").strip())


def _fragment(link: Element) -> str:
    return unquote(link.get("href", "").partition("#")[2])


def _letters(words: str) -> str:
    return "".join(filter(str.isalnum, words.lower()))
