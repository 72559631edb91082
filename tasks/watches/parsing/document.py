"""A fetched page, as HTML or JSON, and the values that a watch finds in it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

from nightcrawl.tasks.watches.parsing.amounts import is_struck, money, price_text
from nightcrawl.tasks.watches.parsing.schema_org import Published, Raw
from nightcrawl.tasks.watches.parsing.shown import Shown
from nightcrawl.tasks.watches.parsing.values import Facts, facts_of
from nightcrawl.tasks.watches.settings import Watch
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.selector import root_of, selector, text_of
from nightcrawl.tasks.web.urls.normalize import resolve

# What is published gives way to a selector for the same thing, under whatever name.
_OVERRULES = {
    "price": ("sale_price",),
    "sale_price": (),
    "list_price": (),
    "sold_out": ("availability",),
}
_FEEDS = {"sold_out": ("availability",), "sale_price": ("price",)}


class Document:
    def __init__(self, url: str, body: bytes, content_type: str | None) -> None:
        text, self._encoding = decode(body, content_type)
        self.url = self._base = url
        self._shown: Shown | None = None
        self.root = root_of(text)
        self.html = self.root if isinstance(self.root, LexborNode) else None
        if self.html:
            self._base = self.resolve(selector("base@href").first(self.root) or url) or url
        self.published = Published(self.html) if self.html else None

    def shown(self, watch: Watch) -> Shown:
        assert self.html
        self._shown = self._shown or Shown(self.html, watch.decimal_separator)
        return self._shown

    def resolve(self, href: object) -> str | None:
        if not isinstance(href, str):
            return None
        return resolve(href, self._base, encoding=self._encoding)

    def link(self, written: str, scope: Any) -> str | None:
        """Where a selector leads. For an element, that is its href or that of a link within it."""
        for found in selector(written).all(scope):
            href = found
            if isinstance(found, LexborNode):
                href = selector("a@href").first(found) or found.attributes.get("href")
            if href and (url := self.resolve(href)):
                return url
        return None


class Details(NamedTuple):
    facts: Facts
    sources: dict[str, str]  # of each: selector, json-ld, microdata, opengraph or page


def read_fields(fields: Mapping[str, str], scope: Any, published: Raw, watch: Watch) -> Facts:
    """A field with a selector comes from that alone, so that it shows when one stops matching."""
    overruled = {"url", *(other for name in fields for other in _OVERRULES.get(name, ()))}
    raw = {name: value for name, value in published.items() if name not in overruled}
    for name, written in fields.items():
        found = selector(written)
        # "Sold out" is often an icon, so in HTML it is enough that the element is there.
        icon = name == "sold_out" and not (found.path or found.attribute)
        raw[name] = bool(found.all(scope)) if icon else found.first(scope)
        if name.endswith("price") and name in _OVERRULES and not found.presence:
            raw[name] = _price(found.all(scope), raw[name], name)
        if name == "sold_out" and raw[name] is None:
            raw[name] = False
    return facts_of(raw, watch)


def read_item(page: Document, watch: Watch) -> Details:
    fields, raw, sources = watch.detail_fields, dict[str, Any](), dict[str, str]()
    if page.html and page.published:
        shown = page.shown(watch)
        raw, sources = page.published.subject(page.url)
        is_told = {"price", "sale_price"} & {*fields, *watch.listing_fields}
        is_priced = any(money(raw.get(name))[0] for name in ("price", "sale_price"))
        if not (is_told or is_priced) and shown.price:
            found = {"price": shown.price, "name": shown.heading and text_of(shown.heading)}
            found |= {"availability": None if "sold_out" in fields else shown.stock}
            for name in (
                name for name in found if (found[name] and not raw.get(name)) or name == "price"
            ):
                raw[name], sources[name] = found[name], "page"
    sources |= {
        name: "selector" for written in fields for name in (written, *_FEEDS.get(written, ()))
    }
    sources.setdefault("price", sources.get("sale_price", "page"))
    facts = read_fields(fields, page.root, raw, watch)
    return Details(facts, {name: sources.get(name, sources["price"]) for name in facts})


def _price(matches: list[Any], first: Any, name: str) -> Any:
    """Of a price's elements, the first that is not struck out, unless a former price is wanted."""
    nodes = [one for one in matches if isinstance(one, LexborNode)]
    if name != "list_price":
        standing = [n for n in nodes if not (is_struck(n) or (n.parent and is_struck(n.parent)))]
        nodes = standing or nodes
    return next(filter(None, map(price_text, nodes)), first)
