"""Make whatever a handler returned fit to be written to Parquet."""

import math
from collections.abc import Mapping
from datetime import date

from nightcrawl.tasks.extract.content import JSON, Content, Quality
from nightcrawl.tasks.extract.dates import in_utc

_MAX_TITLE = 1000


def storable(content: Content) -> Content:
    """No NUL or lone surrogate in a string, a plausible time in UTC, and JSON in `metadata`."""
    title = " ".join(_text(content.title or "").split())[:_MAX_TITLE]
    return Content(
        text=_text(content.text),
        title=title or None,
        markdown=_text(content.markdown or "") or None,
        language=_text(content.language or "") or None,
        published_at=in_utc(content.published_at) if content.published_at else None,
        quality=Quality(content.quality),
        metadata=_object(content.metadata),
    )


def _text(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        # Through UTF-16, so that the halves of a pair, as PDFs yield them, join up again.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return str(text.replace("\0", ""))


def _object(mapping: Mapping[str, object]) -> dict[str, JSON]:
    return {_text(str(key)): _json(value) for key, value in mapping.items()}


def _json(value: object) -> JSON:
    match value:
        case None | bool() | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case Mapping():
            return _object(value)
        case list() | tuple():
            return [_json(item) for item in value]
        case set() | frozenset():
            return [_json(item) for item in sorted(value, key=str)]
        case date():
            return value.isoformat()
        case bytes():
            return _text(value.decode(errors="replace"))
    return _text(str(value))
