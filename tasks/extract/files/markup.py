"""Write a file that has been turned into HTML, so that its text and Markdown are as a page's."""

from nightcrawl.tasks.extract.content import Capture, Content
from nightcrawl.tasks.extract.html import tree
from nightcrawl.tasks.extract.html.render import Options, render
from nightcrawl.tasks.extract.html.shown import strip_unread
from nightcrawl.tasks.extract.html.tree import Element
from nightcrawl.tasks.web.media import file_name


def parse_html(html: str) -> Element:
    markup = tree.repair(html.encode(errors="replace"))
    root = tree.parse(markup)
    if root is None:
        root = tree.parse(tree.flatten(markup))
    if root is None:
        raise ValueError("too large to parse")
    return root


def write(root: Element, capture: Capture) -> Content:
    """All of it is content. Its title is its first heading, or else the name of the file."""
    strip_unread(root)
    text, written = render(root, Options(capture.url if capture.markdown_links else None))
    heading = next(root.iter(*tree.HEADINGS), None)
    title = None if heading is None else render(heading, Options()).text
    return Content(text, title=title or file_name(capture.url), markdown=written)
