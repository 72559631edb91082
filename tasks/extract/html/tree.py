"""Parse a page into an lxml tree in linear time, and read text from its elements."""

import re
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from lxml import etree

from nightcrawl.storage.errors import InputError
from nightcrawl.tasks.extract.spacing import collapse

if TYPE_CHECKING:
    import turbohtml

# Faster to traverse than lxml.html's class. Loops use `element[:]`, which is faster than iterating.
Element: TypeAlias = etree._Element

_CONTROLS = bytes([*range(9), 11, *range(14, 32)])
_FORM_FEED_TO_SPACE = bytes.maketrans(b"\f", b" ")
_DOCUMENT_END = re.compile(rb"</(?:body|html|BODY|HTML)\s*>")
_NESTING_TAG = re.compile(rb"</?(?!(?:script|style|title|meta)\b)([a-z][^\s/<>]*+)[^<>]*+>", re.I)
_INLINE = {b"a", b"b", b"code", b"em", b"font", b"i", b"small", b"span", b"strong", b"u"}
_LENGTH = etree.XPath("string-length(normalize-space())", regexp=False)
_MAX_TEXT_NODE = 3_000_000  # bytes that may decode to libxml2's limit of 10 MB
_IS_TOO_DEEP = etree.XPath(f"boolean({'/*' * 257})")
_IS_HUGE = etree.XPath("boolean(descendant::*[100000])", regexp=False)
# React marks a Suspense fallback with comments, which the parser would drop.
_SUSPENSE = re.compile(rb"<!--(/?)\$[?!]?-->")
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

LABEL = "data-is-label"  # our attribute for the title of a note or a tab, which starts no section
HEADINGS = {f"h{level}": level for level in range(1, 7)}
# Block-level elements, called boxes throughout this package.
BOXES = frozenset(
    {
        *("address", "article", "aside", "blockquote", "body", "button", "caption", "center"),
        *("dd", "details", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer"),
        *("form", "header", "hgroup", "hr", "legend", "li", "main", "nav", "ol", "p", "pre"),
        *("section", "summary", "table", "td", "th", "tr", "ul", *HEADINGS),
    }
)


def repair(markup: bytes) -> bytes:
    """Remove what libxml2 parses differently from a browser, and characters that lxml rejects."""
    if b"<!--$?-->" in markup:
        markup = _SUSPENSE.sub(rb'<template data-suspense="\1"></template>', markup)
    if _has_controls(markup):  # Rare, and slow to remove.
        markup = markup.translate(_FORM_FEED_TO_SPACE, _CONTROLS)
    return _DOCUMENT_END.sub(b"", markup)


def parse(markup: bytes) -> Element | None:
    """Parse UTF-8 markup, or return None if it nests deeper than libxml2's 256 levels."""
    is_long = len(markup) > _MAX_TEXT_NODE
    parser = etree.HTMLParser(
        encoding="utf-8",
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
        huge_tree=is_long,  # which lifts the limit on levels too
    )
    root = etree.fromstring(markup, parser) if markup else None
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        return None
    if is_long and root is not None and _IS_TOO_DEEP(root):
        return None
    return parser.makeelement("html") if root is None else root


def parse_or_flatten(markup: bytes) -> tuple[Element | None, bytes]:
    """Return the tree and its markup. A page that nests too deeply loses its tags, not its text."""
    if (root := parse(markup)) is not None:
        return root, markup
    markup = _NESTING_TAG.sub(lambda tag: b"" if tag[1].lower() in _INLINE else b"<br>", markup)
    return parse(markup), markup


def select(markup: bytes, selector: str) -> Element | None:
    """Return the outermost matches of a CSS selector under one root, or None if there are none.

    turbohtml builds the tree that a browser does, so a selector copied from one works.
    """
    _, matches = _outermost(markup, selector, "selector")
    taken = "".join(f"<div>{match.html}</div>" for match in matches)
    return parse(repair(taken.encode())) if taken else None


def remove(markup: bytes, selector: str) -> bytes:
    """The markup without the matches of a CSS selector."""
    page, matches = _outermost(markup, selector, "remove")
    for match in matches:
        if match.tag == "html":
            return b""
        match.decompose()
    return repair(page.html.encode()) if matches else markup


def is_huge(element: Element) -> bool:
    """Whether it holds 100,000 elements. trafilatura would take over a kilobyte for each."""
    return bool(_IS_HUGE(element))


def length(element: Element) -> int:
    """Characters of text in an element, counting a run of white space as one."""
    return int(_LENGTH(element))


def text_of(element: Element) -> str:
    """All the text in an element, with its white space unchanged."""
    if not len(element):
        return element.text or ""
    text: str = etree.tostring(element, method="text", encoding=str, with_tail=False)
    return text


def contains(element: Element, *tags: str) -> bool:
    """Whether the element or any of its descendants has one of these tags."""
    return next(element.iter(*tags), None) is not None


def words_of(element: Element) -> str:
    return collapse(text_of(element))


def storable(text: str | None) -> str:
    """lxml parses a reference such as `&#1;`, but rejects that character when text is assigned."""
    return _NOT_XML.sub(" ", text) if text else ""


def has_loose_text(element: Element) -> bool:
    """Whether it has text directly inside it, outside its children."""
    return any(text and not text.isspace() for text in (element.text, *(c.tail for c in element)))


def _has_controls(markup: bytes) -> bool:
    """Find control characters but tabs and line ends. uint8 wraps, so a minimum tests a range."""
    codes = np.frombuffer(markup, np.uint8)
    below_tab, above_return = codes.min(initial=255) < 9, (codes - 14).min(initial=255) < 32 - 14
    return bool(below_tab or above_return) or b"\v" in markup or b"\f" in markup


def _outermost(
    markup: bytes, selector: str, setting: str
) -> tuple["turbohtml.Document", list["turbohtml.Element"]]:
    """The page, and its matches that are not inside another match or inside a <template>."""
    from nightcrawl.tasks.web import dom  # slow to import, and few sites have selectors

    page = dom.parse_html(markup, keep_templates=True)
    assert page.root
    try:
        matches = dom.select(page.root, selector)
    except ValueError:
        raise InputError(
            f"{selector!r} is not a CSS selector; write the site's {setting} like 'main .post'"
        ) from None
    enclosing = {*matches, *page.select("template")}
    return page, [match for match in matches if enclosing.isdisjoint(match.ancestors)]
