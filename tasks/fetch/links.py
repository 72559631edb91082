"""What the fetch worker needs from a page at once: its links and its wishes for robots."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import NamedTuple

from tasks.charset import decode
from tasks.fetch.directives import AGENT, meta_directives
from tasks.fetch.markup import (
    Scanner,
    href_of,
    parse_attributes,
    plain_text,
    unescape,
    visible_text,
)
from tasks.urls import resolve

MAX_ANCHOR = 200
_MAX_ANCHOR_MARKUP = 8192
_MAX_BASE = 2048  # a base is copied into every link, so a huge one multiplies

_PAGES = Scanner(["a", "area", "frame", "link", "meta", "base", "noscript", "/noscript"])
_EVERY_TAG = Scanner(["*", "/noscript"])  # any tag may have a style attribute
_ANCHOR_END = re.compile(r"</[aA][\s>]")

_FEED_TYPES = {"application/rss+xml", "application/atom+xml", "application/rdf+xml"}
_PAGE_TYPES = {"", "text/html", "application/xhtml+xml"}
_PAGE_RELS = {"next", "prev", "alternate"}
_REQUISITE_RELS = {"stylesheet", "icon", "apple-touch-icon", "preload", "modulepreload"}
_REQUISITE_SOURCES = {
    "img": ("src", "data-src"),
    "script": ("src",),
    "input": ("src",),
    "video": ("poster",),
}
_META_FOR_ROBOTS = re.compile(f"robots|refresh|{AGENT}")
_REFRESH = re.compile(r"\s*([\d.]+)[\s;,]*(?:url\s*=\s*)?(?:'([^']*)|\"([^\"]*)|(.*))", re.I | re.S)
_SRCSET = re.compile(r"([^\s,]\S*)(?:(?<=,)|[^,]*)")
_CSS_URL = re.compile(
    r"""/\*.*?(?:\*/|\Z)|(?:url\(|@import(?=\s*["']))\s*(?:"([^"]*)|'([^']*)|([^\s)]*))""",
    re.I | re.S,
)


class Link(NamedTuple):
    url: str
    anchor: str = ""
    nofollow: bool = False
    role: str = "page"  # page, feed, sitemap or requisite
    modified: datetime | None = None


@dataclass(frozen=True, slots=True)
class Outline:
    links: list[Link]  # unique by URL, in page order
    canonical: str | None
    refresh: str | None  # where an immediate meta refresh leads
    directives: frozenset[str]
    dropped: int  # links past the limit
    text: Callable[[], str]  # visible text, one block a line; computed when called


def outline_html(
    body: bytes, content_type: str | None, url: str, *, max_links: int, requisites: bool
) -> Outline:
    """Read a page's links. A link's `nofollow` is its own; the page's is in `directives`."""
    page, codec = decode(body, content_type)
    found = _Findings(requisites)
    found.read(page)
    base = resolve(found.base, url, encoding=codec) if found.base else None
    if base is None or len(base) > _MAX_BASE:
        base = url

    links: dict[str, Link] = {}
    dropped: set[int] = set()
    for href, mention in found.references.items():
        target = resolve(href, base, encoding=codec)
        if target in links:
            links[target] = Link(target, *_merge(links[target][1:4], mention))
        elif target and len(links) < max_links:
            links[target] = Link(target, *mention)
        elif target:
            dropped.add(hash(target))

    refresh = resolve(found.refresh, base, encoding=codec) if found.refresh else None
    return Outline(
        links=list(links.values()),
        canonical=resolve(found.canonical, base, encoding=codec) if found.canonical else None,
        refresh=None if refresh == url else refresh,
        directives=frozenset(found.directives),
        dropped=len(dropped),
        text=partial(visible_text, page),
    )


def css_links(body: bytes, url: str) -> list[Link]:
    """The images, fonts and further stylesheets that a stylesheet names."""
    css, _ = decode(body, "text/css", html=False)
    targets = dict.fromkeys(resolve(href, url) for href in _css_references(css))
    return [Link(target, role="requisite") for target in targets if target]


def _css_references(css: str) -> Iterator[str]:
    for groups in _CSS_URL.findall(css):
        href = "".join(groups)
        if href and not href.startswith(("#", "data:")):
            yield href


_Mention = tuple[str, bool, str]  # anchor, nofollow, role


def _merge(first: _Mention, second: _Mention) -> _Mention:
    """Of two mentions of a URL, keep the first words, any leave to follow, and the special role."""
    return (
        first[0] or second[0],
        first[1] and second[1],
        second[2] if first[2] == "page" else first[2],
    )


class _Findings:
    """One pass over a page. References stay as written, since <base> may come after them."""

    def __init__(self, requisites: bool) -> None:
        self.requisites = requisites
        self.references: dict[str, _Mention] = {}
        self.directives: set[str] = set()
        self.base = self.canonical = self.refresh = ""
        self._in_noscript = False

    def read(self, page: str) -> None:
        anchor: str | None = None  # the attributes of the <a> that is open
        inside = ""
        for passed, name, source, raw in (_EVERY_TAG if self.requisites else _PAGES).scan(page):
            if anchor is not None:
                end = _ANCHOR_END.search(passed)
                inside += passed[: end.start()] if end else passed
                if end or name == "a" or len(inside) > _MAX_ANCHOR_MARKUP:
                    self._hyperlink(anchor, inside)
                    anchor = None
            if name == "a":
                anchor, inside = source, ""
            else:
                self._other_tag(name, source)
            if self.requisites and (source or raw):
                self._requisites(name, parse_attributes(source), raw)
        if anchor is not None:
            self._hyperlink(anchor, inside)

    def _add(self, href: str, anchor: str = "", nofollow: bool = False, role: str = "page") -> None:
        href = href.partition("#")[0]
        mention = (anchor, nofollow, role)
        earlier = self.references.get(href)
        self.references[href] = _merge(earlier, mention) if earlier else mention

    def _hyperlink(self, source: str, inside: str) -> None:
        href = href_of(source)
        if href and href[0] != "#":
            rel = parse_attributes(source).get("rel", "") if "nofollow" in source.lower() else ""
            words = plain_text(inside[:_MAX_ANCHOR_MARKUP])[:MAX_ANCHOR]
            self._add(unescape(href), words, "nofollow" in rel.lower())

    def _other_tag(self, name: str, source: str) -> None:
        match name:
            case "meta" if _META_FOR_ROBOTS.search(source.lower()):
                self._meta(parse_attributes(source))
            case "link" if href := href_of(source):
                self._link(unescape(href), parse_attributes(source))
            case "area":
                self._hyperlink(source, parse_attributes(source).get("alt", ""))
            case "frame" | "iframe" if src := parse_attributes(source).get("src"):
                self._add(unescape(src))
            case "base":
                self.base = self.base or unescape(href_of(source))
            case "noscript" | "/noscript":
                self._in_noscript = name == "noscript"

    def _link(self, href: str, attributes: dict[str, str]) -> None:
        rels = set(attributes.get("rel", "").lower().split())
        media_type = unescape(attributes.get("type", "")).partition(";")[0].strip().lower()
        if "canonical" in rels:
            self.canonical = self.canonical or href
        elif rels & _REQUISITE_RELS:
            if self.requisites:
                self._add(href, role="requisite")
        elif "alternate" in rels and media_type in _FEED_TYPES:
            self._add(href, role="feed")
        elif "sitemap" in rels:
            self._add(href, role="sitemap")
        elif rels & _PAGE_RELS and media_type in _PAGE_TYPES:
            self._add(href, nofollow="nofollow" in rels)

    def _meta(self, attributes: dict[str, str]) -> None:
        content = attributes.get("content", "")
        if attributes.get("name", "").strip().lower() in ("robots", AGENT):
            self.directives |= meta_directives(content)
        elif attributes.get("http-equiv", "").strip().lower() == "refresh":
            refresh = _REFRESH.match(unescape(content))
            if refresh and (href := "".join(refresh.groups("")[1:]).strip()):
                self._add(href)
                immediate = not refresh[1].partition(".")[0].strip("0")
                if immediate and not self._in_noscript:
                    self.refresh = self.refresh or href

    def _requisites(self, name: str, attributes: dict[str, str], raw: str) -> None:
        hrefs = [unescape(attributes.get(key, "")) for key in _REQUISITE_SOURCES.get(name, ())]
        if "srcset" in attributes:
            hrefs += (href.rstrip(",") for href in _SRCSET.findall(unescape(attributes["srcset"])))
        if "style" in attributes:
            hrefs += _css_references(unescape(attributes["style"]))
        if name == "style":
            hrefs += _css_references(raw)
        for href in hrefs:
            if href and href[0] != "{":  # some lazy loaders keep JSON in data-src
                self._add(href, role="requisite")
