"""What a page publishes about its items for machines: JSON-LD, microdata and OpenGraph."""

import html
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from selectolax.lexbor import LexborNode

from nightcrawl.tasks.monitor.reading.values import money
from nightcrawl.tasks.parse.selector import load_json, text_of

Raw = dict[str, Any]

_PRODUCTS = {"Product", "ProductGroup", "ProductModel", "IndividualProduct", "Vehicle", "Car"}
_POSTS = {"Article", "NewsArticle", "BlogPosting", "DiscussionForumPosting", "JobPosting"}
# What these hold is about other things than the page's own items.
_ASIDES = {"isRelatedTo", "isSimilarTo", "isAccessoryOrSparePartFor", "itemReviewed", "breadcrumb"}
_OPEN_GRAPH = {
    "price": ("product:price:amount", "og:price:amount"),
    "sale_price": ("product:sale_price:amount",),
    "list_price": ("product:original_price:amount", "og:price:standard_amount"),
    "currency": ("product:price:currency", "og:price:currency"),
    "availability": ("product:availability", "og:availability"),
    "sku": ("product:retailer_item_id",),
    "category": ("product:category",),
    "name": ("og:title",),
}


class Published:
    def __init__(self, root: LexborNode) -> None:
        self._root = root
        scripts = root.css('script[type*="ld+json" i]')
        self._sources = [[load_json(script.text()) for script in scripts], _microdata(root)]
        self._by_id = {
            node["@id"]: node
            for node in _walk(self._sources, into_products=True)
            if isinstance(node.get("@id"), str) and len(node) > 1
        }

    def items(self) -> list[Raw]:
        """The products, or else the members of its lists, from the syntax that names most."""
        return max((self._items(source) for source in self._sources), key=len)

    def total(self) -> Any:
        """A list's numberOfItems, unless that only counts what this page shows."""
        for node in _walk(self._sources):
            total, shown = node.get("numberOfItems"), len(_each(node.get("itemListElement")))
            if total is not None and str(total) != str(shown):
                return total
        return None

    def subject(self, url: str) -> Raw:
        """The item that the page is about. Each syntax fills in what those before it left out."""
        subject: Raw = {}
        for source in self._sources:
            products = [self._describe(n) for n in _walk(source) if _types(n) & _PRODUCTS]
            own = [p for p in products if p.get("url") and url.endswith(str(p["url"]))]
            priced = [product for product in products if "price" in product]
            subject = next(iter(own or priced or products), {}) | subject
        graph = self._open_graph()
        if "price" in subject:  # two accounts of the price must not be mixed
            graph = {name: graph[name] for name in graph if not name.endswith("price")}
        if found := graph | subject:
            return found
        return next((self._describe(n) for n in _walk(self._sources) if _types(n) & _POSTS), {})

    def _items(self, source: Any) -> list[Raw]:
        nodes = list(_walk(source))
        if products := [self._describe(node) for node in nodes if _types(node) & _PRODUCTS]:
            return products
        lists = (node for node in nodes if "ItemList" in _types(node))
        members = (m for node in lists for m in _each(node.get("itemListElement")))
        targets = (m.get("item", m) if isinstance(m, dict) else m for m in members)
        return [
            {"url": t.get("url") or t.get("@id") if isinstance(t, dict) else t} for t in targets
        ]

    def _describe(self, node: Raw) -> Raw:
        offers = [
            self._offer(inner)
            for product in (node, *self._nodes(node.get("hasVariant")))
            for offer in self._nodes(product.get("offers"))
            for inner in self._nodes(offer.get("offers")) or [offer]
        ]
        # Of several offers, the cheapest that can be bought. Their order is not relied on.
        best = min(offers, key=_rank, default={})
        codes = ("sku", "productID", "productGroupID", "gtin13", "gtin", "mpn")
        own = {
            "url": _plain(node.get("url")),
            "sku": next(filter(None, (_plain(node.get(code)) for code in codes)), None),
            "name": _plain(node.get("name") or node.get("headline") or node.get("title")),
            "category": _plain(node.get("category")),
            "description": _plain(node.get("description")),
        }
        return {name: v for part in (best, own) for name, v in part.items() if v is not None}

    def _offer(self, offer: Raw) -> Raw:
        prices = self._nodes(offer.get("priceSpecification"))
        was = [p for p in prices if re.search("List|Strike|MSRP", str(p.get("priceType")))]
        now = next((p for p in prices if p not in was), {})
        price = (offer.get("price"), offer.get("lowPrice"), now.get("price"))
        return {
            "url": _plain(offer.get("url")),
            "price": _number(next((p for p in price if p not in (None, "")), None)),
            "list_price": _number(was[0].get("price")) if was else None,
            "currency": _plain(offer.get("priceCurrency") or now.get("priceCurrency")),
            "availability": _plain(offer.get("availability")),
            "quantity": _plain(offer.get("inventoryLevel")),
        }

    def _nodes(self, value: Any) -> list[Raw]:
        nodes = [node for node in _each(value) if isinstance(node, dict)]
        return [self._by_id.get(str(n.get("@id")), n) if len(n) == 1 else n for n in nodes]

    def _open_graph(self) -> Raw:
        tags = {
            meta.attributes.get("property") or meta.attributes.get("name"): text_of(meta)
            for meta in reversed(self._root.css("meta[content]"))
        }
        found = {
            name: _number(tags[tag]) if name.endswith("price") else tags[tag]
            for name, choices in _OPEN_GRAPH.items()
            for tag in reversed(choices)
            if tags.get(tag)
        }
        return found if "price" in found or "product" in tags.get("og:type", "") else {}


