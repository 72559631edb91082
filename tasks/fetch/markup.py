"""The tags that bear links, and the visible text, read from HTML in linear time.

No tree is built. HTML's tree construction is quadratic in nesting depth, in unclosed formatting
tags and in a tag's attributes, and a parser written in C cannot be stopped at a deadline. Telling
such pages apart takes a pass over every tag, and that pass may as well find the links. It follows
the WHATWG tokenizer; the tests hold it to lexbor's results on real pages.

Every branch of these patterns succeeds once begun, so none backtracks.
"""

import html
import re
from collections.abc import Iterable, Iterator
from html.entities import html5

_MAX_STEPS = 250_000  # far beyond any real page; caps the cost of ten megabytes of bare tags
_END_OF_NAME = r"(?![^\s/>])"
_ATTRIBUTES = r"""[^>=]*+(?:=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+)[^>=]*+)*+"""
_COMMENT = r"!--(?:-?>|.*?(?:--!?>|\Z))"
# <noframes> is read as markup: it holds the links meant for clients such as this one.
_RAW_TEXT = ("script", "style", "textarea", "title", "xmp", "iframe", "noembed")
_FLAGS = re.ASCII | re.DOTALL

_RAW_TEXT_END = {name: re.compile(rf"</(?i:{name})[\s/>]", _FLAGS) for name in _RAW_TEXT}

_ATTRIBUTE = re.compile(r"""([^\s/=]+)(?:\s*=\s*(?:"([^"]*)|'([^']*)|(\S*))["']?)?""", re.ASCII)
_USUAL_HREF = re.compile(r"""(?:\s+[a-z-]++="[^"]*+"){0,8}?\s+href="([^"]*+)""", re.ASCII)
_ENTITY = re.compile(r"&(?:#[0-9]{1,8};?|#[xX][0-9a-fA-F]{1,8};?|[a-zA-Z0-9]{2,32}[;=]?)")
_ANY_TAG = re.compile(rf"<(?:{_COMMENT}|[a-zA-Z/!?]{_ATTRIBUTES}>?)", _FLAGS)
_BLOCKS = (
    "address|article|aside|blockquote|br|caption|dd|details|div|dl|dt|fieldset|figcaption|figure"
    "|footer|form|h1|h2|h3|h4|h5|h6|header|hr|li|main|nav|ol|option|p|pre|section|summary"
    "|table|tr|ul"
)


class Scanner:
    """Finds the tags with the given names, passing over all others without leaving C."""

    def __init__(self, names: Iterable[str]) -> None:
        """`names` are lower case, with "/" before an end tag's; "*" is every start tag."""
        names = sorted({*names, *_RAW_TEXT})
        wanted = f"(?:{_any_of(names)}){_END_OF_NAME}"
        other = rf"<(?!{wanted})(?:[a-zA-Z/]{_ATTRIBUTES}|{_COMMENT}|[!?][^>]*+|)[^<]*+"
        self._next = re.compile(
            rf"([^<]*+(?:{other}){{0,200}})(?:<({wanted})({_ATTRIBUTES})(>?))?", _FLAGS
        ).match

    def scan(self, page: str) -> Iterator[tuple[str, str, str, str]]:
        """Yield the markup passed over, then a tag's name, attributes and raw text.

        An end tag's name begins with "/". The name is empty where only markup was passed.
        """
        position, size = 0, len(page)
        for _ in range(_MAX_STEPS):
            if position >= size or (match := self._next(page, position)) is None:
                return
            passed, name, attributes, closed = match.groups("")
            name, position, raw = name.lower() if closed else "", match.end(), ""
            if name in _RAW_TEXT_END and not _is_empty_svg_element(name, attributes):
                closing = _RAW_TEXT_END[name].search(page, position)
                end = closing.start() if closing else len(page)
                raw, position = page[position:end], end
            yield passed, name, attributes, raw


def _any_of(names: list[str]) -> str:
    """A pattern that tells most tags from these by one letter, faster than IGNORECASE does."""
    if "*" in names:
        return _any_of([name for name in names if name[0] == "/"]) + r"|[a-zA-Z][^\s/>]*+"
    return "|".join("".join(f"[{c}{c.upper()}]" for c in name) for name in names)


def _is_empty_svg_element(name: str, attributes: str) -> bool:
    return attributes.endswith("/") and name in ("title", "style")


def parse_attributes(source: str) -> dict[str, str]:
    """A tag's attributes, still escaped. Of two with one name, the first counts."""
    return {
        name.lower(): double or single or bare
        for name, double, single, bare in reversed(_ATTRIBUTE.findall(source))
    }


def href_of(source: str) -> str:
    """A tag's href, still escaped. Most anchors put it first, or after their class."""
    usual = _USUAL_HREF.match(source)
    return usual[1] if usual else parse_attributes(source).get("href", "")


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
    if "<" in markup:
        markup = _ANY_TAG.sub("", markup)
    return " ".join(unescape(markup).split())


_LAYOUT = Scanner(["td", "th", *(end + name for name in _BLOCKS.split("|") for end in ("", "/"))])


def visible_text(page: str) -> str:
    """The page's text, one block or table row a line."""
    lines: list[str] = []
    pieces: list[str] = []
    for passed, name, _, _ in _LAYOUT.scan(page):
        pieces.append(passed)
        if name in ("td", "th"):
            pieces.append(" ")
        elif name and name not in _RAW_TEXT:
            lines.append(plain_text("".join(pieces)))
            pieces.clear()
    lines.append(plain_text("".join(pieces)))
    return "\n".join(filter(None, lines))
