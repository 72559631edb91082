"""Keep a secret out of the archive when a site says it back."""

import html
import re
from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import quote, quote_plus

from nightcrawl.tasks.http.exchange import Exchange
from nightcrawl.tasks.http.head import parse_headers

_FRAMING = re.compile(rb"(?im)^(?:content-length|(?:content|transfer)-encoding)[ \t]*:.*\n")
_TOKEN = re.compile(r"(?=[\w%+/.~-]*\d)[\w%+/.~-]{16,}", re.ASCII)
_SHORTEST = 6


def tokens_in(value: str) -> list[str]:
    """The parts of a header or cookie that cannot be mistaken for a page's own words."""
    return [token for token in _TOKEN.findall(value) if "/" not in token or len(token) > 30]


def scrub(exchange: Exchange, secrets: Iterable[str]) -> Exchange:
    forms = {
        spell(secret).encode()
        for secret in secrets
        if len(secret) >= _SHORTEST and not secret.isalpha()
        for spell in (str, quote, quote_plus, html.escape)
    }
    head, body = exchange.head, exchange.body
    for form in forms:
        head, body = head.replace(form, b"[redacted]"), body.replace(form, b"[redacted]")
    if body != exchange.body:
        head = _FRAMING.sub(b"", head).rstrip() + b"\r\nContent-Length: %d\r\n\r\n" % len(body)
        return replace(exchange, head=head, headers=parse_headers(head), wire_body=body, body=body)
    return replace(exchange, head=head)
