"""The requisites that the elements of a page, or of an SVG file, name."""

import re
from collections.abc import Iterable, Iterator

from nightcrawl.tasks.web.content_type import VAGUE_TYPES, declared_type
from nightcrawl.tasks.web.handlers import handles
from nightcrawl.tasks.web.links.requisites import css, generators, scripts
from nightcrawl.tasks.web.urls.extensions import guess_binary_type

REQUISITE_RELS = frozenset({"stylesheet", "icon", "apple-touch-icon", "preload", "modulepreload"})
_SVG_HREF = "href", "xlink:href"
_SOURCES = {
    **dict.fromkeys(("input", "track"), ("src",)),
    **dict.fromkeys(("img", "audio", "source"), ("src", "data-src")),
    **dict.fromkeys(("use", "image", "feimage"), _SVG_HREF),
    **dict.fromkeys(("body", "table", "tr", "td", "th"), ("background",)),
    "video": ("src", "data-src", "poster"),
    "script": ("src", *_SVG_HREF),
}
_PLUG_IN_SOURCES = {"embed": ("src", "data-src"), "object": ("data", "data-src")}
_CSS_ATTRIBUTES = frozenset({"style", "fill", "stroke", "filter", "mask", "clip-path"})
# Where lazy loaders keep a picture until it is scrolled to: in an <img>, and in any element.
_LAZY_IMAGE = re.compile(
    r"data-(?:[\w-]*src(?:-\w+)?|original|lazy(?:-?load)?|echo|url|(?:\w+-)?(?:image|img))"
)
_LAZY_BACKGROUND = re.compile(r"data-(?:lazy-)?(?:bg|background|poster)(?:-?(?:image|src|hidpi))?")
_ADDRESS = re.compile(r"\s*(?!#)(?:[^\s/]*/|[^\s/]+\.[a-z]{3,4}\b)", re.I)  # not "true" or "0.5"
_SRCSET = re.compile(r"([^\s,]\S*)(?:(?<=,)|[^,]*)")


class PageRequisites:
    """Takes a page's start tags and raw texts in order, and gives references as written."""

    def __init__(self) -> None:
        self._script: dict[str, str] = {}  # the attributes of the last <script>
        self._prefixes: dict[str, str] = {}  # of the import map

    def of_tag(self, tag: str, attributes: dict[str, str]) -> Iterator[str]:
        if tag == "script":
            self._script = attributes
        return addresses(_in_tag(tag, attributes))

    def of_text(self, tag: str, text: str) -> Iterator[str]:
        if tag == "style":
            return addresses(css.references(text))
        return addresses(self._in_script(text) if tag == "script" else ())

    def _in_script(self, text: str) -> Iterable[str]:
        kind = (self._script.get("type") or "").strip().lower()
        if kind == "importmap":
            modules, self._prefixes = scripts.read_import_map(text)
            return modules
        if kind in ("", "module") or is_script(kind):
            return scripts.references(text, self._prefixes, is_classic=kind != "module")
        return generators.in_data(self._script.get("id"), text)


def is_script(media_type: str) -> bool:
    return media_type.endswith(("javascript", "ecmascript"))


def addresses(hrefs: Iterable[str]) -> Iterator[str]:
    """Leaves out places in the same file, and the JSON that some lazy loaders keep in data-src."""
    return (href for href in map(str.strip, hrefs) if href and not href.startswith(("#", "{")))


def _in_tag(tag: str, attributes: dict[str, str]) -> Iterator[str]:
    for name in _SOURCES.get(tag, ()):
        yield attributes.get(name) or ""
    if tag == "link":
        yield from _in_link(attributes)
    for name in _PLUG_IN_SOURCES.get(tag, ()):
        if (href := attributes.get(name)) and _is_no_document(href, attributes):
            yield href
    for name, value in attributes.items():
        if name.endswith(("srcset", "bgset")):
            yield from (href.rstrip(",") for href in _SRCSET.findall(value))
        elif name in _CSS_ATTRIBUTES or (name.startswith("data-b") and "url(" in value):
            yield from css.references(value)
        elif (
            _LAZY_BACKGROUND.fullmatch(name) or (tag == "img" and _LAZY_IMAGE.fullmatch(name))
        ) and _ADDRESS.match(value):
            yield value


def _in_link(attributes: dict[str, str]) -> Iterator[str]:
    rels, href = set(attributes.get("rel", "").lower().split()), attributes.get("href", "")
    if rels & REQUISITE_RELS or ("prefetch" in rels and _is_no_document(href, attributes)):
        yield href
    if "modulepreload" in rels:
        yield from generators.beside_module(href)


def _is_no_document(href: str, attributes: dict[str, str]) -> bool:
    """What may have text must stay a page, since a requisite's text is not extracted."""
    media_type: str | None = declared_type([attributes.get("type", "")])
    if media_type in VAGUE_TYPES:
        media_type = guess_binary_type(f"http://host/{href.strip()}")
    return bool(media_type and not handles(media_type))
