"""The secrets that rendered pages come by: the tokens that their scripts are given, and send."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.http.head import redact
from nightcrawl.tasks.web.session.secrets import SECRET_NAME, Secret, in_data, in_header

_MOST = 256
# Also on a public site, whose other keys, such as a search service's, are there for all to use.
_TOKEN_HEADER = re.compile(r"(?:x-)?auth(?:orization)?$|.*(?:token|jwt)$", re.I)


class Tokens:
    def __init__(self) -> None:
        self._known: dict[Secret, None] = {}

    def __iter__(self) -> Iterator[Secret]:
        return iter(self._known)

    def learn(
        self, exchange: Exchange, headers: Mapping[str, str], body: bytes | None, *, private: bool
    ) -> Exchange:
        """`headers` and `body` are what the script sent. Returns it with such headers blanked."""
        sent = [pair for pair in headers.items() if private or _TOKEN_HEADER.match(pair[0])]
        given = [pair for pair in exchange.headers.items() if _TOKEN_HEADER.match(pair[0])]
        found = [secret for pair in (*sent, *given) for secret in in_header(*pair)]
        if private or exchange.media_type.endswith("json"):
            found += *in_data(body or b""), *in_data(exchange.body)
        self._known |= dict.fromkeys(secret for secret in found if not secret.is_ordinary)
        self._known = dict.fromkeys(list(self._known)[-_MOST:])
        names = {name.lower().encode() for name, _ in sent if SECRET_NAME.search(name)}
        head = redact(exchange.head, {b"set-cookie"}) if private else exchange.head
        return replace(exchange, request=redact(exchange.request, names), head=head)
