"""A body's media type: as declared, or else from its first bytes."""

import re
from collections.abc import Iterable

HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})
SNIFF_SIZE = 1024
GZIP = b"\x1f\x8b"

_MEDIA_TYPE = re.compile(r"[\s\"]*([\w.+-]+/[\w.+-]+)", re.ASCII)
_NO_INFORMATION = frozenset({"unknown/unknown", "application/unknown"})
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_SIGNATURES = {
    "application/pdf": rb"%PDF-",
    "application/gzip": GZIP,
    "application/zip": rb"PK\x03\x04",
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF[\s\S]{4}WEBP",
    "application/xml": rb"\s*<(?:\?xml(?![\s\S]*<html)|rss|feed|urlset|sitemapindex)\b",
    "text/html": rb"(?i)\s*<(?:!doctype html|!--|\?xml|[a-z][a-z0-9]*[\s/>])",
}


def declared_type(content_types: Iterable[str]) -> str:
    """The last usable Content-Type, as in a browser, or an empty string."""
    found = (match[1].lower() for value in content_types if (match := _MEDIA_TYPE.match(value)))
    return ["", *(name for name in found if name not in _NO_INFORMATION)][-1]


def sniff(body: bytes) -> str:
    """An empty body has no type."""
    start = body[:SNIFF_SIZE].removeprefix(b"\xef\xbb\xbf")
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        start = start.decode("utf-16", errors="replace").encode()
    if not start:
        return ""
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, start):
            return media_type
    return "text/plain" if looks_like_text(start) else "application/octet-stream"


def looks_like_text(data: bytes) -> bool:
    return not _BINARY_BYTE.search(data, 0, SNIFF_SIZE)
