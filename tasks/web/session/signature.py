"""A page signature: enough of a response to tell a private page from a login wall."""

import re
from typing import NamedTuple

from turbohtml import Element

from nightcrawl.tasks.web.actions.address import action_in
from nightcrawl.tasks.web.actions.markup import says_logout
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.content_type import HTML_TYPES
from nightcrawl.tasks.web.dom import parse_html
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.markup import main_text
from nightcrawl.tasks.web.session.login_page import is_login_page
from nightcrawl.tasks.web.text.similarity import are_alike, shingles, sketch_of
from nightcrawl.tasks.web.urls.normalize import resolve

_RETURN_URL = re.compile(r"&.*|\?[^=&]*(?:next|return|redir|back|from|url|continue|dest).*", re.I)
_MAX_SIZE = 2**20


class PageSignature(NamedTuple):
    url: str
    status: int
    target: str | None = None  # where it redirects, without any return URL
    phrases: str = ""  # MinHash of its text, in hex; a list of numbers in stores of format 2
    asks_password: bool = False  # it is a login form with little other text
    has_logout: bool = False

    @property
    def is_access_denied(self) -> bool:
        return not self.has_logout and (self.status in (401, 403) or self.asks_password)

    def resembles(self, other: "PageSignature") -> bool:
        if self.is_access_denied and other.is_access_denied:
            return True
        if self.target or other.target or self.status != other.status:
            return bool(self.target) and self.target == other.target
        if not (self.phrases and other.phrases and isinstance(other.phrases, str)):
            return bool(self.phrases and other.phrases)  # an old list cannot be compared
        return are_alike(bytes.fromhex(self.phrases), [bytes.fromhex(other.phrases)])[0]


def signature_of(exchange: Exchange) -> PageSignature:
    signature = PageSignature(exchange.url, exchange.status or 0)
    if target := exchange.location:
        return signature._replace(target=_RETURN_URL.sub("", target))
    if exchange.media_type not in HTML_TYPES:
        return signature
    markup, _ = decode(exchange.body[:_MAX_SIZE], exchange.headers.get("content-type"))
    tree = parse_html(markup)
    has_logout = any(_is_logout(link, exchange.url) for link in tree.select("a[href]"))
    phrases = shingles(main_text(tree))
    return signature._replace(
        phrases=sketch_of(phrases).hex() if phrases else "",
        asks_password=is_login_page(markup),
        has_logout=has_logout,
    )


def _is_logout(link: Element, page: str) -> bool:
    url = resolve(link.attr("href") or "", page)
    hint = action_in(url) if url else None
    return bool(hint and hint.is_logout) or says_logout(link.text.strip()[:60])
