"""HTML and XML as streams of events, from the HTML5 tokenizer of libxml2.

No tree is built. A hostile page can multiply the work of building one, by deep nesting or by
formatting tags left open, until 10 MB of markup take 5 GB.
"""

import html
import re
from collections.abc import Iterator, Mapping
from functools import partial
from html.entities import html5

from lxml.etree import HTMLParser
from selectolax.lexbor import LexborHTMLParser

Attributes = Mapping[str, str]
# The text since the previous tag, the name in lower case, and the attributes (None in an end tag).
XmlTag = tuple[str, str, Attributes | None]

# The tokenizer reads the content of these elements as text. It is code, or is not displayed.
RAW_TEXT_TAGS = frozenset(
    {"script", "style", "textarea", "title", "xmp", "iframe", "noembed", "noframes"}
)
_MAX_DEPTH = 512  # as in browsers
_CHUNK_SIZE = 4096  # bytes
_new_parser = partial(HTMLParser, encoding="utf-8", huge_tree=True)

_BOILERPLATE_TAGS = ("nav", "aside", "header", "footer", "button", "dialog", "select", "template")
_BLOCK_TAGS = (
    *("address", "article", "aside", "blockquote", "br", "caption", "dd", "details", "div", "dl"),
    *("dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5"),
    *("h6", "header", "hr", "li", "main", "nav", "ol", "option", "p", "pre", "section", "summary"),
    *("table", "tr", "ul"),
)
_LINE_END = "\0"  # the tokenizer never leaves this character in text
_SEPARATORS = dict.fromkeys(_BLOCK_TAGS, _LINE_END) | {"td": " ", "th": " "}
_MEDIA = re.compile(r"<(?:img|source|video|audio)\s[^<>]{0,2000}", re.I)
_SOURCE = re.compile(r"""src(?:set)?\s?=\s?["']?([^\s"']+)""", re.I)
_XML_ONLY = re.compile(
    r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(?P<cdata>.*?)(?:\]\]>|\Z)"
    r"|&(?!amp;|lt;|gt;|quot;|apos;)(?P<entity>[a-zA-Z]\w*;?)",
    re.DOTALL,
)
_NOFRAMES = re.compile("<(/?)noframes", re.I)  # renamed, so that its content is parsed as markup
_TAG_OPENING = re.compile(r"<(?=[a-zA-Z])")


class HtmlTarget:
    """An lxml parser target. Subclasses add `start`, `end` and `data`, and keep `depth` current."""

    depth = 0  # the number of open elements

    def parse(self, markup: bytes) -> None:
        """Parse UTF-8 markup in linear time.

        libxml2 searches all open elements for each stray end tag. So wherever a page is nested too
        deeply, a new parser takes over at the next tag.
        """
        parser = _new_parser(target=self)
        start = 0
        while start < len(markup):
            if (end := markup.find(b"<", start + _CHUNK_SIZE)) < 0:
                end = len(markup)
            parser.feed(markup[start:end])
            start = end
            if self.depth > _MAX_DEPTH or end == len(markup):
                parser.close()
                self.depth = 0

    def close(self) -> None:
        """lxml requires this method."""


class _TextCollector(HtmlTarget):
    def __init__(self, break_at_tags: bool) -> None:
        self.pieces: list[str] = []
        self._separator = _LINE_END * break_at_tags
        self._in_raw_text = False

    def start(self, tag: str, _: Attributes) -> None:
        self.depth += 1
        self._in_raw_text = tag in RAW_TEXT_TAGS
        self.pieces.append(self._separator or _SEPARATORS.get(tag, ""))

    def end(self, tag: str) -> None:
        self.depth -= 1
        self._in_raw_text = False
        self.pieces.append(self._separator or _SEPARATORS.get(tag, ""))

    def data(self, text: str) -> None:
        if not self._in_raw_text:
            self.pieces.append(text)

    def comment(self, _: str) -> None:
        self.pieces.append(self._separator)


def visible_text(page: str, *, break_at_tags: bool = False) -> str:
    """The page's text, with one block or table row a line, or with a line break at every tag."""
    text = page
    if "<" in page or "&" in page:  # most titles in feeds need no parser
        collector = _TextCollector(break_at_tags)
        collector.parse(_NOFRAMES.sub(r"<\1noscript", page).encode(errors="replace"))
        text = "".join(collector.pieces)
    return "\n".join(filter(None, map(" ".join, map(str.split, text.split(_LINE_END)))))


def main_text(tree: LexborHTMLParser) -> str:
    """The text of a tree without its code, menus and controls, which are removed from the tree."""
    tree.strip_tags([*_BOILERPLATE_TAGS, *RAW_TEXT_TAGS, "noscript"])
    return visible_text(tree.html or "")


def media_urls(page: str) -> list[str]:
    """The URLs of the page's images, videos and sounds, as they are written."""
    return [source for tag in _MEDIA.findall(page) for source in _SOURCE.findall(tag)]


class _XmlCollector:
    """An lxml parser target for the output of `_xml_as_html`."""

    def __init__(self) -> None:
        self.tags: list[XmlTag] = []
        self._text: list[str] = []
        self.data = self._text.append

    def start(self, tag: str, attributes: Attributes) -> None:
        kind, _, name = tag.partition("-")
        if name:  # not the <html> and <body> that libxml2 adds
            self.tags.append(("".join(self._text), name, attributes if kind == "start" else None))
            self._text.clear()

    def end(self, tag: str) -> None:
        """Only a self-closing tag gets here."""
        self.tags.append(("", tag.partition("-")[2], None))


def xml_tags(xml: str) -> Iterator[XmlTag]:
    """The tags of an XML document, however broken it is.

    No DTD is read: declared entities are never expanded, and external ones are never opened.
    """
    parser = _new_parser(target=(collector := _XmlCollector()))
    for piece in _xml_as_html(xml):
        parser.feed(piece.encode(errors="replace"))
        yield from collector.tags
        collector.tags.clear()


def _xml_as_html(xml: str) -> Iterator[str]:
    """Rewrite XML for an HTML tokenizer, in small pieces to bound the memory.

    `<a>` becomes `<start-a>` and `</a>` becomes `<end-a>`, so that no rule for HTML elements
    applies. CDATA becomes escaped text, and `?a&copy=2` is kept from turning into `?a©=2`.
    """
    done = 0
    for match in _XML_ONLY.finditer(xml):
        yield from _with_renamed_tags(xml, done, match.start())
        if entity := match["entity"]:
            yield match[0] if entity.endswith(";") and entity in html5 else f"&amp;{entity}"
        else:
            yield html.escape(match["cdata"] or "", quote=False)
        done = match.end()
    yield from _with_renamed_tags(xml, done, len(xml))
    yield ">"  # ends a tag that was cut off


def _with_renamed_tags(xml: str, start: int, stop: int) -> Iterator[str]:
    while start < stop:
        if (end := xml.find("<", start + _CHUNK_SIZE, stop)) < 0:
            end = stop
        yield _TAG_OPENING.sub("<start-", xml[start:end]).replace("</", "<end-")
        start = end
