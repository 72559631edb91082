"""A body's media type: as declared, or else from its first bytes and its name."""

import re
from collections.abc import Iterable
from email.message import Message

from nightcrawl.tasks.web.urls.extensions import DOCX, PPTX, XLSX, document_type, file_name

HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})
SNIFF_SIZE = 1024
GZIP = b"\x1f\x8b"
ZIP = b"PK\x03\x04"
# The types that servers give to unknown files and downloads. The real type must be sniffed.
VAGUE_TYPES = frozenset(
    {
        *("", "text/plain", "application/octet-stream", "binary/octet-stream"),
        *("application/binary", "application/download", "application/x-download"),
        *("application/force-download", "application/zip", "application/x-zip-compressed"),
        *("application/msword", "application/vnd.ms-excel", "application/vnd.ms-powerpoint"),
    }
)

_MEDIA_TYPE = re.compile(r"[\s\"]*([\w.+-]+/[\w.+-]+)", re.ASCII)
_NO_INFORMATION = frozenset({"unknown/unknown", "application/unknown"})
_ALIASES = {
    **dict.fromkeys(("application/csv", "text/x-csv", "text/comma-separated-values"), "text/csv"),
    "text/x-markdown": "text/markdown",
    "application/x-pdf": "application/pdf",
}
_OFFICE_PART = re.compile(rb"PK\x03\x04.{26}(word|xl|ppt)/[\w/]+\.xml", re.S)
_OFFICE_FOLDERS = {b"word": DOCX, b"xl": XLSX, b"ppt": PPTX}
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
    return ["", *(_ALIASES.get(name, name) for name in found if name not in _NO_INFORMATION)][-1]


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


def identify(declared: str, start: bytes, url: str, disposition: str) -> str:
    """The type of a body that begins with `start`, if it was declared as one of `VAGUE_TYPES`.

    A name counts only if the bytes agree: `report.csv` may well be a login page.
    """
    sniffed = sniff(start)
    if sniffed == "application/pdf":
        return sniffed
    if start.startswith(ZIP) and (part := _OFFICE_PART.search(start)):
        return _OFFICE_FOLDERS[part[1]]
    header = Message()
    header["content-disposition"] = disposition
    named = document_type(header.get_filename("")) or document_type(file_name(url) or "")
    if named and named.startswith("text/"):
        is_page = re.match(rb"(?i)\W*<(?:!doctype html|html|\?xml)", start[:SNIFF_SIZE])
        if (sniffed == "text/plain" or is_mostly_text(start)) and not is_page:
            return named
    elif named and sniffed in ("application/zip", "application/octet-stream"):
        return named
    return declared or sniffed


def is_mostly_text(data: bytes) -> bool:
    """Allows a few control bytes, as in exported CSV. Compressed data has about one in ten."""
    return len(_BINARY_BYTE.findall(data, 0, SNIFF_SIZE)) < min(len(data), SNIFF_SIZE) / 30


def looks_like_text(data: bytes) -> bool:
    return not _BINARY_BYTE.search(data, 0, SNIFF_SIZE)