def _rank(offer: Raw) -> tuple[bool, bool, Decimal]:
    amount, _ = money(offer["price"])
    gone = re.search("OutOfStock|SoldOut|Discontinued", str(offer["availability"]), re.I)
    return amount is None, bool(gone), amount or Decimal(0)


def _walk(value: Any, *, into_products: bool = False) -> Iterator[Raw]:
    for one in _each(value):
        if isinstance(one, list):
            yield from _walk(one, into_products=into_products)
        elif isinstance(one, dict):
            yield one
            if into_products or not _types(one) & _PRODUCTS:
                inner = [child for name, child in one.items() if name not in _ASIDES]
                yield from _walk(inner, into_products=into_products)


def _microdata(root: LexborNode) -> list[Raw]:
    """The page's itemscopes, shaped like JSON-LD."""
    scopes: dict[int, Raw] = {}
    top = []
    for node in root.css(":is([itemscope], [itemprop])"):
        attributes = node.attributes
        value: Any
        if "itemscope" in attributes:
            value = scopes[node.mem_id] = {"@type": (attributes.get("itemtype") or "").split()}
        else:
            names = ["content", "datetime", "value"]
            if node.tag == "link" or attributes.get("itemprop") in ("url", "item", "availability"):
                names.append("href")
            value = next(filter(None, map(attributes.get, names)), None) or text_of(node)
        owner = node.parent
        while owner is not None and owner.mem_id not in scopes:
            owner = owner.parent
        if owner is not None and (properties := attributes.get("itemprop")):
            for name in properties.split():
                scopes[owner.mem_id].setdefault(name, []).append(value)
        elif isinstance(value, dict):
            top.append(value)
    return top


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _types(node: Raw) -> set[str]:
    return {re.split("[/:]", str(name))[-1] for name in _each(node.get("@type"))}


def _plain(value: Any) -> Any:
    value = next(iter(_each(value)), None)
    if isinstance(value, dict):
        names = [name for name in ("@value", "value", "name", "@id") if name in value]
        return _plain(value[names[0]]) if names else None
    if isinstance(value, str):
        # Only whole entities: in a URL, "&copy=1" is a parameter.
        return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), value) or None
    return value


def _number(value: Any) -> Any:
    """Here a point is the decimal point in every locale, though sites write other things too."""
    value = _plain(value)
    return Decimal(str(value)) if re.fullmatch(r"\d+\.\d+", str(value)) else value
