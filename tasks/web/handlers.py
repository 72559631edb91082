"""Find the handler for a media type. The frontier uses this to fetch only what can be read."""

import logging
from collections.abc import Callable
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from nightcrawl.tasks.web.urls.extensions import DOCX, PPTX, XLSX

Plugin = Callable[..., object]  # what it returns is checked when it is called

ENTRY_POINT_GROUP = "nightcrawl.handlers"

# These are names, not imports, so that fetch workers can call `handles` without loading parsers.
_FILES = "nightcrawl.tasks.extract.files"
_BUILT_IN = {
    "text/html": "nightcrawl.tasks.extract.html.page:read_html",
    "application/xhtml+xml": "nightcrawl.tasks.extract.html.page:read_html",
    "text/plain": "nightcrawl.tasks.extract.handlers:read_plain",
    "application/pdf": f"{_FILES}.pdf:read_pdf",
    DOCX: f"{_FILES}.docx:read_docx",
    XLSX: f"{_FILES}.xlsx:read_xlsx",
    PPTX: f"{_FILES}.pptx:read_pptx",
    "text/markdown": f"{_FILES}.commonmark:read_markdown",
    "text/csv": f"{_FILES}.delimited:read_csv",
    "text/tab-separated-values": f"{_FILES}.delimited:read_csv",
}

logger = logging.getLogger(__name__)


def handles(media_type: str) -> bool:
    return find(media_type) is not None


def handled_types() -> list[str]:
    """The media types that built-in handlers and installed plug-ins take."""
    return sorted({*_BUILT_IN, *_plugins()})


def find(media_type: str) -> Plugin | str | None:
    """An exact type wins over a wildcard, and among equals a plug-in wins over a built-in."""
    exact = media_type.partition(";")[0].strip().lower()
    wildcard = exact.partition("/")[0] + "/*"
    plugins = _plugins()
    return plugins.get(exact) or _BUILT_IN.get(exact) or plugins.get(wildcard)


@cache
def _plugins() -> dict[str, Plugin]:
    handlers: dict[str, Plugin] = {}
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


def _load(entry: EntryPoint) -> dict[str, Plugin]:
    target = entry.load()
    handler = target() if isinstance(target, type) else target
    media_types = getattr(handler, "media_types", None)
    if not callable(handler) or not media_types or not all("/" in name for name in media_types):
        raise TypeError('it must be callable and have media_types, such as ("image/*",)')
    return {name.lower(): handler for name in media_types}
