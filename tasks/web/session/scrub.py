"""Keep a secret out of the store when a site echoes it, and keep that site's links working.

Within a URL, a cookie or header is replaced by `[redacted-NAME]`. That is what the archive and
the frontier hold, and `restore` puts the present value back for each request.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from urllib.parse import quote, unquote

from nightcrawl.tasks.web.actions.words import NAMING_PARAMETERS
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.http.head import parse_headers
from nightcrawl.tasks.web.session import echo, spellings
from nightcrawl.tasks.web.session.secrets import SECRET_NAME, Secret

_FRAMING = re.compile(rb"(?im)^(?:content-length|(?:content|transfer)-encoding)[ \t]*:.*\n")
_LOOK_BACK = 80  # bytes
_IN_URL = re.compile(rb"(?:/|(?:[?&]|&amp;|\\u0026|;(?=\w*sessi))(?P<parameter>[\w.\[\]%-]+)=)\Z")
_USER_NAME = re.compile(r".*log(?:in|ged).*", re.I)  # a cookie that may just name the user
_IN_PATH = re.compile(r"(?<=[/=])\[redacted-[\w-]+\](?![^/;])")
_LONG = 16  # characters, from which a value is not part of a longer word by chance


def scrub(exchange: Exchange, secrets: Iterable[Secret]) -> Exchange:
    """Redact secrets. A value that only looks random is kept if it appears in a URL, as an id."""
    sources = exchange.url.encode(), exchange.head, exchange.body
    hidden = [secret for secret in secrets if not _is_id(secret, *sources)]
    url, request, head, body = (
        _without(data, hidden)
        for data in (exchange.url.encode(), exchange.request, exchange.head, exchange.body)
    )
    if body != exchange.body:
        if head:
            head = _FRAMING.sub(b"", head).rstrip() + b"\r\nContent-Length: %d\r\n\r\n" % len(body)
        exchange = replace(exchange, wire_body=body, body=body)
    headers = exchange.headers if head == exchange.head else parse_headers(head)
    return replace(exchange, url=url.decode(), request=request, head=head, headers=headers)


def scrub_text(text: str, secrets: Iterable[Secret]) -> str:
    data = text.encode(errors="replace")
    return _without(data, [one for one in secrets if not _is_id(one, data)]).decode(
        errors="replace"
    )


def restore(url: str, secrets: Iterable[Secret]) -> str:
    """Put secrets back into a URL, but not into a search parameter, which could leak them."""
    if "[redacted-" not in url:
        return url
    values = {_placeholder(one): quote(unquote(one.value), safe="") for one in secrets if one.name}

    path, mark, query = url.partition("?")
    pairs = []
    for name, equals, value in (pair.partition("=") for pair in query.split("&")):
        is_search = name in NAMING_PARAMETERS and value != f"[redacted-{name}]"
        pairs.append(name + equals + (value if is_search else values.get(value, value)))
    return _IN_PATH.sub(lambda one: values.get(one[0], one[0]), path) + mark + "&".join(pairs)


def _placeholder(secret: Secret) -> str:
    return f"[redacted-{re.sub(r'[^A-Za-z0-9_]', '-', secret.name)}]"


def _is_id(secret: Secret, *sources: bytes) -> bool:
    if secret.is_certain:
        return False
    places = (_place_in_url(one) for data in sources for one in spellings.find(secret.value, data))
    return any(
        place is not None and place != secret.name and not SECRET_NAME.search(place)
        for place in places
    )


def _place_in_url(found: re.Match[bytes]) -> str | None:
    """The parameter whose value it is, or "" in a path."""
    place = _IN_URL.search(_before(found))
    return (place["parameter"] or b"").decode() if place else None


def _before(found: re.Match[bytes]) -> bytes:
    return found.string[max(0, found.start() - _LOOK_BACK) : found.start()]


def _without(data: bytes, secrets: Collection[Secret]) -> bytes:
    spans = (span for secret in secrets for span in _spans(data, secret))
    pieces, done = list[bytes](), 0
    for start, end, placeholder in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= done:
            pieces += data[done:start], placeholder
        done = max(done, end)
    return b"".join([*pieces, data[done:]]) if pieces else data


def _spans(data: bytes, secret: Secret) -> Iterator[tuple[int, int, bytes]]:
    for found in spellings.find(secret.value, data):
        place = _place_in_url(found)
        if not _is_by_chance(found, secret, place):
            is_restorable = place is not None and secret.name
            yield *found.span(), (_placeholder(secret) if is_restorable else "[redacted]").encode()


def _is_by_chance(found: re.Match[bytes], secret: Secret, place: str | None) -> bool:
    """Whether a short value is part of a longer word here, or is just the word that it spells."""
    value, spelt = secret.value, echo.unescaped(found[0])
    if len(value) >= _LONG or value not in (spelt, spelt.replace("+", " ")):
        return False
    before, after = echo.unescaped(_before(found))[-1:], found.string[found.end() : found.end() + 1]
    if after.isalnum() or (before.isascii() and before.isalnum()):
        return secret.is_ordinary or found[0] == value.encode()
    if not secret.is_ordinary:
        return False
    if place is not None and _USER_NAME.fullmatch(secret.name):
        return True
    return not echo.is_echo(found, secret)
