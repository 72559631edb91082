"""The handler for Markdown. It is parsed and written again, so no raw HTML passes through."""

import re
from dataclasses import replace

import yaml
from markdown_it import MarkdownIt

from nightcrawl.tasks.extract.content import Capture, Content
from nightcrawl.tasks.extract.dates import parse_date
from nightcrawl.tasks.extract.files import markup
from nightcrawl.tasks.web.charset import decode

_FRONT_MATTER = re.compile(r"---[ \t]*\r?\n(.{1,10000}?)\n(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.S)
_PARSER = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])


def read_markdown(capture: Capture) -> Content:
    source, _ = decode(capture.body, capture.content_type, html=False)
    about, source = _split_front_matter(source)
    content = markup.write(markup.parse_html(_PARSER.render(source)), capture)
    return replace(
        content,
        title=about.get("title") or content.title,
        author=about.get("author") or about.get("authors"),
        description=about.get("description"),
        published_at=parse_date(about.get("date", "")),
        modified_at=parse_date(about.get("lastmod") or about.get("updated", "")),
    )


def _split_front_matter(source: str) -> tuple[dict[str, str], str]:
    if not (match := _FRONT_MATTER.match(source)):
        return {}, source
    try:
        fields = yaml.load(match[1], yaml.BaseLoader)  # which builds only strings, lists and maps
    except (yaml.YAMLError, RecursionError):
        return {}, source
    if not isinstance(fields, dict):
        return {}, source
    lists = {name: value if isinstance(value, list) else [value] for name, value in fields.items()}
    about = {
        name: "; ".join(value for value in values[:50] if isinstance(value, str))
        for name, values in lists.items()
        if name in ("title", "author", "authors", "description", "date", "lastmod", "updated")
    }
    return about, source[match.end() :]
