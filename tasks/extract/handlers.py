"""Call the handler for a media type, and make its answer complete and safe to store."""

from dataclasses import replace
from pkgutil import resolve_name

from nightcrawl.tasks.extract import markdown
from nightcrawl.tasks.extract.content import Capture, Content, Quality
from nightcrawl.tasks.extract.language import detect_language
from nightcrawl.tasks.extract.quality import judge_text
from nightcrawl.tasks.extract.storable import storable
from nightcrawl.tasks.handlers import find
from nightcrawl.tasks.handlers import handles as handles
from nightcrawl.tasks.web.charset import decode


def read(capture: Capture) -> Content | None:
    """Extract a capture, or return None if no handler takes its type. A handler may raise."""
    found = find(capture.media_type)
    if found is None:
        return None
    handler = resolve_name(found) if isinstance(found, str) else found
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
    if text.count("\0", 0, 4096) > 8:  # Servers call any file they do not know text/plain.
        return Content("", quality=Quality.UNREADABLE, metadata={"problem": "binary data"})
    text = text.replace("\r\n", "\n").replace("\r", "\n").strip("\n").rstrip()
    return Content(text, markdown=markdown.paragraphs(text))
