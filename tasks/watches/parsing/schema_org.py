"""Read products from a page's structured data: JSON-LD, microdata and OpenGraph."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from turbohtml import Element

from nightcrawl.tasks.watches.parsing.cards import ancestors
from nightcrawl.tasks.watches.parsing.nodes import (
    ELEMENT,
    Raw,
    each,
    element_of,
    microdata,
    plain,
    types_of,
)
from nightcrawl.tasks.watches.parsing.offers import Offer, best_of, offers_of, price_in
from nightcrawl.tasks.watches.parsing.regions import Regions
from nightcrawl.tasks.watches.parsing.words import tokens
from nightcrawl.tasks.web.dom import contains
from nightcrawl.tasks.web.selector import load_json, text_of
from nightcrawl.tasks.web.urls.normalize import resolve

# Given offers in several currencies, returns the currency to follow, if there is a reason for one.
Preferred = Callable[[list[Offer]], str | None]

_PRODUCTS = {"Product", "ProductGroup", "ProductModel", "IndividualProduct", "Vehicle", "Car"}
# These count as products only if they have offers.
_WORKS = {"Book", "Audiobook", "Movie", "MusicAlbum", "VideoGame", "SoftwareApplication", "Course"}
_OFFERS = {"Offer", "AggregateOffer"}
_POSTS = {"Article", "NewsArticle", "BlogPosting", "DiscussionForumPosting", "JobPosting"}
# These properties describe other things than the page's own items.
_ASIDES = {"isRelatedTo", "isSimilarTo", "isAccessoryOrSparePartFor", "itemReviewed", "breadcrumb"}
_REFERENCE = {"@id", "@type", "url", ELEMENT}  # A node with no more than these stands for another.
_CODES = ("sku", "productID", "productGroupID", "gtin13", "gtin", "isbn", "mpn")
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


class Subject(NamedTuple):
    values: Raw
    syntaxes: dict[str, str]  # of each value
    offer: Offer | None  # the one that gave the price


class _Family(NamedTuple):
    """A product, or a group of variants."""

    head: Raw
    members: list[Raw]  # the nodes that may have offers
    stated: list[Raw]  # those of them that the page gives at its top level


class StructuredData:
    def __init__(self, regions: Regions, url: str, today: date) -> None:
        self._regions, self._root, self._url, self._today = regions, regions.root, url, today
        scripts = self._root.select('script[type*="ld+json" i]')
        self._sources = [[load_json(script.text) for script in scripts], microdata(self._root)]
        self._all = list(_nodes_in(self._sources, into_products=True))
        self._by_id = {
            node["@id"]: node
            for node in sorted(self._all, key=len)
            if isinstance(node.get("@id"), str) and node.keys() - _REFERENCE
        }
        for offer in (node for node in self._all if types_of(node) & _OFFERS):
            for product in self._nodes(offer.get("itemOffered")):
                if "offers" not in product or product.get("@inverted"):
                    own = {name: value for name, value in offer.items() if name != "itemOffered"}
                    product |= {"offers": [*each(product.get("offers")), own], "@inverted": True}

    def items(self, preferred: Preferred) -> list[Raw]:
        """The products, or else the members of ItemLists, from the syntax that has the most."""
        return max((self._items(source, preferred) for source in self._sources), key=len)

    def total(self) -> Any:
        """A list's numberOfItems, unless that only counts what this page shows."""
        for node in _nodes_in(self._sources):
            total, shown = node.get("numberOfItems"), len(each(node.get("itemListElement")))
            if total is not None and str(total) != str(shown):
                return total
        return None

    def subject(self, preferred: Preferred) -> Subject:
        """The page's own item. Later syntaxes only fill in gaps."""
        subject, syntaxes, chosen = Raw(), dict[str, str](), None
        found = [self._own(source, preferred) for source in self._sources]
        for syntax, (values, offer) in zip(
            _SYNTAXES, [*found, (self.open_graph, None)], strict=True
        ):
            if "price" in subject:  # Never mix prices from two syntaxes.
                values = {name: values[name] for name in values if not name.endswith("price")}
            elif "price" in values:
                chosen = offer
                if "currency" in values:
                    subject.pop("currency", None)
            subject, syntaxes = values | subject, dict.fromkeys(values, syntax) | syntaxes
        for syntax, source in zip(_SYNTAXES, self._sources, strict=False):
            posts = (
                _described(node, None) for node in _nodes_in(source) if types_of(node) & _POSTS
            )
            if not subject:
                syntaxes = dict.fromkeys(subject := next(posts, {}), syntax)
        return Subject(subject, syntaxes, chosen)

    def is_item(self) -> bool:
        """Whether the page is about one product. A category may pose as one, with a price range."""
        subject = self.subject(lambda _: None).values
        words, own = set(tokens(self._heading)), set(tokens(str(subject.get("name"))))
        is_range = any("AggregateOffer" in types_of(node) for node in self._all)
        is_similar = 3 * len(words & own) > 2 * min(len(words), len(own))
        return is_similar and 3 * len(words) > len(own) and ("sku" in subject or not is_range)

    @cached_property
    def open_graph(self) -> Raw:
        tags = {
            meta.attr("property") or meta.attr("name"): text_of(meta)
            for meta in reversed(self._root.select("meta[content]"))
        }
        found: Raw = {
            name: tags[tag]
            for name, choices in _OPEN_GRAPH.items()
            for tag in reversed(choices)
            if tags.get(tag)
        }
        prices = [name for name in found if name.endswith("price")]
        found |= {name: price_in(found[name], found.get("currency")) for name in prices}
        found |= {"availability": "preorder"} if found.get("availability") == "pending" else {}
        is_product = {"price", "currency", "availability"} & found.keys() or "product" in tags.get(
            "og:type", ""
        )
        return found if is_product else {}

    @cached_property
    def _heading(self) -> str:
        return text_of(first) if (first := self._root.select_one("h1")) else ""

    @cached_property
    def _addresses(self) -> list[str]:
        hrefs = (link.attr("href") for link in self._root.select("link[rel=canonical]"))
        return [self._url, *filter(None, (resolve(href, self._url) for href in hrefs if href))]

    def _own(self, source: Any, preferred: Preferred) -> tuple[Raw, Offer | None]:
        """Choose the page's product among those of one syntax, and its offer."""
        lists = (holder for holder in _nodes_in(source) if "ItemList" in types_of(holder))
        listed = {id(node) for holder in lists for node in _nodes_in(holder)}
        families, ranked = self._families(source), []
        for family in families:
            offers = [one for one in self._offers(family) if not self._is_in_a_card(one, family)]
            nodes = [family.head, *family.members]
            urls = [plain(node.get("url")) for node in nodes]
            urls = [url for url in urls if url] or [one.values["url"] for one in offers]
            is_own = any(self._closeness(url) for url in urls)
            is_named = any(map(self._is_named, nodes))
            agreement = max(map(self._agreement, nodes))
            element = element_of(family.stated[0])
            if not (is_own or is_named or (element and contains(element, "h1"))):
                # A lone JSON-LD product is nearly always the page's, however it is named.
                is_lone = len(families) == 1 and not element
                least = (0.5 if is_lone else 1) if any(urls) else (0 if is_lone else 0.6)
                is_listed = any(id(node) in listed for node in family.stated)
                if is_listed or agreement < least or (element and self._is_a_teaser(element)):
                    if element:
                        self._regions.set_apart(element)
                    continue
            is_priced = any(offer.amount for offer in offers)
            ranked.append(((is_own or is_named, is_priced, is_own, agreement), family, offers))
        if not ranked:
            return {}, None
        best, family, offers = max(ranked, key=lambda one: one[0])
        # Some shops publish each size as a product, with one name and nothing to tie them.
        equals = [one for one in ranked if one[0] == best]
        heads = [_described(one[1].head, None) for one in equals]
        is_alike = len({(str(head.get("name")), str(head.get("url"))) for head in heads}) == 1
        codes = {str(head["sku"]) for head in heads if "sku" in head}
        if is_alike and len(codes) == len(heads) > 1:
            offers = [replace(offer, product=family.head) for one in equals for offer in one[2]]
        offers, variant = self._of_this_variant(family, offers)
        offer = best_of(offers, preferred)
        return _described(family.head, None) | _described(variant or family.head, offer), offer

    def _of_this_variant(self, family: _Family, offers: list[Offer]) -> tuple[list[Offer], Raw]:
        """If the page is that of one variant, keep only its offers, and return it too."""

        def closeness(offer: Offer) -> tuple[int, bool, bool]:
            is_variant = offer.product is not family.head
            url = is_variant and plain(offer.product.get("url"))
            is_stated = len(family.stated) == 1 and offer.product is family.stated[0]
            by_url = self._closeness(url or offer.values["url"])
            # A used offer may link to the page while the new one has no link.
            return by_url if url or by_url > 1 else 0, self._is_named(offer.product), is_stated

        scored = [(closeness(offer), offer) for offer in offers if offer.amount]
        best = max((score for score, _ in scored), default=None)
        kept = [offer for score, offer in scored if score == best] or offers
        is_one = len({id(offer.product) for offer in kept}) == 1
        return kept, kept[0].product if is_one and len(kept) < len(scored) else {}

    def _closeness(self, url: Any) -> int:
        """0 for another page's URL, 1 for this page's, and 1 more for each shared parameter."""
        if not isinstance(url, str) or not (resolved := resolve(url, self._url)):
            return 0
        given, best = urlsplit(resolved), 0
        wanted = set(parse_qsl(given.query))
        for page in map(urlsplit, self._addresses):
            if page.path.rstrip("/") == given.path.rstrip("/"):
                has = set(parse_qsl(page.query))
                # Parameters may choose a variant of this page, or be all that tells pages apart.
                is_other = any(name in dict(has) for name, _ in wanted - has)
                best = max(best, 0 if is_other else 1 + len(wanted & has))
        return best

    def _is_named(self, node: Raw) -> bool:
        name = tokens(str(plain(node.get("name")) or ""))
        return bool(name) and name == tokens(self._heading)

    def _agreement(self, node: Raw) -> float:
        """The share of the product's name that the page's heading or title has."""
        name = set(tokens(str(plain(node.get("name")) or "")))
        shown = {*tokens(self._heading), *tokens(self._regions.title)}
        return len(name & shown) / len(name) if name and shown else 1

    def _is_a_teaser(self, element: Element) -> bool:
        is_aside = any(box.tag == "aside" for box in ancestors(element))
        linked = contains(element, "a[href] [itemprop=name], [itemprop=name] a, a[itemprop=name]")
        return (
            is_aside or linked or (bool(text_of(element)) and self._regions.is_elsewhere(element))
        )

    def _is_in_a_card(self, offer: Offer, family: _Family) -> bool:
        """Whether a microdata offer lies in another item's card, inside the scope of this one."""
        scope = element_of(family.stated[0])
        if not (offer.element and scope and text_of(offer.element)) or not contains(scope, "h1"):
            return False
        return self._regions.is_elsewhere(offer.element) and not self._regions.is_hidden(
            offer.element
        )

    def _families(self, source: Any) -> list[_Family]:
        """The distinct products. Variants of one group are one family, however they name it."""
        families: dict[str, _Family] = {}
        products = [node for node in _nodes_in(source) if _is_product(node)]
        for node in products:
            group = self._group_of(node)
            keys = _keys_of(group) if group else _keys_of(node) * _is_group(node)
            family = next((families[key] for key in keys if key in families), None)
            family = family or _Family(dict(group or node), [], [])
            families |= dict.fromkeys(keys or [f"unnamed {id(node)}"], family)
            if not group:
                family.head.update(node)
            elif not family.head.get("name"):
                family.head.update({name: node.get(name) for name in ("name", "url")})
            family.stated.append(node)
            for holder in (node, group) if group else (node,):
                inner = self._nodes([holder.get("hasVariant"), holder.get("workExample")])
                own = [node] if holder is node and group else [family.head] * ("offers" in holder)
                known = set(map(id, family.members))
                family.members.extend(one for one in (*own, *inner) if id(one) not in known)
        return list({id(family): family for family in families.values()}.values())

    def _group_of(self, node: Raw) -> Raw | None:
        given = next(iter(each(node.get("isVariantOf"))), None)
        if isinstance(given, str):
            given = {"@id": given}
        elif not given and (code := plain(node.get("inProductGroupWithID"))):
            given = {"productGroupID": code}
        return next(iter(self._nodes(given)), None)

    def _offers(self, family: _Family) -> list[Offer]:
        return [one for node in family.members for one in offers_of(node, self._nodes, self._today)]

    def _items(self, source: Any, preferred: Preferred) -> list[Raw]:
        if families := self._families(source):
            return [_described(one.head, best_of(self._offers(one), preferred)) for one in families]
        lists = (node for node in _nodes_in(source) if "ItemList" in types_of(node))
        members = (m for node in lists for m in each(node.get("itemListElement")))
        targets = (m.get("item", m) if isinstance(m, dict) else m for m in members)
        urls = (t.get("url") or t.get("@id") if isinstance(t, dict) else t for t in targets)
        return [{"url": url} for url in urls]

    def _nodes(self, value: Any) -> list[Raw]:
        nodes = [node for node in each(value) if isinstance(node, dict)]
        return [
            n if n.keys() - _REFERENCE else self._by_id.get(str(n.get("@id")), n) for n in nodes
        ]


