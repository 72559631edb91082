"""Read products from a page's structured data: JSON-LD, microdata and OpenGraph."""

import html
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from turbohtml import Element, Node

from nightcrawl.tasks.watches.parsing.amounts import money, price_text
from nightcrawl.tasks.watches.parsing.stock import Availability, availability_in
from nightcrawl.tasks.web.dom import select
from nightcrawl.tasks.web.selector import load_json, text_of

Raw = dict[str, Any]

_PRODUCTS = {"Product", "ProductGroup", "ProductModel", "IndividualProduct", "Vehicle", "Car"}
# These count as products only if they have offers.
_WORKS = {"Book", "Audiobook", "Movie", "MusicAlbum", "VideoGame", "SoftwareApplication", "Course"}
_OFFERS = {"Offer", "AggregateOffer"}
_FORMER = re.compile("List|Strike|SRP|RegularPrice")
# A price with one of these applies only to some buyers, to a part, or to another quantity.
_CONDITIONS = ("validForMemberTier", "eligibleCustomerType", "membershipPointsEarned")
_NO_PRICE = re.compile("Invoice|MinimumAdvertised|Installment|Subscription|Downpayment|Charge")
_POSTS = {"Article", "NewsArticle", "BlogPosting", "DiscussionForumPosting", "JobPosting"}
# These properties describe other things than the page's own items.
_ASIDES = {"isRelatedTo", "isSimilarTo", "isAccessoryOrSparePartFor", "itemReviewed", "breadcrumb"}
_SYNTAXES = ("json-ld", "microdata", "opengraph")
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


