"""Which of the values in passwords, cookies, headers and a script's data are secret."""

import re
from base64 import b64decode
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import unquote

from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.http.head import redact

SECRET_NAME = re.compile(
    r"sess|sid$|^s$|token|auth(?!or(?!iz))|key|secret|[cx]srf|jwt|login|logged|remember|pass|pwd"
    r"|credential|ticket|signature",
    re.I,
)
_PASSWORD_FIELD = re.compile(r"pass|pwd|secret|token|key", re.I)
_STANDARD_HEADER = re.compile(
    r"(?:accept|content|if|sec|cache|access-control)(?:-.*)?|origin|referer|from|user-agent", re.I
)
# Cookies and headers that say where the user is, or how things are to be shown.
_PREFERENCE = re.compile(
    r"(?:org|organi[sz]ation|tenant|workspace|project|team|company|lang|language|locale|theme|zone"
    r"|name|type|method|page|path|url|view|viewed|version|request|trace|correlation|with)"
    r"[_-]?(?:id|uuid|slug)?$|(?:account|customer|user|site)[_-]?(?:id|uuid)$",
    re.I,
)
_SESSION_ID = re.compile(r"\w{26}")  # longer than any part of a UUID, or a database's id
_TOKEN_FIELD = re.compile(
    rb'"((?:(?:access|refresh|id|auth|session|bearer|api)[_-]?)?token|jwt|client_?secret|api_?key)"'
    rb'\s*:\s*"((?:[^"\\\s]|\\/){16,})"',
    re.I,
)
_LARGEST_GRANT = 16_384  # bytes. Larger data is content, and its tokens are examples.
_PIECES = re.compile(r"[^\s|:,;&=\"]{20,}")
_WORD = re.compile(r"(?!.*[b-df-hj-np-tv-xz]{6})(?:[A-Z]?[a-z]{1,13}|[A-Z]{1,13})|\d{1,7}")
_SWITCH = re.compile(r".?|on|off|yes|no|true|false", re.I)  # says nothing secret
_MAX_TOKENS = 256
# Redacted on public sites too. Their other keys, such as a search service's, are public.
_TOKEN_HEADER = re.compile(r"(?:x-)?auth(?:orization)?$|.*(?:token|jwt)$", re.I)


class Secret(NamedTuple):
    name: str  # of its cookie or header; empty for a password
    value: str
    is_certain: bool = True  # if not, it only looks random, and may be an id that URLs hold
    labels: tuple[str, ...] = ()  # what precedes it in a request: its field's name, the user's name

    @property
    def is_ordinary(self) -> bool:
        """Whether the value is so short or so like words that a page may contain it by chance."""
        value = self.value
        is_words = _is_words(value) or (value.isalpha() and not value.isascii())
        return len(value) < 6 or (len(value) < 14 and ":" not in value and is_words)


def in_fields(fields: Mapping[str, str], passwords: Collection[str]) -> Iterator[Secret]:
    """The secrets among a login's fields. `passwords` were typed into password inputs."""
    own = {n: v for n, v in fields.items() if v and (v in passwords or _PASSWORD_FIELD.search(n))}
    users = [v for n, v in fields.items() if n not in own and not _SWITCH.fullmatch(v)]
    for name, value in own.items():
        yield Secret("", value, labels=(name, *users))


def in_cookie(name: str, value: str) -> Iterator[Secret]:
    value, is_preference = value.strip('"'), bool(_PREFERENCE.search(name))
    if _SWITCH.fullmatch(value) or (is_preference and not _SESSION_ID.search(value)):
        return
    is_certain = not is_preference and bool(SECRET_NAME.search(name))
    if is_certain or _is_random(value):
        yield Secret(name, value, is_certain)
        for number, piece in enumerate(_PIECES.findall(unquote(value)), 1):
            if piece != value and _is_random(piece):
                yield Secret(f"{name}-{number}", piece, is_certain)


def in_header(name: str, value: str) -> Iterator[Secret]:
    if _STANDARD_HEADER.fullmatch(name):
        return
    if name.lower() == "cookie":
        for pair in value.split(";"):
            yield from in_cookie(*pair.strip().partition("=")[::2])
        return
    scheme, _, rest = value.partition(" ")
    yield from in_cookie(name, rest if rest and scheme.isalpha() else value)
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = b64decode(rest).decode().partition(":")
            # Some APIs take their key as the user's name.
            yield Secret("", f"{user}:{password}")
            yield Secret("", password, labels=(user,)) if password else Secret("", user)
            yield from in_cookie("user", user)


def in_data(body: bytes) -> Iterator[Secret]:
    """The tokens in JSON that grants them, or that asks for new ones."""
    for name, value in _TOKEN_FIELD.findall(body) if len(body) <= _LARGEST_GRANT else ():
        yield Secret(name.decode(), value.decode(errors="replace").replace("\\/", "/"))


def _is_random(value: str) -> bool:
    return len(value) >= 12 and not _is_words(unquote(value))


def _is_words(value: str) -> bool:
    return all(map(_WORD.fullmatch, filter(None, re.split(r"[\s_./@,:+-]", value))))


class Tokens:
    def __init__(self) -> None:
        self._known: dict[Secret, None] = {}

    def __iter__(self) -> Iterator[Secret]:
        return iter(self._known)

    def learn(
        self, exchange: Exchange, headers: Mapping[str, str], body: bytes | None, *, private: bool
    ) -> Exchange:
        """Collect the tokens that a script sent or got. Returns the exchange without them."""
        sent = [pair for pair in headers.items() if private or _TOKEN_HEADER.match(pair[0])]
        given = [pair for pair in exchange.headers.items() if _TOKEN_HEADER.match(pair[0])]
        found = [secret for pair in (*sent, *given) for secret in in_header(*pair)]
        if private or exchange.media_type.endswith("json"):
            found += *in_data(body or b""), *in_data(exchange.body)
        self._known |= dict.fromkeys(secret for secret in found if not secret.is_ordinary)
        self._known = dict.fromkeys(list(self._known)[-_MAX_TOKENS:])
        names = {name.lower().encode() for name, _ in sent if SECRET_NAME.search(name)}
        head = redact(exchange.head, {b"set-cookie"}) if private else exchange.head
        return replace(exchange, request=redact(exchange.request, names), head=head)
