"""Parse one listing page: its entries, its advertised total, and links to further pages."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel
from turbohtml import Element, Node, Text
from xxhash import xxh3_64_hexdigest

from nightcrawl.tasks.watches.parsing import cards, paging
from nightcrawl.tasks.watches.parsing.document import Document, read_fields, read_item
from nightcrawl.tasks.watches.parsing.nodes import Raw
from nightcrawl.tasks.watches.parsing.values import Values, count
from nightcrawl.tasks.watches.parsing.visible import read_card
from nightcrawl.tasks.watches.settings import Watch
from nightcrawl.tasks.web.dom import select
from nightcrawl.tasks.web.selector import selector, text_of
from nightcrawl.tasks.web.urls.normalize import identity

_NEXT_WORDS = re.compile(
    r"(next|older|weiter|nächste|suivante?|siguiente|다음|次へ?|下一页)( ?\w+)?\W*|[›>→]", re.I
)
_NEXT_MARKS = "a.next, .next > a, a.pagination-next, a[aria-label^=next i]"


class Entry(BaseModel, frozen=True):
    code: str  # the site's code for the item if the listing gives it, or else its URL's key
    url: str | None  # of its own page
    facts: Values  # its values, as the listing gives them
    digest: str  # of the entry's visible content
    priced: bool


class ListingPage(BaseModel, frozen=True):
    url: str  # after redirects
    entries: list[Entry]
    layout: str | None = None  # the tag path of its cards, which is reused for later pages
    total: int | None = None
    next: str | None = None  # as the site or the watch declares it
    numbered: dict[int, str] = {}  # links to pages by their numbers
    next_by_look: str | None = None  # looks like a "next" link, but may skip pages: a last resort
    listings: list[str] = []  # links that match listing_pattern


def read_listing(page: Document, watch: Watch, layout: str | None) -> ListingPage:
    has_selectors = watch.item or watch.detail_pattern or watch.listing_pattern
    if page.html and not (layout or has_selectors) and (own := _as_item(page, page.html, watch)):
        return own
    links = [
        (link, url)
        for link in (page.html.select("a[href]") if page.html else [])
        if (url := page.resolve(link.attr("href")))
    ]
    if page.html and not (layout or watch.item or watch.detail_pattern):
        layout = page.layout
    boxes = _boxes(page, watch, layout, links)
    entries: dict[str, Entry] = {}
    for entry in _entries(page, watch, boxes):
        entries.setdefault(entry.code, entry)
    pattern, family = watch.listing_pattern, paging.family(page.url)
    siblings = [(text_of(a), url) for a, url in links if paging.family(url) == family]
    worded = (url for a, url in links if _NEXT_WORDS.fullmatch(text_of(a)) and url != page.url)
    return ListingPage(
        url=page.url,
        entries=list(entries.values()),
        layout=layout,
        next=page.link(watch.next_page or ":is(a, link)[rel~=next i]", page.root),
        numbered={int(text): url for text, url in siblings if re.fullmatch(r"\d{1,5}", text)},
        next_by_look=page.link(_NEXT_MARKS, page.root) or next(worded, None),
        listings=list({url: None for _, url in links if pattern and re.search(pattern, url)}),
        total=_total(page, watch, boxes if entries else []),
    )


def _as_item(page: Document, root: Element, watch: Watch) -> ListingPage | None:
    """If the "listing" is really one item's page, return that item and not its suggestions."""
    assert page.structured
    fields = watch.listing_fields | watch.detail_fields
    facts, sources = read_item(page, watch.model_copy(update={"detail_fields": fields}))
    others = [box for box in cards.cards_at(root, page.layout or "") if cards.shows_price(box)]
    is_structured = sources.get("price") in ("json-ld", "microdata", "opengraph")
    is_alone = len(others) < 2 and len(page.published_items(watch)) < 2 and not watch.listing_fields
    if not (
        page.visible(watch).is_item(others if others[1:] else [])
        or (is_structured and page.structured.is_item())
        or (is_alone and "price" in facts and (is_structured or not others))
    ):
        return None
    digest = xxh3_64_hexdigest(json.dumps(facts, sort_keys=True).encode())
    code = facts.get("sku") or facts.get("name") or identity(page.url)
    entry = Entry(code=code, url=None, facts=facts, digest=digest, priced=True)
    return ListingPage(url=page.url, entries=[entry] if "price" in facts else [])


def _boxes(
    page: Document, watch: Watch, layout: str | None, links: list[tuple[Element, str]]
) -> list[Any]:
    if watch.item:
        return selector(watch.item).all(page.root)
    if watch.detail_pattern:
        return cards.cards_around([(a, code) for a, url in links if (code := _code(url, watch))])
    return cards.cards_at(page.html, layout) if page.html and layout else []


