"""Guess whether a request made by a page's script reads data or changes something."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from nightcrawl.tasks.web.actions.address import action_in
from nightcrawl.tasks.web.actions.words import ALL_VERBS, words_of
from nightcrawl.tasks.web.render.types import Call

_OPERATION_FIELDS = ("method", "action", "op", "operation", "operationName", "cmd", "command")
_OVERRIDES = ("x-http-method-override", "x-http-method", "x-method-override")
_READS = frozenset({"get", "list", "search", "query", "find", "fetch", "load", "lookup"})
_RENEWAL = re.compile(r"(?=.*(?:refresh|renew|token))(?:refresh|renew|token|access|auth|session)+")
_EXTENSION = re.compile(r"\.(?:php|json|aspx?|do)$")
_ON_A_RECORD = re.compile(r"/(?!api/)[\w-]+/(?:\d+|[\da-f-]{24,})/[a-z_-]+/?$")  # /messages/7/seen
_NONCE = re.compile(rb"(?=[\w.-]{6})[\w.-]*\d[\w.-]*")
_MULTIPART_FIELD = re.compile(r'; name="([^"]*)"\r\n\r\n(.*?)\r\n--', re.S)
_GRAPHQL = re.compile(r"[\s,\ufeff]*(?:\{|(?:query|mutation|subscription|fragment)\b[^{]*\{)")
_GRAPHQL_TEXT = re.compile(r'""".*?"""|"(?:\\.|[^"\\])*"|#[^\r\n]*', re.S)


class Intent(Enum):
    READ = auto()  # a GET, or a GraphQL query
    WRITE = auto()
    NAMED_READ = auto()  # a POST that is called search, getPage or the like
    RENEWAL = auto()  # a POST that is called refresh or the like
    UNKNOWN = auto()


class Operation(NamedTuple):
    """Equal for a request and its repeat, though their ids and timestamps may differ."""

    intent: Intent
    place: str = ""
    detail: bytes = b""


def operation_of(call: Call) -> Operation:
    batch = _fields_of(call)
    methods = {call.method, *(call.headers.get(name) for name in _OVERRIDES)}
    methods.update(str(fields.get("_method", "")).upper() for fields in batch)
    kinds = [_graphql_intent(fields.get("query")) for fields in batch]
    if Intent.WRITE in kinds or not methods <= {"GET", "HEAD", "POST", "", None}:
        return Operation(Intent.WRITE)
    if call.method != "POST" or set(kinds) == {Intent.READ}:
        return Operation(Intent.READ)
    place = call.url.partition("?")[0]
    names = [name for fields in batch for name in _operation_names(fields)]
    if any(map(action_in, [call.url, *(f"{place}?{urlencode({'action': n})}" for n in names)])):
        return Operation(Intent.WRITE)
    last_segment = place.rstrip("/").rpartition("/")[2]
    intents = set(map(_intent_of_name, names or [last_segment]))
    if Intent.WRITE in intents:
        return Operation(Intent.WRITE)
    if intents in ({Intent.NAMED_READ}, {Intent.RENEWAL}):
        return Operation(intents.pop(), place, ascii(names).encode())
    if _ON_A_RECORD.search(urlsplit(place).path):
        return Operation(Intent.WRITE)
    given = urlsplit(call.url).query.encode() + b" " + (call.body or b"")
    return Operation(Intent.UNKNOWN, place, _NONCE.sub(b"", given))


def _fields_of(call: Call) -> list[dict[str, Any]]:
    """The fields of the request's query and body, for each call in a batch."""
    query = dict(parse_qsl(urlsplit(call.url).query))
    text, media_type = (call.body or b"").decode(errors="replace"), call.headers.get("content-type")
    with suppress(ValueError, RecursionError):
        batch = parsed if isinstance(parsed := json.loads(text), list) else [parsed]
        return [query | one if isinstance(one, dict) else query for one in batch] or [query]
    if (media_type or "").partition(";")[0] == "application/graphql":
        return [query | {"query": text}]
    return [query | dict(_MULTIPART_FIELD.findall(text) or parse_qsl(text))]


def _operation_names(fields: dict[str, Any]) -> Iterator[str]:
    return (name for field in _OPERATION_FIELDS if isinstance(name := fields.get(field), str))


def _intent_of_name(name: str) -> Intent:
    """As in `search.php`, `docs.getPage` and `refresh_token`, but not `saveSearch`."""
    words = words_of(_EXTENSION.sub("", name).rpartition(".")[2])
    if "mutation" in words:  # a persisted GraphQL mutation, which comes without its text
        return Intent.WRITE
    if any(joint in ("and", "or") and verb in ALL_VERBS for joint, verb in pairwise(words)):
        return Intent.WRITE  # findOneAndUpdate, get_or_create
    if _RENEWAL.fullmatch("".join(words)):
        return Intent.RENEWAL
    return Intent.NAMED_READ if words and words[0] in _READS else Intent.UNKNOWN


def _graphql_intent(document: object) -> Intent | None:
    """None if it is not GraphQL. One mutation makes it a write, whichever operation is chosen."""
    if not (isinstance(document, str) and _GRAPHQL.match(code := _GRAPHQL_TEXT.sub(" ", document))):
        return None
    depth, before = 0, "}"
    for token in re.findall(r"[{}()]|\w+", code):
        if not depth and before == "}" and token in ("mutation", "subscription"):
            return Intent.WRITE
        depth, before = depth + (token in "{(") - (token in "})"), token
    return Intent.READ
