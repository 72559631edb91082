"""How an answer looks, as far as that tells a page from what a site shows to strangers."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from nightcrawl.tasks.web.actions.address import action_in
from nightcrawl.tasks.web.actions.markup import says_logout
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.content_type import HTML_TYPES
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.markup import main_text
from nightcrawl.tasks.web.session.login_page import is_login_page
from nightcrawl.tasks.web.text.similarity import are_alike, shingles, sketch_of
from nightcrawl.tasks.web.urls.normalize import resolve

_ECHO = re.compile(r"&.*|\?[^=&]*(?:next|return|redir|back|from|url|continue|dest).*", re.I)
_MAX_SIZE = 2**20


class Look(NamedTuple):
    url: str
    status: int
    target: str | None = None  # where it redirects, less the way back
    phrases: str = ""  # their sketch, in hex; a list of numbers in stores of format 2
    asks_password: bool = False  # and has little else to say
    has_logout: bool = False

    @property
    def is_refusal(self) -> bool:
        return not self.has_logout and (self.status in (401, 403) or self.asks_password)

    def resembles(self, other: "Look") -> bool:
        if self.is_refusal and other.is_refusal:
            return True
        if self.target or other.target or self.status != other.status:
            return bool(self.target) and self.target == other.target
        if not (self.phrases and other.phrases and isinstance(other.phrases, str)):
            return bool(self.phrases and other.phrases)  # an older list shows no difference
        return are_alike(bytes.fromhex(self.phrases), [bytes.fromhex(other.phrases)])[0]


def look_of(exchange: Exchange) -> Look:
    look = Look(exchange.url, exchange.status or 0)
    if target := exchange.location:
        return look._replace(target=_ECHO.sub("", target))
    if exchange.media_type not in HTML_TYPES:
        return look
    markup, _ = decode(exchange.body[:_MAX_SIZE], exchange.headers.get("content-type"))
    tree = LexborHTMLParser(markup)
    has_logout = any(_is_logout(link, exchange.url) for link in tree.css("a[href]"))
    phrases = shingles(main_text(tree))
    return look._replace(
        phrases=sketch_of(phrases).hex() if phrases else "",
        asks_password=is_login_page(markup),
        has_logout=has_logout,
    )


def _is_logout(link: LexborNode, page: str) -> bool:
    url = resolve(link.attributes["href"] or "", page)
    sign = action_in(url) if url else None
    return bool(sign and sign.is_logout) or says_logout(link.text().strip()[:60])
