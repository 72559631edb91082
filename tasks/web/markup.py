"""HTML and XML as streams of tokens.

No tree is built. Tree construction lets a page multiply the work, by nesting or by formatting tags
left open, until 10 MB of markup take 5 GB. A tokenizer's cost is linear.
"""

import html
import re
from collections.abc import Iterator
from html.entities import html5
from typing import TYPE_CHECKING

from turbohtml import Token, Tokenizer, TokenType, tokenize

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

START, TEXT = TokenType.START_TAG, TokenType.TEXT
# The tokenizer hands over what these hold as one text. It is code, or is not shown.
UNREAD = frozenset({"script", "style", "textarea", "title", "xmp", "iframe", "noembed"})
# So too with these, but theirs is markup, meant for clients such as this one.
FALLBACKS = frozenset({"noscript", "noframes"})
HOLDERS = UNREAD | FALLBACKS

_AROUND = ("nav", "aside", "header", "footer", "button", "dialog", "select", "template")

_BLOCKS = (
    *("address", "article", "aside", "blockquote", "br", "caption", "dd", "details", "div", "dl"),
    *("dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5"),
    *("h6", "header", "hr", "li", "main", "nav", "ol", "option", "p", "pre", "section", "summary"),
    *("table", "tr", "ul"),
)
_LINE_END = "\0"  # the tokenizer's text may hold one too, which then ends a line
_BREAKS = dict.fromkeys(_BLOCKS, _LINE_END) | {"td": " ", "th": " "}
_MEDIA = re.compile(r"<(?:img|source|video|audio)\s[^<>]{0,2000}", re.I)
_SOURCE = re.compile(r"""src(?:set)?\s?=\s?["']?([^\s"']+)""", re.I)
_XML_ONLY = re.compile(
    r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(?P<cdata>.*?)(?:\]\]>|\Z)"
    r"|&(?!amp;|lt;|gt;|quot;|apos;)(?P<entity>[a-zA-Z]\w*;?)"
    rf"|<(?=(?i:{'|'.join(sorted(HOLDERS))}|plaintext)\b)",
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
    """The page's text, one block or table row a line, unless every tag is to end a line."""
    lines = (_LINE_END * break_at_tags).join(_pieces(page, nested=False)).split(_LINE_END)
    return "\n".join(filter(None, map(" ".join, map(str.split, lines))))


def pictures_of(page: str) -> list[str]:
    """The addresses of its pictures, films and sounds, as they are written."""
    return [source for tag in _MEDIA.findall(page) for source in _SOURCE.findall(tag)]


def _pieces(markup: str, *, nested: bool) -> list[str]:
    pieces: list[str] = []
    holder = None  # the start tag just before, if the text after it is not to be read as it is
    for token in tokenize(markup, capture_attributes=False):
        if (tag := token.tag) is not None:
            holder = tag if tag in HOLDERS and token.type is START else None
            if tag in _BREAKS:
                pieces.append(_BREAKS[tag])
        elif token.type is TEXT:
            if holder is None or (nested and holder in FALLBACKS):
                pieces.append(token.data or "")
            elif holder in FALLBACKS:
                pieces += _pieces(token.data or "", nested=True)
    return pieces


def main_text(tree: "LexborHTMLParser") -> str:
    """The text of a tree, which loses its code, its menus and its controls."""
    tree.strip_tags([*_AROUND, *HOLDERS])
    return visible_text(tree.html or "")
