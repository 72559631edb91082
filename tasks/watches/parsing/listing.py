"""What one listing page yields: its entries, its total, and the way on."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel
from selectolax.lexbor import LexborNode
from xxhash import xxh3_64_hexdigest

from nightcrawl.tasks.watches.parsing import cards, paging
from nightcrawl.tasks.watches.parsing.document import Document, read_fields, read_item
from nightcrawl.tasks.watches.parsing.schema_org import Raw
from nightcrawl.tasks.watches.parsing.values import Facts, count
from nightcrawl.tasks.watches.settings import Watch
from nightcrawl.tasks.web.selector import selector, text_of
from nightcrawl.tasks.web.urls.normalize import identity

_NEXT_WORDS = re.compile(
    r"(next|older|weiter|nächste|suivante?|siguiente|다음|次へ?|下一页)( ?\w+)?\W*|[›>→]", re.I
)
_NEXT_MARKS = "a.next, .next > a, a.pagination-next, a[aria-label^=next i]"


class Entry(BaseModel, frozen=True):
    code: str  # the site's code for the item if the listing gives it, or else its URL's key
    url: str | None  # of its own page
    facts: Facts
    digest: str  # of what the entry shows
    priced: bool


class ListingPage(BaseModel, frozen=True):
    url: str  # after redirects
    entries: list[Entry]
    layout: str | None = None  # where its cards were found to be, for the pages after it
    total: int | None = None
    next: str | None = None  # as the site or the watch declares it
    numbered: dict[int, str] = {}  # links to pages by their numbers
    next_by_look: str | None = None  # may skip ahead by ten pages, so it is the last resort
    listings: list[str] = []  # links that match listing_pattern


def read_listing(page: Document, watch: Watch, layout: str | None) -> ListingPage:
    is_told = watch.item or watch.detail_pattern or watch.listing_pattern
    if page.html and not (layout or is_told) and (own := _as_item(page, page.html, watch)):
        return own
    links = [
        (link, url)
        for link in (page.html.css("a[href]") if page.html else [])
        if (url := page.resolve(link.attributes.get("href")))
    ]
    if page.html and not (layout or watch.item or watch.detail_pattern):
        layout = cards.find_layout(page.html, page.resolve)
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


def _as_item(page: Document, root: LexborNode, watch: Watch) -> ListingPage | None:
    """The listing may itself be an item's page, on which other items are only suggestions."""
    assert page.published
    fields = watch.listing_fields | watch.detail_fields
    facts, sources = read_item(page, watch.model_copy(update={"detail_fields": fields}))
    layout = cards.find_layout(root, page.resolve)
    others = [box for box in cards.cards_at(root, layout or "") if cards.shows_price(box)]
    is_published = sources.get("price") in ("json-ld", "microdata", "opengraph")
    is_alone = len(others) < 2 and len(page.published.items()) < 2 and not watch.listing_fields
    if not (
        page.shown(watch).is_item(others if others[1:] else [])
        or (is_published and page.published.is_item(page.url))
        or (is_alone and "price" in facts and (is_published or not others))
    ):
        return None
    digest = xxh3_64_hexdigest(json.dumps(facts, sort_keys=True).encode())
    code = facts.get("sku") or facts.get("name") or identity(page.url)
    entry = Entry(code=code, url=None, facts=facts, digest=digest, priced=True)
    return ListingPage(url=page.url, entries=[entry] if "price" in facts else [])


def _boxes(
    page: Document, watch: Watch, layout: str | None, links: list[tuple[LexborNode, str]]
) -> list[Any]:
    if watch.item:
        return selector(watch.item).all(page.root)
    if watch.detail_pattern:
        return cards.cards_around([(a, code) for a, url in links if (code := _code(url, watch))])
    return cards.cards_at(page.html, layout) if page.html and layout else []


def _entries(page: Document, watch: Watch, boxes: list[Any]) -> Iterator[Entry]:
    items = page.published.items() if page.published else []
    published = [(page.resolve(raw.get("url")), raw) for raw in items]
    shown = [(_link(page, watch, box), box) for box in boxes]
    box_at = {identity(url): box for url, box in reversed(shown) if url}
    raw_at = {identity(url): raw for url, raw in published if url}
    priced = sum(map(_shows_price, box_at.values()))
    # A listing may publish only its featured item, or describe a category as one product.
    if watch.item or watch.detail_pattern or len(published) < priced:
        found = [(url, box, raw_at.get(identity(url or ""), {})) for url, box in shown]
    elif published:
        by_place = boxes if len(boxes) == len(published) else [None] * len(published)
        found = [
            (url, box_at.get(identity(url)), raw) if url else (_link(page, watch, box), box, raw)
            for (url, raw), box in zip(published, by_place, strict=True)
        ]
    else:
        found = [(url, box, {}) for url, box in shown]
    return filter(None, (_entry(page, watch, *one) for one in found))


def _entry(page: Document, watch: Watch, url: str | None, box: Any, raw: Raw) -> Entry | None:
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
    is_card, told = isinstance(box, LexborNode), watch.item or watch.detail_pattern
    if is_card and told and "name" not in watch.listing_fields:
        own = [a for a in box.css("a[href]") if page.resolve(a.attributes.get("href")) == url]
        if title := next(filter(None, map(text_of, own)), None):
            facts.setdefault("name", title)
    # Without a link, a row of headings would pass for an item on its name alone.
    if not (code := facts.get("sku") or from_url or ("price" in facts and facts.get("name"))):
        return None
    look = ""
    if watch.listing_fields.keys() <= {"sku"}:  # else the user has said which parts matter
        look = cards.look_of(box) if is_card else json.dumps(box, sort_keys=True)
    digest = xxh3_64_hexdigest(json.dumps([look, facts], sort_keys=True).encode())
    priced = "price" in facts or (bool(look) and _shows_price(box))
    return Entry(code=code, url=url, facts=facts, digest=digest, priced=priced)


def _link(page: Document, watch: Watch, box: Any) -> str | None:
    if watch.link or not isinstance(box, LexborNode):
        return page.link(watch.link or "$.url", box)

    def to_item(href: str) -> str | None:
        url = page.resolve(href)
        return url if url and _code(url, watch) else None

    return cards.link_of(box, to_item)


def _code(url: str, watch: Watch) -> str | None:
    """None if the URL is not an item's."""
    if not watch.detail_pattern:
        is_listing = watch.listing_pattern and re.search(watch.listing_pattern, url)
        return None if is_listing else identity(url)
    if not (found := re.search(watch.detail_pattern, url)):
        return None
    return found.groupdict().get("sku") or next(filter(None, found.groups()), identity(url))


def _shows_price(box: Any) -> bool:
    return isinstance(box, LexborNode) and cards.shows_price(box)


def _total(page: Document, watch: Watch, boxes: list[Any]) -> int | None:
    if watch.total:
        return paging.total_in(selector(watch.total).first(page.root))
    if not (page.html and page.published):
        return None
    # "Set of 12 items" is an item's name, and a menu or a basket counts other things.
    others = page.html.css("head, script, style, select, a, aside, body > header, body > footer")
    unread = {node.mem_id for node in (*others, *boxes) if isinstance(node, LexborNode)}
    said = paging.advertised(" ".join(" ".join(_words(page.html, unread)).split()))
    return count(page.published.total()) if said is None else said


def _words(root: LexborNode, unread: set[int]) -> Iterator[str]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.is_text_node:
            yield node.text_content or ""
        elif node.mem_id not in unread:
            waiting += reversed(list(node.iter(include_text=True)))
