"""A fetched page, as HTML or JSON, and the values that a watch finds in it."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from email.utils import parsedate
from functools import cached_property, partial
from typing import Any, NamedTuple

from turbohtml import Element

from nightcrawl.tasks.watches.parsing.amounts import is_struck, money, price_text
from nightcrawl.tasks.watches.parsing.cards import find_layout
from nightcrawl.tasks.watches.parsing.currencies import code_of
from nightcrawl.tasks.watches.parsing.nodes import Raw
from nightcrawl.tasks.watches.parsing.offers import Offer
from nightcrawl.tasks.watches.parsing.regions import Regions
from nightcrawl.tasks.watches.parsing.schema_org import StructuredData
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
    def __init__(
        self, url: str, body: bytes, content_type: str | None, sent: str | None = None
    ) -> None:
        """`sent` is the response's Date header. Offers expire by it, and not by our clock."""
        text, self._encoding = decode(body, content_type)
        self.url = self._base = url
        self._visible: VisibleItem | None = None
        self.root = root_of(text)
        self.html = self.root if isinstance(self.root, Element) else None
        if self.html:
            self._base = self.resolve(selector("base@href").first(self.root) or url) or url
        self.regions = Regions(self.html) if self.html else None
        self.structured = StructuredData(self.regions, url, _day(sent)) if self.regions else None

    def visible(self, watch: Watch) -> VisibleItem:
        assert self.regions
        self._visible = self._visible or VisibleItem(self.regions, watch.decimal_separator)
        return self._visible

    @cached_property
    def layout(self) -> str | None:
        """Where its cards lie, if it is a listing."""
        return find_layout(self.html, self.resolve) if self.html else None

    def published_items(self, watch: Watch) -> list[Raw]:
        return self.structured.items(partial(self.currency_among, watch)) if self.structured else []

    def currency_among(self, watch: Watch, offers: list[Offer]) -> str | None:
        """Which of the offers' currencies to follow: the watch's, or else the one that is shown."""
        assert self.structured
        offered = {offer.currency for offer in offers}
        if watch.currency and watch.currency in offered:
            return watch.currency
        shown = self.visible(watch).price
        same = {offer.currency for offer in offers if shown and offer.amount == shown.amount}
        signs = (shown and shown.sign, self.structured.open_graph.get("currency"))
        codes = [*same] if len(same) == 1 else [code_of(sign or "") for sign in signs]
        return next((code for code in codes if code and code in offered), None)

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
    if page.structured:
        raw, sources, offer = page.structured.subject(partial(page.currency_among, watch))
        if not {"price", "sale_price"} & {*fields, *watch.listing_fields}:
            shown = _shown_values(page, watch, raw, offer)
            raw, sources = raw | shown, sources | dict.fromkeys(shown, "page")
    for name in fields:
        sources |= dict.fromkeys((name, *_FEEDS.get(name, ())), "selector")
    sources.setdefault("price", sources.get("sale_price", "page"))
    facts = read_fields(fields, page.root, raw, watch)
    return Details(facts, {name: sources.get(name, sources["price"]) for name in facts})


def _shown_values(page: Document, watch: Watch, published: Raw, offer: Offer | None) -> Raw:
    """What the page shows of the values that its structured data lacks or leaves in doubt."""
    assert page.regions
    visible, found, price = page.visible(watch), Raw(), None
    amount, sign = money(published.get("sale_price") or published.get("price"))
    sign = published.get("currency") or sign
    is_former = amount is not None and visible.crosses_out(amount)
    if not amount or not sign or is_former or (offer and offer.is_in_doubt):
        price = visible.price
    if (
        price
        and price.amount != amount
        and (
            not amount
            or (is_former and price.amount < amount)
            or (offer and offer.yields_to(price.amount))
        )
    ):
        found["price"] = price.amount
        if not sign or code_of(price.sign or "") not in (None, code_of(str(sign))):
            found["currency"] = price.sign
    elif price and price.amount == amount and not sign:
        found["currency"] = price.sign
    is_for_sale = bool(amount or price)
    has_selector = {"sold_out", "availability"} & {*watch.detail_fields, *watch.listing_fields}
    said = normalize_values({n: published.get(n) for n in ("availability", "quantity")}, watch)
    if not (has_selector or "availability" in said):
        stock = visible.stock(price)
        is_for_sale |= stock.is_marked and stock.availability is not None
        if is_for_sale and stock.availability:
            found["availability"] = stock.availability
    if is_for_sale and not published.get("name") and (heading := page.regions.heading):
        found["name"] = text_of(heading)
    return found


def _day(sent: str | None) -> date:
    with suppress(ValueError, OverflowError):
        if parts := parsedate(sent):
            return date(*parts[:3])
    return datetime.now(UTC).date()


def _price(matches: list[Any], first: Any, name: str) -> Any:
    """The text of the first match that is not crossed out. `list_price` may be crossed out."""
    nodes = [one for one in matches if isinstance(one, Element)]
    if name != "list_price":
        standing = [n for n in nodes if not (is_struck(n) or is_struck(parent_of(n) or n))]
        nodes = standing or nodes
    return next(filter(None, map(price_text, nodes)), first)
