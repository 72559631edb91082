"""Extract a page's links and robots directives, in one pass and without building a tree."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import islice
from typing import NamedTuple

from turbohtml import Token, tokenize

from nightcrawl.tasks.web.actions.markup import mark_of, stronger
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.links.embeds import EMBEDDING_TAGS, embedded
from nightcrawl.tasks.web.links.requisites.markup import REQUISITE_RELS, PageRequisites
from nightcrawl.tasks.web.markup import (
    FALLBACK_TAGS,
    RAW_TEXT_TAGS,
    START,
    TEXT,
    media_urls,
    visible_text,
)
from nightcrawl.tasks.web.robots.directives import AGENT, meta_directives
from nightcrawl.tasks.web.robots.tdmrep import reservation
from nightcrawl.tasks.web.urls.normalize import resolve

MAX_ANCHOR = 200
_MAX_ANCHOR_TEXT = 4096  # before its white space is folded
_MAX_RESOLVED = 100_000  # beyond any real page; caps the cost of ten megabytes of bare links
MAX_BASE = 2048  # a base is copied into every link, so a huge one multiplies

_LINK_TAGS = EMBEDDING_TAGS | {"a", "area", "link", "meta", "base", "html"}
_ICON_TAGS = frozenset({"i", "span", "img", "svg", "use"})
_TEXT_TAGS = FALLBACK_TAGS | {"title"}  # raw text elements whose text is read
_WANTED_TAGS = _LINK_TAGS | _TEXT_TAGS
_WANTED_WITH_TEXT = _WANTED_TAGS | RAW_TEXT_TAGS | _ICON_TAGS | {None}  # a text has no tag
_MAX_ICON_ATTRIBUTES = 32

_FEED_TYPES = {"application/rss+xml", "application/atom+xml", "application/rdf+xml"}
_PAGE_TYPES = {"", "text/html", "application/xhtml+xml"}
_PAGE_RELS = {"next", "prev", "alternate"}
_REFRESH = re.compile(r"\s*([\d.]+)[\s;,]*(?:url\s*=\s*)?(?:'([^']*)|\"([^\"]*)|(.*))", re.I | re.S)


class Link(NamedTuple):
    url: str
    anchor: str = ""
    nofollow: bool = False
    role: str = "page"  # page, feed, sitemap or requisite
    modified: datetime | None = None
    action: str | None = None  # a `Mark`, if the markup shows the link to be an action


@dataclass(frozen=True)
class PageLinks:
    links: list[Link] = field(default_factory=list)  # unique by URL, in page order
    canonical: str | None = None
    refresh: str | None = None  # the target of an immediate meta refresh
    directives: frozenset[str] = frozenset()  # for robots, such as "noindex"
    dropped: int = 0  # the number of links past `max_links`
    title: str = ""
    reserves_tdm: bool | None = None  # the value of its `tdm-reservation` meta tag
    text: Callable[[], str] = str  # computes the visible text, with a line break at each tag
    pictures: Callable[[], list[str]] = list


def extract_links(
    body: bytes, content_type: str | None, url: str, *, max_links: int, requisites: bool
) -> PageLinks:
    """Read a page's links. A link's `nofollow` is its own; the page's is in `directives`."""
    page, codec = decode(body, content_type)
    found = _Findings(url, requisites)
    found.read(page)
    base = resolve(found.base, url, encoding=codec) if found.base else None
    if base is None or len(base) > MAX_BASE:
        base = url

    links: dict[str, Link] = {}
    dropped: set[int] = set()
    most = max(_MAX_RESOLVED, max_links)
    for href, details in islice(found.references.items(), most):
        target = resolve(href, base, encoding=codec)
        if target in links:
            links[target] = Link(target, *_merge(links[target][1:], details))
        elif target and len(links) < max_links:
            links[target] = Link._make((target, *details))
        elif target:
            dropped.add(hash(target))

    refresh = resolve(found.refresh, base, encoding=codec) if found.refresh else None
    return PageLinks(
        links=list(links.values()),
        canonical=resolve(found.canonical, base, encoding=codec) if found.canonical else None,
        refresh=None if refresh == url else refresh,
        directives=frozenset(found.directives),
        dropped=len(dropped) + max(0, len(found.references) - most),
        title=" ".join(found.title.split()),
        reserves_tdm=reservation(found.reservation),
        text=partial(visible_text, page, break_at_tags=True),
        pictures=partial(media_urls, page),
    )


def read_refresh(value: str) -> tuple[str, bool]:
    """Where a Refresh header or its meta tag leads, if anywhere, and whether at once."""
    refresh = _REFRESH.match(value)
    if not refresh:
        return "", False
    return "".join(refresh.groups("")[1:]).strip(), not refresh[1].partition(".")[0].strip("0")


_LinkDetails = tuple[str, bool, str, datetime | None, str | None]  # a `Link` without its URL


def _merge(first: _LinkDetails, second: _LinkDetails) -> _LinkDetails:
    """Merge two links to a URL: keep the first text, the special role, and follow if either may."""
    return (
        first[0] or second[0],
        first[1] and second[1],
        second[2] if first[2] == "page" else first[2],
        None,
        stronger(first[4], second[4]),
    )


