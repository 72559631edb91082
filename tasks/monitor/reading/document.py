"""A fetched page, as HTML or JSON, and the values that a watch finds in it."""

from collections.abc import Mapping
from typing import Any

from selectolax.lexbor import LexborNode

from nightcrawl.tasks.monitor.reading.schema_org import Published, Raw
from nightcrawl.tasks.monitor.reading.values import Facts, facts_of
from nightcrawl.tasks.monitor.settings import Watch
from nightcrawl.tasks.parse.selector import root_of, selector
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.urls import resolve


class Document:
    def __init__(self, url: str, body: bytes, content_type: str | None) -> None:
        text, self._encoding = decode(body, content_type)
        self.url = self._base = url
        self.root = root_of(text)
        self.html = self.root if isinstance(self.root, LexborNode) else None
        if self.html:
            self._base = self.resolve(selector("base@href").first(self.root) or url) or url
        self.published = Published(self.html) if self.html else None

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


def read_fields(fields: Mapping[str, str], scope: Any, published: Raw, watch: Watch) -> Facts:
    """A field with a selector comes from that alone, so that it shows when one stops matching."""
    raw = {name: value for name, value in published.items() if name != "url"}
    for name, written in fields.items():
        found = selector(written)
        # "Sold out" is often an icon, so in HTML it is enough that the element is there.
        icon = name == "sold_out" and not (found.path or found.attribute)
        raw[name] = bool(found.all(scope)) if icon else found.first(scope)
        if name == "sold_out" and raw[name] is None:
            raw[name] = False
    return facts_of(raw, watch)


def read_detail(page: Document, watch: Watch) -> Facts:
    published = page.published.subject(page.url) if page.published else {}
    return read_fields(watch.detail_fields, page.root, published, watch)
