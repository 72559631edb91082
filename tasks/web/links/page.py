"""Extract a page's links and robots directives, in one pass and without building a tree."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import islice
from typing import NamedTuple

from nightcrawl.tasks.web.actions.markup import mark_of, stronger
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.links.embeds import EMBEDDING_TAGS, embedded
from nightcrawl.tasks.web.markup import (
    RAW_TEXT_TAGS,
    Attributes,
    HtmlTarget,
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

_LINK_TAGS = EMBEDDING_TAGS | {"area", "link", "meta", "base"}  # apart from <a>
_STATE_TAGS = RAW_TEXT_TAGS | {"a", "noscript"}  # these change how their content is read
_WANTED_TAGS = _LINK_TAGS | _STATE_TAGS
_ICON_TAGS = frozenset({"i", "span", "img", "svg", "use"})
_MAX_ICON_ATTRIBUTES = 32

_FEED_TYPES = {"application/rss+xml", "application/atom+xml", "application/rdf+xml"}
_PAGE_TYPES = {"", "text/html", "application/xhtml+xml"}
_PAGE_RELS = {"next", "prev", "alternate"}
_REQUISITE_RELS = {"stylesheet", "icon", "apple-touch-icon", "preload", "modulepreload"}
_REQUISITE_SOURCES = {
    "img": ("src",),
    "script": ("src",),
    "input": ("src",),
    "video": ("poster",),
}
# Where lazy loaders keep a picture until it is scrolled to: in an <img>, and in any element.
_LAZY_IMAGE = re.compile(
    r"data-(?:[\w-]*src(?:-\w+)?|original|lazy(?:-?load)?|echo|url|(?:\w+-)?(?:image|img))"
)
_LAZY_BACKGROUND = re.compile(r"data-(?:lazy-)?(?:bg|background|poster)(?:-?(?:image|src|hidpi))?")
_ADDRESS = re.compile(r"\s*(?!#)(?:[^\s/]*/|[^\s/]+\.[a-z]{3,4}\b)", re.I)  # not "true" or "0.5"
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
    # Valid UTF-8 need not be encoded again.
    is_utf8 = codec == "utf-8" and "\ufffd" not in page
    _LinkTarget(found).parse(body if is_utf8 else page.encode())
    base = resolve(found.base, url, encoding=codec) if found.base else None
    if base is None or len(base) > MAX_BASE:
        base = url

    links: dict[str, Link] = {}
    dropped: set[int] = set()
    most = max(_MAX_RESOLVED, max_links)
    for href, mention in islice(found.references.items(), most):
        target = resolve(href, base, encoding=codec)
        if target in links:
            links[target] = Link(target, *_merge(links[target][1:], mention))
        elif target and len(links) < max_links:
            links[target] = Link(target, *mention)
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


_Mention = tuple[str, bool, str, datetime | None, str | None]  # a `Link` without its URL


def _merge(first: _Mention, second: _Mention) -> _Mention:
    """Merge two links to a URL: keep the first text, the special role, and follow if either may."""
    return (
        first[0] or second[0],
        first[1] and second[1],
        second[2] if first[2] == "page" else first[2],
        None,
        stronger(first[4], second[4]),
    )


class _LinkTarget(HtmlTarget):
    """Passes the elements that hold links to a `_Findings`.

    Its methods run thousands of times a page, so they must return at once for most tags.
    """

    def __init__(self, found: "_Findings", *, in_noframes: bool = False) -> None:
        self._found, self._requisites, self._in_noframes = found, found.requisites, in_noframes
        self._text: list[str] = []  # since the start of the open <a> or raw text element
        self.data = self._text.append
        self._link: Attributes | None = None  # of the open <a>
        self._icons: list[tuple[str, str]] = []  # the attributes of the icons in that <a>
        self._raw_start = 0  # the index in `_text` where the open raw text element starts
        self._noscript_starts: list[int] = []  # the same, for each open <noscript>

    def start(self, tag: str, attributes: Attributes) -> None:
        self.depth += 1
        if tag in _WANTED_TAGS:
            if tag == "a":
                self._end_link()
                self._link = attributes
            elif tag == "noscript":
                self._noscript_starts.append(len(self._text))
            else:
                self._raw_start = len(self._text)
                if tag in _LINK_TAGS:
                    is_fallback = self._in_noframes or bool(self._noscript_starts)
                    self._found.add_element(tag, attributes, is_fallback)
        elif self._link and tag in _ICON_TAGS and len(self._icons) < _MAX_ICON_ATTRIBUTES:
            self._icons += attributes.items()
        if self._requisites:
            self._found.add_requisites_of(tag, attributes)

    def end(self, tag: str) -> None:
        self.depth -= 1
        if tag not in _STATE_TAGS:
            return
        if tag == "a":
            self._end_link()
        elif tag == "noscript":
            del self._text[self._noscript_starts.pop() :]
        else:
            self._end_raw_text(tag)

    def _end_link(self) -> None:
        if self._link:
            self._found.add_hyperlink(self._link, "".join(self._text), self._icons)
            self._link, self._icons = None, []
        self._text.clear()

    def _end_raw_text(self, tag: str) -> None:
        found, pieces = self._found, self._text[self._raw_start :]
        del self._text[self._raw_start :]
        if tag == "noframes" and not self._in_noframes:
            _LinkTarget(found, in_noframes=True).parse("".join(pieces).encode())
        elif tag == "title":
            found.title = found.title or "".join(pieces)[:MAX_ANCHOR]
        elif tag == "style" and self._requisites:
            found.add_requisites(_css_references("".join(pieces)))


class _Findings:
    """What a page's elements say. References stay as written, since <base> may come after them."""

    def __init__(self, url: str, requisites: bool) -> None:
        self.url, self.requisites = url, requisites
        self.references: dict[str, _Mention] = {}
        self.directives: set[str] = set()
        self.base = self.canonical = self.refresh = self.title = self.reservation = ""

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
        mention = (anchor, nofollow, role, None, action)
        if (earlier := self.references.setdefault(href, mention)) != mention:
            self.references[href] = _merge(earlier, mention)

    def add_hyperlink(
        self, attributes: Attributes, text: str, icons: Iterable[tuple[str, str]] = ()
    ) -> None:
        href = attributes.get("href")
        if href and href[0] != "#":
            anchor, rel = " ".join(text[:_MAX_ANCHOR_TEXT].split()), attributes.get("rel")
            nofollow = rel is not None and "nofollow" in rel.lower()
            mark = mark_of(href, self.url, anchor, attributes.items(), icons)
            self._add(href, anchor[:MAX_ANCHOR], nofollow, action=mark)

    def add_element(self, tag: str, attributes: Attributes, is_fallback: bool) -> None:
        match tag:
            case "meta":
                self._meta(attributes, is_fallback)
            case "link" if href := attributes.get("href"):
                self._link(href, attributes)
            case "area":
                self.add_hyperlink(attributes, attributes.get("alt", ""))
            case _ if tag in EMBEDDING_TAGS:
                for href in embedded(tag, attributes):
                    self._add(href)
            case "base":
                self.base = self.base or attributes.get("href", "")

    def _link(self, href: str, attributes: Attributes) -> None:
        rels = set(_lower(attributes, "rel").split())
        media_type = _lower(attributes, "type").partition(";")[0].strip()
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

    def _meta(self, attributes: Attributes, is_fallback: bool) -> None:
        if (name := _lower(attributes, "name")) in ("robots", AGENT):
            self.directives |= meta_directives(attributes.get("content", ""))
        elif name == "tdm-reservation":
            self.reservation = attributes.get("content", "")
        elif _lower(attributes, "http-equiv") == "refresh":
            href, immediate = read_refresh(attributes.get("content", ""))
            if href:
                self._add(href)
                if immediate and not is_fallback:
                    self.refresh = self.refresh or href

    def add_requisites_of(self, tag: str, attributes: Attributes) -> None:
        hrefs = [attributes.get(key, "") for key in _REQUISITE_SOURCES.get(tag, ())]
        for name, value in attributes.items():
            if name.endswith(("srcset", "bgset")):
                hrefs += (href.rstrip(",") for href in _SRCSET.findall(value))
            elif name == "style" or (name.startswith("data-b") and "url(" in value):
                hrefs += _css_references(value)
            elif (tag == "img" and name == "data-src") or (
                (_LAZY_BACKGROUND.fullmatch(name) or (tag == "img" and _LAZY_IMAGE.fullmatch(name)))
                and _ADDRESS.match(value)
            ):
                hrefs.append(value)
        self.add_requisites(hrefs)

    def add_requisites(self, hrefs: Iterable[str]) -> None:
        for href in hrefs:
            if href and href[0] != "{":  # some lazy loaders keep JSON in data-src
                self._add(href, role="requisite")


def _lower(attributes: Attributes, name: str) -> str:
    value = attributes.get(name)
    return value.strip().lower() if value else ""
