"""What the fetch worker needs from a page at once: its links and its wishes for robots."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import islice
from typing import NamedTuple

from turbohtml import Token, tokenize

from nightcrawl.tasks.web.actions.markup import mark_of, stronger
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.links.embeds import EMBEDDING_TAGS, embedded
from nightcrawl.tasks.web.markup import FALLBACKS, HOLDERS, START, TEXT, pictures_of, visible_text
from nightcrawl.tasks.web.robots.directives import AGENT, meta_directives
from nightcrawl.tasks.web.robots.tdmrep import reservation
from nightcrawl.tasks.web.urls.normalize import resolve

MAX_ANCHOR = 200
_MAX_ANCHOR_TEXT = 4096  # before its white space is folded
_MAX_RESOLVED = 100_000  # beyond any real page; caps the cost of ten megabytes of bare links
MAX_BASE = 2048  # a base is copied into every link, so a huge one multiplies

_BEARERS = EMBEDDING_TAGS | {"a", "area", "link", "meta", "base"}
_WANTED = HOLDERS | _BEARERS
_ICONS = frozenset({"i", "span", "img", "svg", "use"})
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
    action: str | None = None  # its `Mark`, if its markup shows it to be one


@dataclass(frozen=True, slots=True)
class Outline:
    links: list[Link]  # unique by URL, in page order
    canonical: str | None
    refresh: str | None  # where an immediate meta refresh leads
    directives: frozenset[str]
    dropped: int  # links past the limit
    title: str
    reserves_tdm: bool | None  # what its `tdm-reservation` says
    text: Callable[[], str]  # visible text, with a line break at each tag; computed when called
    pictures: Callable[[], list[str]]


def outline_html(
    body: bytes, content_type: str | None, url: str, *, max_links: int, requisites: bool
) -> Outline:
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
    for href, mention in islice(found.references.items(), most):
        target = resolve(href, base, encoding=codec)
        if target in links:
            links[target] = Link(target, *_merge(links[target][1:], mention))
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
        dropped=len(dropped) + max(0, len(found.references) - most),
        title=" ".join(found.title.split()),
        reserves_tdm=reservation(found.reservation),
        text=partial(visible_text, page, break_at_tags=True),
        pictures=partial(pictures_of, page),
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
    """Of two mentions of a URL, keep the first words, any leave to follow, and the special role."""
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
        self.url, self.requisites = url, requisites
        self.icons: list[tuple[str, str]] = []  # the attributes within the <a> that is open
        self.references: dict[str, _Mention] = {}
        self.directives: set[str] = set()
        self.base = self.canonical = self.refresh = self.title = self.reservation = ""

    def read(self, markup: str, *, fallback: bool = False) -> None:
        """The loop runs thousands of times a page, and most tokens must leave it at once."""
        anchor: Token | None = None  # the <a> that is open
        holder, words, every_tag = "", "", self.requisites
        for token in tokenize(markup):
            if (tag := token.tag) is None:
                if holder:
                    self._held(holder, token, fallback)
                    holder = ""
                elif anchor and token.type is TEXT and len(words) < _MAX_ANCHOR_TEXT:
                    words += token.data or ""
            elif tag in _WANTED or every_tag or (anchor and tag in _ICONS):
                opens = token.type is START
                holder = tag if opens and tag in HOLDERS else ""
                if tag == "a":
                    if anchor:
                        self._hyperlink(anchor, words)
                    anchor, words = token if opens else None, ""
                    self.icons.clear()
                elif anchor and tag in _ICONS and len(self.icons) < _MAX_ICON_ATTRIBUTES:
                    self.icons += token.attrs or ()
                elif opens and tag in _BEARERS:
                    self._other_tag(tag, token, fallback)
                if every_tag and opens:
                    self._requisites(tag, dict(token.attrs or ()))
        if anchor:
            self._hyperlink(anchor, words)

    def _held(self, holder: str, text: Token, fallback: bool) -> None:
        if holder in FALLBACKS and not fallback:
            self.read(text.data or "", fallback=True)
        elif holder == "title":
            self.title = self.title or (text.data or "")[:MAX_ANCHOR]
        elif holder == "style" and self.requisites:
            self._add_requisites(_css_references(text.data or ""))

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

    def _hyperlink(self, token: Token, words: str) -> None:
        href = token.attr("href")
        if href and href[0] != "#":
            anchor, rel = " ".join(words[:_MAX_ANCHOR_TEXT].split()), token.attr("rel")
            nofollow = rel is not None and "nofollow" in rel.lower()
            mark = mark_of(href, self.url, anchor, token.attrs or (), self.icons)
            self._add(href, anchor[:MAX_ANCHOR], nofollow, action=mark)

    def _other_tag(self, tag: str, token: Token, fallback: bool) -> None:
        match tag:
            case "meta":
                self._meta(token, fallback)
            case "link" if href := token.attr("href"):
                self._link(href, token)
            case "area":
                self._hyperlink(token, token.attr("alt") or "")
            case _ if tag in EMBEDDING_TAGS:
                for href in embedded(tag, token):
                    self._add(href)
            case "base":
                self.base = self.base or token.attr("href") or ""

    def _link(self, href: str, token: Token) -> None:
        rels = set(_lower(token, "rel").split())
        media_type = _lower(token, "type").partition(";")[0].strip()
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

    def _meta(self, token: Token, fallback: bool) -> None:
        if (name := _lower(token, "name")) in ("robots", AGENT):
            self.directives |= meta_directives(token.attr("content") or "")
        elif name == "tdm-reservation":
            self.reservation = token.attr("content") or ""
        elif _lower(token, "http-equiv") == "refresh":
            href, immediate = read_refresh(token.attr("content") or "")
            if href:
                self._add(href)
                if immediate and not fallback:
                    self.refresh = self.refresh or href

    def _requisites(self, tag: str, attributes: dict[str, str]) -> None:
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
        self._add_requisites(hrefs)

    def _add_requisites(self, hrefs: Iterable[str]) -> None:
        for href in hrefs:
            if href and href[0] != "{":  # some lazy loaders keep JSON in data-src
                self._add(href, role="requisite")


def _lower(token: Token, attribute: str) -> str:
    value = token.attr(attribute)
    return value.strip().lower() if value else ""