class StructuredData:
    def __init__(self, root: Element) -> None:
        self._root = root
        scripts = root.select('script[type*="ld+json" i]')
        self._sources = [[load_json(script.text) for script in scripts], _microdata(root)]
        self._by_id = {
            node["@id"]: node
            for node in _nodes_in(self._sources, into_products=True)
            if isinstance(node.get("@id"), str) and len(node) > 1
        }
        for node in list(_nodes_in(self._sources, into_products=True)):
            self._invert(node)

    def items(self) -> list[Raw]:
        """The products, or else the members of ItemLists, from the syntax that has the most."""
        return max((self._items(source) for source in self._sources), key=len)

    def total(self) -> Any:
        """A list's numberOfItems, unless that only counts what this page shows."""
        for node in _nodes_in(self._sources):
            total, shown = node.get("numberOfItems"), len(_each(node.get("itemListElement")))
            if total is not None and str(total) != str(shown):
                return total
        return None

    @property
    def _heading(self) -> str:
        return text_of(first) if (first := self._root.select_one("h1")) else ""

    def subject(self, url: str) -> tuple[Raw, dict[str, str]]:
        """The page's own item, and each value's syntax. Later syntaxes only fill in gaps."""
        subject: Raw = {}
        syntaxes: dict[str, str] = {}
        heading = self._heading
        found = [self._own(source, url, heading) for source in self._sources]
        for syntax, values in zip(_SYNTAXES, (*found, self._open_graph()), strict=True):
            if "price" in subject:  # Never mix prices from two syntaxes.
                values = {name: values[name] for name in values if not name.endswith("price")}
            subject, syntaxes = values | subject, dict.fromkeys(values, syntax) | syntaxes
        for syntax, source in zip(_SYNTAXES, self._sources, strict=False):
            posts = (self._describe(node) for node in _nodes_in(source) if _types(node) & _POSTS)
            if not subject:
                syntaxes = dict.fromkeys(subject := next(posts, {}), syntax)
        return subject, syntaxes

    def is_item(self, url: str) -> bool:
        """Whether the page is about one product. A category may pose as one, with a price range."""
        subject, _ = self.subject(url)
        words = set(re.findall(r"\w+", self._heading.lower()))
        own = set(re.findall(r"\w+", str(subject.get("name")).lower()))
        nodes = _nodes_in(self._sources, into_products=True)
        is_range = any("AggregateOffer" in _types(node) for node in nodes)
        is_similar = 3 * len(words & own) > 2 * min(len(words), len(own))
        return is_similar and 3 * len(words) > len(own) and ("sku" in subject or not is_range)

    def _own(self, source: Any, url: str, heading: str) -> Raw:
        """Choose the page's product. One in an ItemList must match the page's URL or <h1>."""
        lists = (holder for holder in _nodes_in(source) if "ItemList" in _types(holder))
        listed = {id(node) for holder in lists for node in _nodes_in(holder)}
        ranked, path = [], url.partition("?")[0].rstrip("/")
        for node in self._products(source):
            product = self._describe(node)
            address = str(product.get("url") or "").partition("#")[0].rstrip("/")
            is_own = bool(address) and path.endswith(address.partition("?")[0])
            is_own &= "?" not in address or url.endswith(address) or len(address.split("/")) > 4
            name = " ".join(str(product.get("name", "")).lower().split())
            is_named = bool(name) and name == heading.lower()
            if is_own or is_named or id(node) not in listed:
                ranked.append(((is_own or is_named, "price" in product, is_own), product))
        return max(ranked, key=lambda pair: pair[0], default=((), {}))[1]

    def _products(self, source: Any) -> list[Raw]:
        """The distinct products. A variant that names its group is replaced by the group."""
        found = (node for node in _nodes_in(source) if _is_product(node))
        groups = (next(iter(self._nodes(node.get("isVariantOf"))), node) for node in found)
        return list({id(node): node for node in groups}.values())

    def _invert(self, node: Raw) -> None:
        """Add the reverse of `itemOffered` and `isVariantOf`: `offers` and `hasVariant`."""
        if _types(node) & _OFFERS:
            for product in self._nodes(node.get("itemOffered")):
                if "offers" not in product:
                    product["offers"] = {k: v for k, v in node.items() if k != "itemOffered"}
        for group in self._nodes(node.get("isVariantOf")):
            if not any(one is node for one in self._nodes(group.get("hasVariant"))):
                variant = {name: value for name, value in node.items() if name != "isVariantOf"}
                group["hasVariant"] = [*_each(group.get("hasVariant")), variant]
                for name in ("name", "url"):
                    group.setdefault(name, node.get(name))

    def _items(self, source: Any) -> list[Raw]:
        if products := [self._describe(node) for node in self._products(source)]:
            return products
        lists = (node for node in _nodes_in(source) if "ItemList" in _types(node))
        members = (m for node in lists for m in _each(node.get("itemListElement")))
        targets = (m.get("item", m) if isinstance(m, dict) else m for m in members)
        urls = (t.get("url") or t.get("@id") if isinstance(t, dict) else t for t in targets)
        return [{"url": url} for url in urls]

    def _describe(self, node: Raw) -> Raw:
        offers = [
            self._offer(inner, offer)
            for product in (node, *self._nodes([node.get("hasVariant"), node.get("workExample")]))
            for offer in self._nodes(product.get("offers"))
            for inner in self._nodes(offer.get("offers")) or [offer]
        ]
        # Take the cheapest offer that can be bought, whatever the order of the offers.
        best = min(offers, key=_rank, default={})
        best.pop("is_conditional", None)
        codes = ("sku", "productID", "productGroupID", "gtin13", "gtin", "isbn", "mpn")
        own = {
            "url": _plain(node.get("url")),
            "sku": next(filter(None, (_plain(node.get(code)) for code in codes)), None),
            "name": _plain(node.get("name") or node.get("headline") or node.get("title")),
            "category": _plain(node.get("category")),
            "description": _plain(node.get("description")),
        }
        return {name: v for part in (best, own) for name, v in part.items() if v is not None}

    def _offer(self, offer: Raw, aggregate: Raw) -> Raw:
        """Read an offer. Missing values come from the AggregateOffer around it."""
        prices = [p for p in self._nodes(offer.get("priceSpecification")) if not _is_conditional(p)]
        was = [p for p in prices if _FORMER.search(str(p.get("priceType")))]
        current = [p for p in prices if p not in was]
        current.sort(key=lambda p: "referenceQuantity" in p)
        now = next((p for p in current if "Sale" in str(p.get("priceType"))), [*current, {}][0])
        price = [offer.get("price"), offer.get("lowPrice")]
        price += now.get("price"), aggregate.get("lowPrice")
        currency = (one.get("priceCurrency") for one in (offer, now, *was, aggregate))
        return {
            "url": _plain(offer.get("url")),
            "price": _number(next((p for p in price if _plain(p) is not None), None)),
            "list_price": _number(was[0].get("price")) if was else None,
            "currency": _plain(next(filter(None, currency), None)),
            "availability": _plain(offer.get("availability") or aggregate.get("availability")),
            "quantity": _plain(offer.get("inventoryLevel")),
            "is_conditional": _is_conditional(offer),
        }

    def _nodes(self, value: Any) -> list[Raw]:
        nodes = [node for node in _each(value) if isinstance(node, dict)]
        return [self._by_id.get(str(n.get("@id")), n) if len(n) == 1 else n for n in nodes]

    def _open_graph(self) -> Raw:
        tags = {
            meta.attr("property") or meta.attr("name"): text_of(meta)
            for meta in reversed(self._root.select("meta[content]"))
        }
        found = {
            name: _number(tags[tag]) if name.endswith("price") else tags[tag]
            for name, choices in _OPEN_GRAPH.items()
            for tag in reversed(choices)
            if tags.get(tag)
        }
        found |= {"availability": "preorder"} if found.get("availability") == "pending" else {}
        return found if "price" in found or "product" in tags.get("og:type", "") else {}


