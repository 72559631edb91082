"""Edit the tree so that it holds the text that a reader sees, in the order that they see it."""

import re
import unicodedata
from itertools import islice

from lxml import etree

from nightcrawl.tasks.extract.html.clean.gutters import remove_gutters
from nightcrawl.tasks.extract.html.clean.icons import write_icons
from nightcrawl.tasks.extract.html.clean.labels import mark_box_titles
from nightcrawl.tasks.extract.html.clean.mathjax import unify_formulas
from nightcrawl.tasks.extract.html.clean.permalinks import remove_permalinks
from nightcrawl.tasks.extract.html.clean.tabs import label_panels
from nightcrawl.tasks.extract.html.tree import Element, length, storable, text_of

_INVISIBLE = (
    *("script", "style", "noscript", "template", "iframe", "object", "canvas"),
    *("audio", "video", "select", "datalist", "textarea", "rt", "rp"),
)
# libxml2 does not know that some of these are void, and puts the text that follows inside them.
_VOID = ("meta", "link", "input", "source", "track", "embed", "wbr", "picture", "base")
_MIN_NOSCRIPT_PAGE = 400  # characters in a <noscript>; less is just a request to enable scripts
_MAX_FALLBACK = 100  # elements
_PLACEHOLDER = re.compile(r"(.*)([BP]):([0-9a-f]+)")
_WITH_ID = etree.XPath("//@id[contains(., 'S:')]/..")


def keep_visible_text(root: Element) -> None:
    """Turn formulas, icons and tabs into text, and remove scripts and other invisible elements."""
    unify_formulas(root)
    _strip_inert(root)
    write_icons(root)
    etree.strip_elements(root, "svg", "title", with_tail=False)
    label_panels(root)
    etree.strip_tags(root, *_VOID)
    remove_permalinks(root)
    remove_gutters(root)
    mark_box_titles(root)
    _normalise(root)


def _normalise(root: Element) -> None:
    """Convert text outside code to NFC and remove soft hyphens, so that searches match it."""
    if _is_normal(text_of(root)):
        return
    code = {inner for each in root.iter("pre", "code") for inner in each.iter()}
    for element in root.iter():
        if element not in code and not _is_normal(element.text):
            element.text = _normal(element.text)
        if element.getparent() not in code and not _is_normal(element.tail):
            element.tail = _normal(element.tail)


def _is_normal(text: str | None) -> bool:
    return not text or ("\xad" not in text and unicodedata.is_normalized("NFC", text))


def _normal(text: str) -> str:
    return unicodedata.normalize("NFC", storable(text).replace("\xad", ""))


def _strip_inert(root: Element) -> None:
    placeholders, noscript_pages = [], []
    for element in list(root.iter("template", "noscript")):
        if element.tag == "noscript":
            is_page = element.find(".//h1") is not None or len(element.findall(".//p")) > 2
            if is_page and length(element) > _MIN_NOSCRIPT_PAGE:
                noscript_pages.append(element)
        elif element.get("shadowrootmode"):
            element.tag = "div"
        elif _PLACEHOLDER.fullmatch(element.get("id", "")):
            placeholders.append(element)
    if placeholders:
        _place_streamed(root, placeholders)
    for element in noscript_pages:
        element.tag = "div"
    etree.strip_elements(root, *_INVISIBLE, with_tail=False)
    # Keep the <noscript> content only if it is most of the page, as some applications send it.
    if noscript_pages and length(root) > 2 * sum(map(length, noscript_pages)):
        for element in noscript_pages:
            element.tag = "noscript"
        etree.strip_elements(root, "noscript", with_tail=False)


def _place_streamed(root: Element, placeholders: list[Element]) -> None:
    """Move React's streamed content `S:n` to its placeholder `P:n`, or over the fallback `B:n`."""
    segments = {element.get("id"): element for element in _WITH_ID(root)}
    for placeholder in placeholders:
        prefix, kind, number = _PLACEHOLDER.findall(placeholder.get("id"))[0]
        segment = segments.pop(f"{prefix}S:{number}", None)
        if segment is None or segment in placeholder.iterancestors():
            continue
        if kind == "B":
            _drop_fallback(placeholder)
        segment.attrib.clear()
        segment.tag = "streamed"
        segment.tail = None
        placeholder.addprevious(segment)
    etree.strip_tags(root, "streamed")


def _drop_fallback(placeholder: Element) -> None:
    depth = 1
    fallback: list[Element] = []
    for sibling in islice(placeholder.itersiblings(), _MAX_FALLBACK):
        depth += {"": 1, "/": -1}.get(sibling.get("data-suspense"), 0)
        if not depth:
            placeholder.tail = None
            for each in fallback:
                each.tag, each.tail = "template", None
            return
        fallback.append(sibling)