def _described(node: Raw, offer: Offer | None) -> Raw:
    offered = dict(offer.values) if offer else {}
    if offer and not offer.amount and not types_of(node) & _WORKS:
        offered["price"] = None  # Shops publish 0 for "ask us". An app or a course may be free.
    own = {
        "url": plain(node.get("url")),
        "sku": next(filter(None, (plain(node.get(code)) for code in _CODES)), None),
        "name": plain(node.get("name") or node.get("headline") or node.get("title")),
        "category": plain(node.get("category")),
        "description": plain(node.get("description")),
    }
    return {name: v for part in (offered, own) for name, v in part.items() if v is not None}


def _keys_of(group: Raw) -> list[str]:
    """What a group of variants is known by. Its name counts only if it has nothing else."""
    keys = [
        str(key) for name in ("@id", "productGroupID", "url") if (key := plain(group.get(name)))
    ]
    return keys or [str(name) for name in each(plain(group.get("name")))]


def _is_group(node: Raw) -> bool:
    return "ProductGroup" in types_of(node) or "hasVariant" in node


def _is_product(node: Raw) -> bool:
    is_offered = "offers" in node or "workExample" in node
    return bool((types := types_of(node)) & _PRODUCTS or (types & _WORKS and is_offered))


def _nodes_in(value: Any, *, into_products: bool = False) -> Iterator[Raw]:
    for one in each(value):
        if isinstance(one, dict):
            yield one
            if into_products or not _is_product(one):
                inner = [child for name, child in one.items() if name not in _ASIDES]
                yield from _nodes_in(inner, into_products=into_products)
