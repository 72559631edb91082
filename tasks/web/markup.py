"""HTML and XML as streams of tokens.

No tree is built. A hostile page can multiply the work of building one, by deep nesting or by
formatting tags left open, until 10 MB of markup take 5 GB. A tokenizer's cost is linear.
"""

import html
import re
from collections.abc import Iterator
from html.entities import html5

from turbohtml import Document, Token, Tokenizer, TokenType, tokenize

START, TEXT = TokenType.START_TAG, TokenType.TEXT
# The content of these elements is markup for clients without scripts or frames, such as a crawler.
FALLBACK_TAGS = frozenset({"noscript", "noframes"})
# The tokenizer returns the content of these elements as one text token.
RAW_TEXT_TAGS = FALLBACK_TAGS | {"script", "style", "textarea", "title", "xmp", "iframe", "noembed"}

_BOILERPLATE_TAGS = ("nav", "aside", "header", "footer", "button", "dialog", "select", "template")
_BLOCK_TAGS = (
    *("address", "article", "aside", "blockquote", "br", "caption", "dd", "details", "div", "dl"),
    *("dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5"),
    *("h6", "header", "hr", "li", "main", "nav", "ol", "option", "p", "pre", "section", "summary"),
    *("table", "tr", "ul"),
)
_LINE_END = "\0"  # the tokenizer's text may contain a NUL too, which then ends a line
_SEPARATORS = dict.fromkeys(_BLOCK_TAGS, _LINE_END) | {"td": " ", "th": " "}
_MEDIA = re.compile(r"<(?:img|source|video|audio)\s[^<>]{0,2000}", re.I)
_SOURCE = re.compile(r"""src(?:set)?\s?=\s?["']?([^\s"']+)""", re.I)
_XML_ONLY = re.compile(
    r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(?P<cdata>.*?)(?:\]\]>|\Z)"
    r"|&(?!amp;|lt;|gt;|quot;|apos;)(?P<entity>[a-zA-Z]\w*;?)"
    rf"|<(?=(?i:{'|'.join(sorted(RAW_TEXT_TAGS))}|plaintext)\b)",
    re.DOTALL,
)


def xml_tokens(xml: str) -> Iterator[Token]:
    """The tokens of XML, however broken. `<title>` and its like are renamed `<xml-title>`.

    No DTD is read: declared entities are never expanded, and external ones are never opened.
    """
    tokenizer, done = Tokenizer(), 0
    for match in _XML_ONLY.finditer(xml):  # piece by piece, which bounds the memory
        yield from tokenizer.feed(xml[done : match.start()] + _as_html(match))
        done = match.end()
    yield from tokenizer.feed(xml[done:] + ">")  # ends a tag that was cut off


def _as_html(match: re.Match[str]) -> str:
    """HTML has no CDATA, reads `?a&copy=2` as `?a©=2`, and sees no tags within some elements."""
    if match[0] == "<":
        return "<xml-"
    if entity := match["entity"]:
        return match[0] if entity.endswith(";") and entity in html5 else f"&amp;{entity}"
    return html.escape(match["cdata"] or "", quote=False)


def visible_text(page: str, *, break_at_tags: bool = False) -> str:
    """The page's text, with one block or table row a line, or with a line break at every tag."""
    lines = (_LINE_END * break_at_tags).join(_pieces(page, nested=False)).split(_LINE_END)
    return "\n".join(filter(None, map(" ".join, map(str.split, lines))))


def media_urls(page: str) -> list[str]:
    """The URLs of the page's images, videos and sounds, as they are written."""
    return [source for tag in _MEDIA.findall(page) for source in _SOURCE.findall(tag)]


def _pieces(markup: str, *, nested: bool) -> list[str]:
    pieces: list[str] = []
    raw_tag = None  # the raw text element that is open
    for token in tokenize(markup, capture_attributes=False):
        if (tag := token.tag) is not None:
            raw_tag = tag if tag in RAW_TEXT_TAGS and token.type is START else None
            if tag in _SEPARATORS:
                pieces.append(_SEPARATORS[tag])
        elif token.type is TEXT:
            if raw_tag is None or (nested and raw_tag in FALLBACK_TAGS):
                pieces.append(token.data or "")
            elif raw_tag in FALLBACK_TAGS:
                pieces += _pieces(token.data or "", nested=True)
    return pieces


def main_text(tree: Document) -> str:
    """The text of a tree without its code, menus and controls, which are removed from the tree."""
    return visible_text(tree.remove(", ".join([*_BOILERPLATE_TAGS, *RAW_TEXT_TAGS])).html)
