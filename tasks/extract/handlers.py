"""Choose the handler for a media type, and make its answer complete and safe to store."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name

from nightcrawl.tasks.extract.content import Capture, Content, Handler, Quality
from nightcrawl.tasks.extract.language import detect_language
from nightcrawl.tasks.extract.quality import judge_text
from nightcrawl.tasks.extract.storable import storable

ENTRY_POINT_GROUP = "nightcrawl.handlers"

# Named, not imported: fetch workers ask `handles` and must not pay for the parsers.
_BUILT_IN = {
    "text/html": "nightcrawl.tasks.extract.html.page:read_html",
    "application/xhtml+xml": "nightcrawl.tasks.extract.html.page:read_html",
    "text/plain": "nightcrawl.tasks.extract.plain:read_plain",
    "application/pdf": "nightcrawl.tasks.extract.pdf:read_pdf",
}

logger = logging.getLogger(__name__)


def handles(media_type: str) -> bool:
    """Whether `read` would take a capture of this type."""
    return _find(media_type) is not None


def plugin_types() -> list[str]:
    """The media types that installed plug-ins take."""
    return sorted(_plugins())


def read(capture: Capture) -> Content | None:
    """Extract a capture, or return None if no handler takes its type. A handler may raise."""
    found = _find(capture.media_type)
    if found is None:
        return None
    handler = _import(found) if isinstance(found, str) else found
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


def _find(media_type: str) -> Handler | str | None:
    """An exact type wins over a wildcard, and among equals a plug-in wins over a built-in."""
    exact = media_type.partition(";")[0].strip().lower()
    wildcard = exact.partition("/")[0] + "/*"
    plugins = _plugins()
    return plugins.get(exact) or _BUILT_IN.get(exact) or plugins.get(wildcard)


@cache
def _import(name: str) -> Callable[[Capture], Content]:
    handler: Callable[[Capture], Content] = resolve_name(name)
    return handler


@cache
def _plugins() -> dict[str, Handler]:
    handlers: dict[str, Handler] = {}
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            for media_type, handler in _load(entry).items():
                handlers.setdefault(media_type, handler)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - a plug-in can fail in any way
            logger.error(
                "The content handler %r (%s) is skipped: %s: %s. Repair or uninstall %s.",
                entry.name,
                entry.value,
                type(error).__name__,
                error,
                entry.dist.name if entry.dist else "its package",
            )
    return handlers


def _load(entry: EntryPoint) -> dict[str, Handler]:
    target = entry.load()
    handler = target() if isinstance(target, type) else target
    media_types = getattr(handler, "media_types", None)
    if not callable(handler) or not media_types or not all("/" in name for name in media_types):
        raise TypeError('it must be callable and have media_types, such as ("image/*",)')
    return {name.lower(): handler for name in media_types}