def _entries(page: Document, watch: Watch, boxes: list[Any]) -> Iterator[Entry]:
    structured = [(page.resolve(raw.get("url")), raw) for raw in page.published_items(watch)]
    visible = [(_link(page, watch, box), box) for box in boxes]
    box_at = {identity(url): box for url, box in reversed(visible) if url}
    raw_at = {identity(url): raw for url, raw in structured if url}
    priced = sum(map(_shows_price, box_at.values()))
    # Structured data may cover only a featured item, or describe a category as one product.
    if watch.item or watch.detail_pattern or len(structured) < priced:
        found = [(url, box, raw_at.get(identity(url or ""), {})) for url, box in visible]
    elif structured:
        by_place = boxes if len(boxes) == len(structured) else [None] * len(structured)
        found = [
            (url, box_at.get(identity(url)), raw) if url else (_link(page, watch, box), box, raw)
            for (url, raw), box in zip(structured, by_place, strict=True)
        ]
    else:
        found = [(url, box, {}) for url, box in visible]
    return filter(None, (_entry(page, watch, *one) for one in found))


def _entry(page: Document, watch: Watch, url: str | None, box: Any, raw: Raw) -> Entry | None:
    is_card, has_selectors = isinstance(box, Element), watch.item or watch.detail_pattern
    if is_card and url and not watch.details and watch.listing_fields.keys() <= {"sku"}:
        name = cards.name_of(box, _links_to(url, box, page))
        raw = read_card(box, watch.decimal_separator) | {"name": name} | raw
    facts = read_fields(watch.listing_fields, box, raw, watch)
    if watch.detail_url and "sku" in facts:
        url = page.resolve(watch.detail_url.replace("{sku}", quote(facts["sku"], safe="")))
    if url and identity(url) == identity(page.url):
        url = None
    from_url = url and _code(url, watch)
    if watch.detail_pattern and not from_url:
        return None
    if url and from_url and from_url != identity(url):
        facts.setdefault("sku", from_url)
    if is_card and has_selectors and "name" not in watch.listing_fields:
        titles = map(text_of, _links_to(url, box, page))
        if title := next(filter(None, titles), None):
            facts.setdefault("name", title)
    # An entry with no link needs a price too. Otherwise a row of headings would count as an item.
    if not (code := facts.get("sku") or from_url or ("price" in facts and facts.get("name"))):
        return None
    signature = ""
    if watch.listing_fields.keys() <= {"sku"}:  # Otherwise the user's fields say what matters.
        signature = cards.signature_of(box) if is_card else json.dumps(box, sort_keys=True)
    digest = xxh3_64_hexdigest(json.dumps([signature, facts], sort_keys=True).encode())
    priced = "price" in facts or (bool(signature) and _shows_price(box))
    return Entry(code=code, url=url, facts=facts, digest=digest, priced=priced)


def _links_to(url: str | None, card: Element, page: Document) -> list[Element]:
    return [a for a in select(card, "a[href]") if page.resolve(a.attr("href")) == url]


def _link(page: Document, watch: Watch, box: Any) -> str | None:
    if watch.link or not isinstance(box, Element):
        return page.link(watch.link or "$.url", box)

    def to_item(href: str) -> str | None:
        url = page.resolve(href)
        return url if url and _code(url, watch) else None

    return cards.link_of(box, to_item)


def _code(url: str, watch: Watch) -> str | None:
    """The item's code in a URL, or else the URL's key. None if the URL is not an item's."""
    if not watch.detail_pattern:
        is_listing = watch.listing_pattern and re.search(watch.listing_pattern, url)
        return None if is_listing else identity(url)
    if not (found := re.search(watch.detail_pattern, url)):
        return None
    return found.groupdict().get("sku") or next(filter(None, found.groups()), identity(url))


def _shows_price(box: Any) -> bool:
    return isinstance(box, Element) and cards.shows_price(box)


def _total(page: Document, watch: Watch, boxes: list[Any]) -> int | None:
    if watch.total:
        return paging.total_in(selector(watch.total).first(page.root))
    if not (page.html and page.structured):
        return None
    # Skip entries ("Set of 12 items"), and menus and baskets, which count other things.
    others = page.html.select("head, script, style, select, a, aside, body > header, body > footer")
    unread = {node for node in (*others, *boxes) if isinstance(node, Element)}
    said = paging.advertised(" ".join(" ".join(_words(page.html, unread)).split()))
    return count(page.structured.total()) if said is None else said


def _words(root: Element, unread: set[Element]) -> Iterator[str]:
    waiting: list[Node] = [root]
    while waiting:
        node = waiting.pop()
        if isinstance(node, Text):
            yield node.data
        elif node not in unread:
            waiting += reversed(node.children)
