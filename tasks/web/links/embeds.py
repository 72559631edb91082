"""The documents that a page shows inside itself, in a frame, a plug-in or a viewer."""

from collections.abc import Iterator
from urllib.parse import parse_qsl, urljoin, urlsplit

from turbohtml import Token

from nightcrawl.tasks.web.content_type import VAGUE_TYPES, declared_type
from nightcrawl.tasks.web.handlers import handles
from nightcrawl.tasks.web.urls.extensions import document_type

# The attributes that hold the address. Lazy loaders keep it in those that start with `data-`.
_SOURCES = {
    "frame": ("src",),
    "iframe": ("src", "data-src", "data-lazy-src"),
    "embed": ("src", "data-src"),
    "object": ("data", "data-src"),
    "param": ("value",),
}
EMBEDDING_TAGS = frozenset(_SOURCES)


def embedded(tag: str, token: Token) -> Iterator[str]:
    """The references of one of `EMBEDDING_TAGS`, unless its `type` says that it holds no text."""
    media_type = declared_type([token.attr("type") or ""])
    if media_type not in VAGUE_TYPES and not handles(media_type):
        return
    for href in filter(None, map(token.attr, _SOURCES[tag])):
        try:
            # Most parameters of an <object> are not addresses.
            if tag != "param" or _names_document(href):
                yield href
                yield from _viewed(href)
        except ValueError:
            continue  # not a URL


def _viewed(href: str) -> Iterator[str]:
    """The document that a viewer is given, as in PDF.js's `viewer.html?file=../a.pdf`.

    A bare name given to a script, as in `download.php?file=a.pdf`, is not an address.
    """
    viewer = urlsplit(href)
    for name, value in parse_qsl(viewer.query):
        is_pdf_js = name == "file" and viewer.path.endswith("viewer.html")
        if value.startswith(("/", "http://", "https://")):
            if is_pdf_js or _names_document(value):
                yield urljoin(href, value)
        elif is_pdf_js:
            yield href.partition("?")[0].removesuffix("viewer.html") + value


def _names_document(href: str) -> bool:
    return document_type(urlsplit(href).path) is not None
