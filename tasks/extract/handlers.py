"""Call the handler for a media type, and make its result complete and safe to store."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date
from functools import cache
from itertools import groupby
from pkgutil import resolve_name

from nightcrawl.tasks.extract import markdown
from nightcrawl.tasks.extract.content import JSON, Capture, Content, Quality, unreadable
from nightcrawl.tasks.extract.dates import in_utc
from nightcrawl.tasks.extract.language import detect_language
from nightcrawl.tasks.extract.quality import judge_text
from nightcrawl.tasks.extract.spacing import collapse
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.handlers import find

_MAX_LINE = 1000
_PARAGRAPH = re.compile(r".+?(?:\n(?:[ \t]*\n)+|\Z)", re.DOTALL)
# Prose may indent a paragraph's first line too, so a first line counts only if it is short.
_INDENTATION = re.compile(r"\n[ \t]+\S|\A[ \t]+\S.{0,59}$", re.MULTILINE)
_built_in = cache(resolve_name)


def read(capture: Capture) -> Content | None:
    """Extract a capture, or return None if no handler takes its type. A handler may raise."""
    found = find(capture.media_type)
    if found is None:
        return None
    handler = _built_in(found) if isinstance(found, str) else found
    content = handler(capture)
    if not isinstance(content, Content):
        raise TypeError(
            f"the handler for {capture.media_type} returned {type(content).__name__}; "
            "it must return a nightcrawl.plugins.Content"
        )
    content = storable(content)
    return replace(
        content,
        language=content.language or detect_language(content.text),
        quality=judge_text(content.text) if content.quality is Quality.OK else content.quality,
    )


def read_plain(capture: Capture) -> Content:
    text, _ = decode(capture.body, capture.content_type, html=False)
    if text.count("\0", 0, 4096) > 8:  # Servers label unknown files as text/plain.
        return unreadable("binary data")
    text = text.replace("\r\n", "\n").replace("\r", "\n").strip("\n").rstrip()
    return Content(text, markdown="".join(_plain_blocks(text)))


def _plain_blocks(text: str) -> Iterator[str]:
    """Markdown drops indentation outside code, so paragraphs that have any become code."""
    runs = groupby(_PARAGRAPH.findall(text), lambda one: bool(_INDENTATION.search(one)))
    for is_code, run in runs:
        block = "".join(run)
        body = block.rstrip()
        yield markdown.code_block(body, "") if is_code else markdown.paragraphs(body)
        yield "\n" * block.count("\n", len(body))


def storable(content: Content) -> Content:
    """Remove NULs and lone surrogates, convert times to UTC, and reduce `metadata` to JSON."""
    return replace(
        content,
        text=_text(content.text),
        title=_line(content.title),
        markdown=_text(content.markdown or "") or None,
        language=_text(content.language or "") or None,
        published_at=in_utc(content.published_at) if content.published_at else None,
        quality=Quality(content.quality),
        metadata=as_json(content.metadata),
        author=_line(content.author),
        description=_line(content.description),
        modified_at=in_utc(content.modified_at) if content.modified_at else None,
        page_type=_line(content.page_type),
    )


def _line(text: str | None) -> str | None:
    return collapse(_text(text or ""))[:_MAX_LINE] or None


def _text(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        # The round trip through UTF-16 joins surrogate pairs, which PDFs yield as two characters.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return str(text.replace("\0", ""))


def as_json(mapping: Mapping[str, object]) -> dict[str, JSON]:
    return {_text(str(key)): _json(value) for key, value in mapping.items()}


def _json(value: object) -> JSON:
    match value:
        case None | bool() | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case Mapping():
            return as_json(value)
        case list() | tuple():
            return [_json(item) for item in value]
        case set() | frozenset():
            return [_json(item) for item in sorted(value, key=str)]
        case date():
            return value.isoformat()
        case bytes():
            return _text(value.decode(errors="replace"))
    return _text(str(value))
