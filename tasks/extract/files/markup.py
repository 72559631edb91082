"""Helpers for handlers that convert a file to HTML, which is then rendered like a web page."""

from collections.abc import Iterable
from html import escape
from itertools import groupby
from typing import NamedTuple

from nightcrawl.tasks.extract.content import Capture, Content
from nightcrawl.tasks.extract.html import tree
from nightcrawl.tasks.extract.html.clean.visible import keep_visible_text
from nightcrawl.tasks.extract.html.tree import Element
from nightcrawl.tasks.extract.html.write.render import Options, render
from nightcrawl.tasks.web.urls.extensions import file_name


class Span(NamedTuple):
    """A piece of a paragraph."""

    html: str
    tags: tuple[str, ...] = ()  # the elements to put around it, such as `sup`
    url: str = ""


class Item(NamedTuple):
    """A paragraph that is in a list."""

    html: str
    level: int  # from 0
    number: int | None = None  # None for a bullet


def join_spans(spans: Iterable[Span]) -> str:
    """Editors split text anywhere, so adjacent spans with the same format share one element."""
    pieces = []
    for url, linked in groupby((span for span in spans if span.html), lambda span: span.url):
        words = ""
        for tags, alike in groupby(linked, lambda span: span.tags):
            html = "".join(span.html for span in alike)
            for tag in tags:
                html = f"<{tag}>{html}</{tag}>"
            words += html
        pieces.append(f'<a href="{escape(url)}">{words}</a>' if url else words)
    return "".join(pieces)


def join_blocks(blocks: Iterable[str | Item]) -> str:
    """Join blocks into HTML. Consecutive items become lists, nested by their levels."""
    pieces = []
    lists: list[tuple[int, str]] = []  # the level and tag of each that is open, outermost first
    for block in (*blocks, ""):
        if isinstance(block, str):
            pieces += [*(f"</li></{tag}>" for _, tag in reversed(lists)), block]
            lists.clear()
            continue
        own = (block.level, "ul" if block.number is None else "ol")
        while lists and lists[-1] != own and lists[-1][0] >= block.level:
            pieces.append(f"</li></{lists.pop()[1]}>")
        if lists[-1:] == [own]:
            pieces.append("</li>")
        else:
            pieces.append(f"<{own[1]}>")
            lists.append(own)
        value = "" if block.number is None else f" value={block.number}"
        pieces.append(f"<li{value}>{block.html}")
    return "".join(pieces)


def parse_html(html: str) -> Element:
    root, _ = tree.parse_or_flatten(tree.repair(html.encode(errors="replace")))
    if root is None:
        raise ValueError("too large to parse")
    return root


def write(root: Element, capture: Capture) -> Content:
    """Render the whole tree. The title is the first heading, or else the file's name."""
    keep_visible_text(root)
    text, written = render(root, Options(capture.url if capture.markdown_links else None))
    heading = next(root.iter(*tree.HEADINGS), None)
    title = None if heading is None else render(heading, Options()).text
    return Content(text, title=title or file_name(capture.url), markdown=written)
