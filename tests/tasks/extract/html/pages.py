"""Small pages to extract."""

from copy import copy

from lxml import html
from markdown_it import MarkdownIt

from nightcrawl.tasks.extract.content import Capture, Content
from nightcrawl.tasks.extract.handlers import read

PROSE = "".join(
    f"<p>On day {day} the harbour pilots met again to discuss how the winter storms had moved the "
    f"sandbanks, and they agreed that buoy {day * 7} should be carried further out to sea.</p>"
    for day in range(1, 9)
)
READER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
ARTICLE = '<meta property="og:type" content="article">'


def extract(body: str, head: str = "", *, url: str = "http://a.test/", **site) -> Content:
    markup = f"<!doctype html><html><head>{head}</head><body>{body}</body></html>"
    content = read(Capture(url, "text/html", "text/html", markup.encode(), **site))
    assert content is not None
    return content


def as_shown(content: Content) -> html.HtmlElement:
    """The Markdown as a reader sees it, checked to say just what the text says."""
    shown = html.fromstring(f"<div>{READER.render(content.markdown or '')}</div>")
    said = copy(shown)
    for struck in said.iter("s"):
        struck.text, struck.tail = f"~~{struck.text or ''}", f"~~{struck.tail or ''}"
    assert "".join(said.text_content().split()) == "".join(content.text.split())
    return shown
