"""How an answer looks, as far as that tells a page from what a site shows to strangers."""

import re
from heapq import nsmallest
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

from selectolax.lexbor import LexborHTMLParser

from nightcrawl.tasks.http.exchange import Exchange
from nightcrawl.tasks.parse.markup import main_text
from nightcrawl.tasks.session.logout import is_logout
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.content_type import HTML_TYPES

_WORD = re.compile(r"[^\W\u2e80-\u9fff]+|\w")
_ECHO = re.compile(r"&.*|\?[^=&]*(?:next|return|redir|back|from|url|continue|dest).*", re.I)
_PHRASES = 48
_BESIDE_A_FORM = 300  # characters
_MAX_SIZE = 2**20


class Look(NamedTuple):
    url: str
    status: int
    target: str | None = None  # where it redirects, less the way back
    phrases: tuple[int, ...] = ()  # a sample of its pairs of words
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
        both = set(self.phrases) & set(other.phrases)
        sample = nsmallest(_PHRASES, {*self.phrases, *other.phrases})
        return bool(sample) and 2 * len(both.intersection(sample)) >= len(sample)


def look_of(exchange: Exchange) -> Look:
    look = Look(exchange.url, exchange.status or 0)
    if target := exchange.location:
        return look._replace(target=_ECHO.sub("", target))
    if exchange.media_type not in HTML_TYPES:
        return look
    markup, _ = decode(exchange.body[:_MAX_SIZE], exchange.headers.get("content-type"))
    tree = LexborHTMLParser(markup)
    has_logout = any(
        is_logout(f"http://site/{link.attributes['href']}", link.text()[:60])
        for link in tree.css("a[href]")
    )
    text = main_text(tree)
    has_password = tree.css_first("input[type=password i]") is not None
    for form in tree.css("form") if has_password else ():
        form.decompose(recursive=False)
    pairs = map(" ".join, pairwise(["", *_WORD.findall(text)]))
    return look._replace(
        phrases=tuple(nsmallest(_PHRASES, {crc32(p.encode(errors="replace")) for p in pairs})),
        asks_password=has_password and len(main_text(tree)) < _BESIDE_A_FORM,
        has_logout=has_logout,
    )
