"""Sitemaps and feeds: lists of URLs, with the dates they last changed.

Real ones are often not well-formed, and a bare "&" makes a recovering XML parser drop part of a
URL. So they are read as a stream of tags. No DTD is read: declared entities are never expanded,
and external ones are never opened.
"""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from nightcrawl.tasks.parse.links import MAX_ANCHOR, Link
from nightcrawl.tasks.parse.markup import parse_attributes, plain_text, unescape
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.urls import resolve

_GZIP = b"\x1f\x8b"
_MAX_LAYERS = 3
_MAX_FIELD = 8192
_MAX_BASE = 2048
_SNIFFED = 4096

# Each root element, and what its entries are called. Generators mix up the first two.
_ENTRIES = {
    "urlset": {"url", "sitemap"},
    "sitemapindex": {"url", "sitemap"},
    "rss": {"item"},
    "rdf": {"item"},
    "feed": {"entry"},
}
# Best first. Other namespaces' look-alikes (image:loc, media:title) are not among them.
_DATES = (
    "lastmod",
    "updated",
    "atom:updated",
    "modified",
    "dc:date",
    "pubdate",
    "published",
    "news:publication_date",
)
_FIELDS = {"loc", "link", "guid", "title", *_DATES}

_TOKEN = re.compile(
    r"<!\[CDATA\[(?P<cdata>.*?)(?:\]\]>|\Z)"
    r"|<!--.*?(?:-->|\Z)"
    r"|<[!?][^<>]*>?"
    r"|<(?P<name>/?[\w:.-]+)(?P<attributes>[^<>]*)>?"
    r"|(?P<text>[^<]+)",
    re.DOTALL,
)
_ENCODING = re.compile(rb"""<\?xml[^>]{0,100}encoding\s*=\s*["']([\w-]+)""")
_ABSOLUTE = re.compile(r"https?://\S+", re.IGNORECASE)


class ListingError(ValueError):
    """A sitemap or feed cannot be read."""


def looks_like_listing(media_type: str | None, body: bytes) -> bool:
    """Whether a response is an XML sitemap or feed. Servers often mislabel them, even as HTML."""
    if (media_type or "").startswith(("image/", "audio/", "video/", "font/")):
        return False
    head = body[:_SNIFFED]
    for _ in range(_MAX_LAYERS):
        if head.startswith(_GZIP):
            head = _gunzip(head, _SNIFFED)
    return _root(head.replace(b"\0", b"").decode("latin-1")) is not None


def read_listing(body: bytes, url: str, *, max_size: int) -> list[Link] | None:
    """The URLs that a sitemap or feed lists, each once; None if the body is neither."""
    for _ in range(_MAX_LAYERS):
        if body.startswith(_GZIP) and len(body) <= max_size:
            body = _gunzip(body, max_size + 1)
    if len(body) > max_size:
        raise ListingError(
            f"the sitemap or feed is larger than {max_size:,} bytes once unpacked; "
            "raise the sitemap size limit to read it"
        )
    declared = _ENCODING.search(body, 0, _SNIFFED)
    charset = declared[1].decode() if declared else "utf-8"
    if charset.lower().startswith("utf-16"):  # legible as ASCII, so the label is wrong
        charset = "utf-8"
    text, _ = decode(body, f"text/xml; charset={charset}", html=False)

    root = _root(text)
    listed = _text_links(text) if root is None else _xml_links(text, root, url)
    links: dict[str, Link] = {}
    for link in listed:
        links.setdefault(link.url, link)
    if root is None and not links:
        return None
    links.pop(url, None)
    return list(links.values())


def _gunzip(data: bytes, limit: int) -> bytes:
    """Up to `limit` bytes, from every member, keeping what came before any damage."""
    unpacked = bytearray()
    inflater = zlib.decompressobj(wbits=31)
    for start in range(0, len(data), _SNIFFED):
        chunk = data[start : start + _SNIFFED]
        while chunk and len(unpacked) < limit:
            try:
                unpacked += inflater.decompress(chunk, limit - len(unpacked))
            except zlib.error:
                return bytes(unpacked)
            chunk = inflater.unused_data
            if inflater.eof:
                inflater = zlib.decompressobj(wbits=31)
    return bytes(unpacked)


def _root(text: str) -> str | None:
    """The root element's name, if it is a listing's. A PHP warning may come before it."""
    for token in _TOKEN.finditer(text, 0, _SNIFFED):
        name = (token["name"] or "").lower()
        if name.rpartition(":")[2] in _ENTRIES:
            return name
        if name not in ("", "br", "b", "/b"):
            break
    return None


def _text_links(text: str) -> Iterator[Link]:
    if text.lstrip().startswith("<"):
        return
    for line in re.finditer(r"[^\r\n]+", text):
        href = line[0].strip()
        if _ABSOLUTE.fullmatch(href) and (target := resolve(href)):
            yield Link(target)


@dataclass(slots=True)
class _Entry:
    kind: str
    fields: dict[str, str] = field(default_factory=dict)


def _xml_links(text: str, root: str, url: str) -> Iterator[Link]:
    prefix = "" if root.endswith("rdf") else "".join(root.rpartition(":")[:2])
    for entry in _entries(text, prefix, _ENTRIES[root.rpartition(":")[2]]):
        fields = {name: value.strip() for name, value in entry.fields.items()}
        href = fields.get("loc") or fields.get("link")
        if not href and _ABSOLUTE.fullmatch(fields.get("guid", "")):
            href = fields["guid"]
        base = resolve(fields["base"], url) if fields.get("base") else url
        if href and (target := resolve(href, base)):
            dates = (_parse_date(fields[name]) for name in _DATES if name in fields)
            yield Link(
                target,
                anchor=plain_text(fields.get("title", ""))[:MAX_ANCHOR],
                role="sitemap" if entry.kind == "sitemap" or "index" in root else "page",
                modified=next(filter(None, dates), None),
            )


def _entries(text: str, prefix: str, kinds: set[str]) -> Iterator[_Entry]:
    """Each entry's fields. An entry ends where the next begins, so end tags may be missing."""
    entry: _Entry | None = None
    reading = value = base = ""
    in_source = False
    for token in _TOKEN.finditer(text):
        if token["name"] is None:
            if reading and len(value) < _MAX_FIELD:
                value += token["cdata"] or unescape(token["text"] or "")
            continue
        # A field is kept only once a tag follows it: a cut-off file yields no half URL.
        if entry and reading and value.strip():
            entry.fields.setdefault(reading, value)
        reading = value = ""
        name, source = token["name"].lower().removeprefix(prefix), token["attributes"]
        attributes = parse_attributes(source) if source else {}
        if name == "feed":
            base = attributes.get("xml:base", "")[:_MAX_BASE]
        elif name in ("source", "/source"):  # the feed that an Atom entry was copied from
            in_source = name == "source" and not source.endswith("/")
        elif name in kinds:
            in_source = False
            if entry:
                yield entry
            entry = _Entry(name, {"base": attributes.get("xml:base", base)})
        elif in_source:
            continue
        elif entry and name == "link" and "href" in attributes:
            if attributes.get("rel", "alternate") == "alternate":
                entry.fields.setdefault("link", unescape(attributes["href"]))
        elif name in _FIELDS and attributes.get("ispermalink") != "false":
            reading = name
    if entry:
        yield entry


def _parse_date(text: str) -> datetime | None:
    """A W3C or RFC 822 date. One without a zone is taken as UTC."""
    if re.fullmatch(r"\d{4}(-\d\d)?", text):
        text = f"{text}-01-01"[:10]
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            moment = parse(text)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            continue
    return None
