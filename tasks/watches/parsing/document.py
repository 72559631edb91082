"""A fetched page, as HTML or JSON, and the values that a watch finds in it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from turbohtml import Element

from nightcrawl.tasks.watches.parsing.amounts import is_struck, money, price_text
from nightcrawl.tasks.watches.parsing.schema_org import Raw, StructuredData
from nightcrawl.tasks.watches.parsing.values import Values, normalize_values
from nightcrawl.tasks.watches.parsing.visible import VisibleItem
from nightcrawl.tasks.watches.settings import Watch
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.dom import parent_of
from nightcrawl.tasks.web.selector import root_of, selector, text_of
from nightcrawl.tasks.web.urls.normalize import resolve

# A selector for a key overrides these values from structured data.
_OVERRULES = {
    "price": ("sale_price",),
    "sale_price": (),
    "list_price": (),
    "sold_out": ("availability",),
}
# The further values that a selector for each key is the source of.
_FEEDS = {"sold_out": ("availability",), "sale_price": ("price",)}


class Document:
    def __init__(self, url: str, body: bytes, content_type: str | None) -> None:
        text, self._encoding = decode(body, content_type)
        self.url = self._base = url
        self._visible: VisibleItem | None = None
        self.root = root_of(text)
        self.html = self.root if isinstance(self.root, Element) else None
        if self.html:
            self._base = self.resolve(selector("base@href").first(self.root) or url) or url
        self.structured = StructuredData(self.html) if self.html else None

    def visible(self, watch: Watch) -> VisibleItem:
        assert self.html
        self._visible = self._visible or VisibleItem(self.html, watch.decimal_separator)
        return self._visible

    def resolve(self, href: object) -> str | None:
        if not isinstance(href, str):
            return None
        return resolve(href, self._base, encoding=self._encoding)

    def link(self, written: str, scope: Any) -> str | None:
        """The URL that a selector finds. For an element, that is its href or its first link's."""
        for found in selector(written).all(scope):
            href = found
            if isinstance(found, Element):
                href = selector("a@href").first(found) or found.attr("href")
            if href and (url := self.resolve(href)):
                return url
        return None


class Details(NamedTuple):
    facts: Values
    sources: dict[str, str]  # for each value: selector, json-ld, microdata, opengraph or page


def read_fields(fields: Mapping[str, str], scope: Any, structured: Raw, watch: Watch) -> Values:
    """A field with a selector has no fallback, so that a selector that breaks is noticed."""
    overruled = {"url", *(other for name in fields for other in _OVERRULES.get(name, ()))}
    raw = {name: value for name, value in structured.items() if name not in overruled}
    for name, written in fields.items():
        found = selector(written)
        # "Sold out" is often an icon, so in HTML it is enough that the element is there.
        icon = name == "sold_out" and not (found.path or found.attribute)
        raw[name] = bool(found.all(scope)) if icon else found.first(scope)
        if name.endswith("price") and name in _OVERRULES and not found.presence:
            raw[name] = _price(found.all(scope), raw[name], name)
        if name == "sold_out" and raw[name] is None:
            raw[name] = False
    return normalize_values(raw, watch)


def read_item(page: Document, watch: Watch) -> Details:
    fields, raw, sources = watch.detail_fields, dict[str, Any](), dict[str, str]()
    if page.html and page.structured:
        visible = page.visible(watch)
        raw, sources = page.structured.subject(page.url)
        has_selectors = {"price", "sale_price"} & {*fields, *watch.listing_fields}
        is_priced = any(money(raw.get(name))[0] for name in ("price", "sale_price"))
        if not (has_selectors or is_priced) and visible.price:
            found = {"price": visible.price, "name": visible.heading and text_of(visible.heading)}
            found |= {"availability": None if "sold_out" in fields else visible.stock}
            for name, value in found.items():
                if (value and not raw.get(name)) or name == "price":
                    raw[name], sources[name] = value, "page"
    for name in fields:
        sources |= dict.fromkeys((name, *_FEEDS.get(name, ())), "selector")
    sources.setdefault("price", sources.get("sale_price", "page"))
    facts = read_fields(fields, page.root, raw, watch)
    return Details(facts, {name: sources.get(name, sources["price"]) for name in facts})


def _price(matches: list[Any], first: Any, name: str) -> Any:
    """The text of the first match that is not crossed out. `list_price` may be crossed out."""
    nodes = [one for one in matches if isinstance(one, Element)]
    if name != "list_price":
        standing = [n for n in nodes if not (is_struck(n) or is_struck(parent_of(n) or n))]
        nodes = standing or nodes
    return next(filter(None, map(price_text, nodes)), first)
