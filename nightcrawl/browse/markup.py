"""The templates, and the few ways in which crawled text becomes markup: always by escaping it."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from nightcrawl.browse.pages import address
from nightcrawl.explore.output.terminal import plain
from nightcrawl.explore.page import Page
from nightcrawl.fulltext.snippets import Snippet
from nightcrawl.report.templating import environment

_LONGEST_MARKDOWN = 100_000  # characters; a longer text is slow to parse, and is shown plain
_CODE_OR_URL = re.compile(r"`([^`]+)`|(https?://[^\s\"]*[^\s\".,;:)])")


def page_address(url: str) -> str:
    return address("/page", url=url)


def instant(time: datetime) -> str:
    """Exact, and of one length, so that such strings sort by time."""
    return f"{time:%Y-%m-%dT%H:%M:%S.%f}"


def body(page: Page) -> Markup:
    """Its Markdown as HTML, without a first heading that repeats the title."""
    if len(page.markdown) > _LONGEST_MARKDOWN:
        return Markup('<p class="plain">{}</p>').format(plain(page.text))
    tokens = _MARKDOWN.parse(plain(page.markdown))
    if tokens and tokens[0].type == "heading_open" and _text(tokens[1]) == page.title:
        del tokens[:3]
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def highlighted(snippet: Snippet) -> Markup:
    def parts() -> Iterator[str]:
        done = 0
        for start, end in snippet.highlights:
            yield plain(snippet.text[done:start])
            yield Markup("<mark>{}</mark>").format(plain(snippet.text[start:end]))
            done = end
        yield plain(snippet.text[done:])

    return Markup().join(parts())


def sentence(text: str) -> Markup:
    """One of our own sentences, with its `code` set apart and its URLs linked to their pages."""
    templates = Markup("{}"), Markup("<code>{}</code>"), Markup('<a href="{1}">{0}</a>')
    return Markup().join(
        templates[n % 3].format(plain(part), page_address(part))
        for n, part in enumerate(_CODE_OR_URL.split(text))
        if part
    )


def _text(inline: Token) -> str:
    return "".join(child.content for child in inline.children or ())


def _link(_renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    url = str(tokens[at].attrGet("href"))
    is_web = url.startswith(("http://", "https://"))
    return f'<a href="{escape(page_address(url))}">' if is_web else "<a>"


def _image(_renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    return f'<span class="quiet">[{escape(_text(tokens[at]) or "image")}]</span>'


_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_MARKDOWN.add_render_rule("link_open", _link)
_MARKDOWN.add_render_rule("image", _image)

TEMPLATES = environment("nightcrawl.browse")
TEMPLATES.filters |= {"href": page_address, "instant": instant, "zip": zip}
TEMPLATES.filters |= {"body": body, "highlighted": highlighted, "sentence": sentence}
TEMPLATES.globals["address"] = address