def _rank(offer: Raw) -> tuple[bool, bool, bool, Decimal]:
    amount, _ = money(offer["price"])
    gone = availability_in(str(offer["availability"])) is Availability.SOLD_OUT
    return not amount, offer["is_conditional"], gone, amount or Decimal(0)


def _is_conditional(node: Raw) -> bool:
    least = _plain(next(_nodes_in(node.get("eligibleQuantity")), {}).get("minValue"))
    kinds = f"{node.get('@type')} {node.get('priceType')} {node.get('priceComponentType')}"
    in_bulk = (money(least)[0] or 0) > 1
    return in_bulk or any(map(node.get, _CONDITIONS)) or bool(_NO_PRICE.search(kinds))


def _is_product(node: Raw) -> bool:
    is_offered = "offers" in node or "workExample" in node
    return bool((types := _types(node)) & _PRODUCTS or (types & _WORKS and is_offered))


def _nodes_in(value: Any, *, into_products: bool = False) -> Iterator[Raw]:
    for one in _each(value):
        if isinstance(one, dict):
            yield one
            if into_products or not _is_product(one):
                inner = [child for name, child in one.items() if name not in _ASIDES]
                yield from _nodes_in(inner, into_products=into_products)


def _microdata(root: Element) -> list[Raw]:
    """The page's itemscopes, shaped like JSON-LD."""
    scopes: dict[Node, Raw] = {}
    top = []
    for node in select(root, "[itemscope], [itemprop]"):
        value: Any
        if "itemscope" in node.attrs:
            value = scopes[node] = {"@type": (node.attr("itemtype") or "").split()}
        else:
            names = ["content", "datetime", "value"]
            if node.tag == "link" or node.attr("itemprop") in ("url", "item", "availability"):
                names.append("href")
            shown = price_text if node.attr("itemprop") == "price" else text_of
            value = next(filter(None, map(node.attr, names)), None) or shown(node)
        owner = next(filter(scopes.__contains__, node.ancestors), None)
        if owner is not None and (properties := node.attr("itemprop")):
            for name in properties.split():
                scopes[owner].setdefault(name, []).append(value)
        elif isinstance(value, dict):
            top.append(value)
    return top


def _each(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [one for inner in value for one in _each(inner)]
    return [] if value is None else [value]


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
    """Read a point as the decimal point, as schema.org requires. Leave other forms as text."""
    value = _plain(value)
    return Decimal(str(value)) if re.fullmatch(r"\d+\.\d+", str(value)) else value
