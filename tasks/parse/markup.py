"""HTML as a stream of tokens, and the small pieces of markup that feeds hold.

No tree is built. Tree construction lets a page multiply the work, by nesting or by formatting tags
left open, until 10 MB of markup take 5 GB. A tokenizer's cost is linear.
"""

import html
import re
from html.entities import html5

from turbohtml import TokenType, tokenize

START, TEXT = TokenType.START_TAG, TokenType.TEXT
# The tokenizer hands over what these hold as one text. It is code, or is not shown.
UNREAD = frozenset({"script", "style", "textarea", "title", "xmp", "iframe", "noembed"})
# So too with these, but theirs is markup, meant for clients such as this one.
FALLBACKS = frozenset({"noscript", "noframes"})

_BLOCKS = (
    *("address", "article", "aside", "blockquote", "br", "caption", "dd", "details", "div", "dl"),
    *("dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5"),
    *("h6", "header", "hr", "li", "main", "nav", "ol", "option", "p", "pre", "section", "summary"),
    *("table", "tr", "ul"),
)
_LINE_END = "\0"  # the tokenizer's text may hold one too, which then ends a line
_BREAKS = dict.fromkeys(_BLOCKS, _LINE_END) | {"td": " ", "th": " "}
_ATTRIBUTE = re.compile(r"""([^\s/=]+)(?:\s*=\s*(?:"([^"]*)|'([^']*)|(\S*))["']?)?""", re.ASCII)
_ENTITY = re.compile(r"&(?:#[0-9]{1,8};?|#[xX][0-9a-fA-F]{1,8};?|[a-zA-Z0-9]{2,32}[;=]?)")


def parse_attributes(source: str) -> dict[str, str]:
    """A tag's attributes, still escaped. Of two with one name, the first counts."""
    return {
        name.lower(): double or single or bare
        for name, double, single, bare in reversed(_ATTRIBUTE.findall(source))
    }


def unescape(text: str) -> str:
    """Decode character references as in an attribute, where `?a=1&copy=2` stays as it is."""
    if "&" not in text:
        return text
    if text.count("&") == text.count("&amp;"):
        return text.replace("&amp;", "&")
    return _ENTITY.sub(_character, text)


def _character(match: re.Match[str]) -> str:
    reference = match[0]
    if reference[1] == "#":
        return html.unescape(reference)
    return html5.get(reference[1:], reference)


def plain_text(markup: str) -> str:
    """The words of a piece of markup, on one line."""
    return visible_text(markup).replace("\n", " ")


def visible_text(page: str) -> str:
    """The page's text, one block or table row a line."""
    lines = "".join(_pieces(page, nested=False)).split(_LINE_END)
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


def _pieces(markup: str, *, nested: bool) -> list[str]:
    pieces: list[str] = []
    holder = None  # the start tag just before
    for token in tokenize(markup, capture_attributes=False):
        if (tag := token.tag) is not None:
            holder = tag if token.type is START else None
            if tag in _BREAKS:
                pieces.append(_BREAKS[tag])
        elif token.type is TEXT and holder not in UNREAD:
            text = token.data or ""
            pieces += _pieces(text, nested=True) if holder in FALLBACKS and not nested else [text]
    return pieces