class _Findings:
    """One pass over a page. References stay as written, since <base> may come after them."""

    def __init__(self, url: str, requisites: bool) -> None:
        self.url, self.requisites = url, PageRequisites() if requisites else None
        self.icons: list[tuple[str, str]] = []  # the attributes of the icons in the open <a>
        self.references: dict[str, _LinkDetails] = {}
        self.directives: set[str] = set()
        self.base = self.canonical = self.refresh = self.title = self.reservation = ""
        self.language = ""

    def read(self, markup: str, *, in_fallback: bool = False) -> None:
        """The loop runs thousands of times a page, so it must skip most tokens at once."""
        anchor: Token | None = None  # the <a> that is open
        raw_tag, words, requisites = "", "", self.requisites
        wanted: frozenset[str | None] = _WANTED_TAGS
        for token in tokenize(markup):
            if (tag := token.tag) not in wanted and requisites is None:
                continue
            if tag is None:
                if raw_tag:
                    self._raw_text(raw_tag, token, in_fallback)
                    raw_tag = ""
                elif anchor and token.type is TEXT and len(words) < _MAX_ANCHOR_TEXT:
                    words += token.data or ""
                continue
            opens = token.type is START
            raw_tag = tag if opens and tag in RAW_TEXT_TAGS else ""
            if tag == "a":
                if anchor:
                    self._hyperlink(anchor, words)
                anchor, words, self.icons = token if opens else None, "", []
            elif anchor and tag in _ICON_TAGS and len(self.icons) < _MAX_ICON_ATTRIBUTES:
                self.icons += token.attrs or ()
            elif opens and tag in _LINK_TAGS:
                self._other_tag(tag, token, in_fallback)
            if requisites and opens:
                self._add_requisites(requisites.of_tag(tag, dict(token.attrs or ())))
            wanted = _WANTED_WITH_TEXT if anchor or raw_tag in _TEXT_TAGS else _WANTED_TAGS
        if anchor:
            self._hyperlink(anchor, words)

    def _raw_text(self, raw_tag: str, text: Token, in_fallback: bool) -> None:
        if raw_tag in FALLBACK_TAGS and not in_fallback:
            self.read(text.data or "", in_fallback=True)
        elif raw_tag == "title":
            self.title = self.title or (text.data or "")[:MAX_ANCHOR]
        elif self.requisites:
            self._add_requisites(self.requisites.of_text(raw_tag, text.data or ""))

    def _add(
        self,
        href: str,
        anchor: str = "",
        nofollow: bool = False,
        role: str = "page",
        action: str | None = None,
    ) -> None:
        if "#" in href:
            href = href.partition("#")[0]
        details = (anchor, nofollow, role, None, action)
        if (earlier := self.references.setdefault(href, details)) != details:
            self.references[href] = _merge(earlier, details)

    def _hyperlink(self, token: Token, words: str) -> None:
        href = token.attr("href")
        if href and href[0] != "#":
            anchor, rel = " ".join(words[:_MAX_ANCHOR_TEXT].split()), token.attr("rel")
            nofollow = rel is not None and "nofollow" in rel.lower()
            mark = mark_of(href, self.url, anchor, token.attrs or (), self.icons, self.language)
            self._add(href, anchor[:MAX_ANCHOR], nofollow, action=mark)

    def _other_tag(self, tag: str, token: Token, in_fallback: bool) -> None:
        match tag:
            case "meta":
                self._meta(token, in_fallback)
            case "link" if href := token.attr("href"):
                self._link(href, token)
            case "area":
                self._hyperlink(token, token.attr("alt") or "")
            case _ if tag in EMBEDDING_TAGS:
                for href in embedded(tag, token):
                    self._add(href)
            case "html":
                self.language = self.language or token.attr("lang") or ""
            case "base":
                self.base = self.base or token.attr("href") or ""

    def _link(self, href: str, token: Token) -> None:
        rels = set(_lower(token, "rel").split())
        media_type = _lower(token, "type").partition(";")[0].strip()
        if "canonical" in rels:
            self.canonical = self.canonical or href
        elif rels & REQUISITE_RELS:
            return  # such as "alternate stylesheet"
        elif "alternate" in rels and media_type in _FEED_TYPES:
            self._add(href, role="feed")
        elif "sitemap" in rels:
            self._add(href, role="sitemap")
        elif rels & _PAGE_RELS and media_type in _PAGE_TYPES:
            self._add(href, nofollow="nofollow" in rels)

    def _meta(self, token: Token, in_fallback: bool) -> None:
        if (name := _lower(token, "name")) in ("robots", AGENT):
            self.directives |= meta_directives(token.attr("content") or "")
        elif name == "tdm-reservation":
            self.reservation = token.attr("content") or ""
        elif _lower(token, "http-equiv") == "refresh":
            href, immediate = read_refresh(token.attr("content") or "")
            if href:
                self._add(href)
                if immediate and not in_fallback:
                    self.refresh = self.refresh or href

    def _add_requisites(self, hrefs: Iterable[str]) -> None:
        for href in hrefs:
            self._add(href, role="requisite")


def _lower(token: Token, attribute: str) -> str:
    value = token.attr(attribute)
    return value.strip().lower() if value else ""
