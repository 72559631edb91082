"""Sitemaps and feeds: lists of URLs, with the dates they last changed.

Real ones are often not well-formed. A recovering XML parser drops part of a URL at a bare "&",
and the rest of the file after stray or missing end tags. So they are read as a stream of tokens.
"""

import re
from collections.abc import Iterator

from turbohtml import tokenize

from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.content_type import GZIP
from nightcrawl.tasks.web.http.body import gunzip
from nightcrawl.tasks.web.links.dates import parse_date
from nightcrawl.tasks.web.links.page import MAX_ANCHOR, MAX_BASE, Link
from nightcrawl.tasks.web.markup import START, TEXT, visible_text, xml_tokens
from nightcrawl.tasks.web.urls.normalize import resolve

_MAX_LAYERS = 3
_MAX_FIELD = 8192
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
    "atom:published",
    "news:publication_date",
)
_FIELDS = {"loc", "link", "atom:link", "guid", "title", *_DATES}
_ATOM = "http://www.w3.org/2005/Atom"
_ABSOLUTE = re.compile(r"https?://\S+", re.IGNORECASE)


class SitemapError(ValueError):
    """A sitemap or feed cannot be read."""


def is_sitemap_or_feed(media_type: str | None, body: bytes) -> bool:
    """Whether a response is an XML sitemap or feed. Servers often mislabel them, even as HTML."""
    if (media_type or "").startswith(("image/", "audio/", "video/", "font/")):
        return False
    head = body[:_SNIFFED]
    for _ in range(_MAX_LAYERS):
        if head.startswith(GZIP):
            head = gunzip(head, _SNIFFED)
    return _root(head.replace(b"\0", b"").decode("latin-1")) is not None


def read_sitemap_or_feed(body: bytes, url: str, *, max_size: int) -> list[Link] | None:
    """The URLs that a sitemap or feed lists, each once; None if the body is neither."""
    for _ in range(_MAX_LAYERS):
        if body.startswith(GZIP) and len(body) <= max_size:
            body = gunzip(body, max_size + 1)
    if len(body) > max_size:
        raise SitemapError(
            f"the sitemap or feed is larger than {max_size:,} bytes once unpacked; "
            "raise the sitemap size limit to read it"
        )
    text, _ = decode(body, None)
    root = _root(text)
    listed = _text_links(text) if root is None else _xml_links(text, root, url)
    links: dict[str, Link] = {}
    for link in listed:
        links.setdefault(link.url, link)
    if root is None and not links:
        return None
    links.pop(url, None)
    return list(links.values())


def _root(text: str) -> str | None:
    """The root element's name, if it is a sitemap or feed. A PHP warning may precede it."""
    for token in tokenize(text[:_SNIFFED], capture_attributes=False):
        if token.tag not in (None, "br", "b"):
            name = token.tag or ""
            return name if name.rpartition(":")[2] in _ENTRIES else None
    return None


def _text_links(text: str) -> Iterator[Link]:
    if text.lstrip().startswith("<"):
        return
    for line in re.finditer(r"[^\r\n]+", text):
        href = line[0].strip()
        if _ABSOLUTE.fullmatch(href) and (target := resolve(href)):
            yield Link(target)


def _xml_links(text: str, root: str, url: str) -> Iterator[Link]:
    prefix = "" if root.endswith("rdf") else "".join(root.rpartition(":")[:2])
    translations: list[Link] = []
    for fields, alternates in _entries(text, prefix, _ENTRIES[root.rpartition(":")[2]]):
        bare = (fields.get(name, "") for name in ("guid", "text"))
        href = fields.get("loc") or fields.get("link") or fields.get("atom:link")
        href = href or next(filter(_ABSOLUTE.fullmatch, bare), None)
        base = resolve(fields["base"], url) if fields.get("base") else url
        translations += (Link(other) for one in alternates if (other := resolve(one, base)))
        if href and (target := resolve(href, base)):
            dates = (parse_date(fields[name]) for name in _DATES if name in fields)
            yield Link(
                target,
                anchor=visible_text(fields.get("title", "")).replace("\n", " ")[:MAX_ANCHOR],
                role="sitemap" if fields["kind"] == "sitemap" or "index" in root else "page",
                modified=next(filter(None, dates), None),
            )
    yield from translations  # last, so that a translation's own entry, with its date, wins


def _entries(text: str, prefix: str, kinds: set[str]) -> Iterator[tuple[dict[str, str], list[str]]]:
    """Each entry's fields, and its links to other languages.

    An entry ends where the next begins, so end tags may be missing.
    """
    entry: dict[str, str] = {}
    alternates: list[str] = []
    atom = {"atom"}  # the prefixes of Atom's namespace
    field = value = base = ""  # `field` is the name of the field whose text comes next
    in_source = False
    for token in xml_tokens(text):
        if (tag := token.tag) is None:
            if field and token.type is TEXT and len(value) < _MAX_FIELD:
                value += token.data or ""
            continue
        # A field is kept only once a tag follows it: a cut-off file yields no half URL.
        if entry and (value := value.strip()):
            entry.setdefault(field, value)
        field = value = ""
        name, opens = tag.removeprefix("xml-").removeprefix(prefix), token.type is START
        if opens and (":" in name or not entry):
            atom.update(k[len("xmlns:") :] for k, uri in token.attrs or () if uri == _ATOM)
            space, _, local = name.rpartition(":")
            name = f"atom:{local}" if space and space in atom else name
        if name == "source":  # the feed that an Atom entry was copied from
            in_source = opens and not token.self_closing
        elif not opens:
            continue
        elif name == "feed":
            base = (token.attr("xml:base") or "")[:MAX_BASE]
        # A sitemap may lack either of the two elements around a URL.
        elif name in kinds or (
            name == "loc" and "url" in kinds and entry.get("kind", name) == name
        ):
            if entry:
                yield entry, alternates
            entry, in_source = {"kind": name, "base": token.attr("xml:base") or base}, False
            alternates, field = [], "loc" if name == "loc" else "text"
        elif in_source or not entry:
            continue
        elif name.rpartition(":")[2] == "link" and (href := token.attr("href")):
            if token.attr("rel") in (None, "alternate"):
                if name in ("link", "atom:link"):
                    entry.setdefault(name, href.strip())
                if token.attr("hreflang"):
                    alternates.append(href.strip())
        elif name in _FIELDS and token.attr("ispermalink") != "false":
            field = name
    if entry:
        yield entry, alternates
