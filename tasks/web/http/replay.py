"""Read an archived response as the fetcher did: de-chunked and decompressed."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPResponse, IncompleteRead
from types import SimpleNamespace
from typing import Any

from nightcrawl.storage.archive.warc import DOM_TYPE, Place, read_block
from nightcrawl.storage.backends.files import Files
from nightcrawl.tasks.web.http.body import decode
from nightcrawl.tasks.web.http.exchange import Headers
from nightcrawl.tasks.web.http.head import parse_headers, split_message

_LARGEST = 2**30  # the fetcher's limits have applied already
_CHUNK_SIZE = re.compile(rb"[0-9a-fA-F]{1,16}[ \t]*(?:;[^\n]*)?\r?\n")


@dataclass(frozen=True, slots=True)
class Replayed:
    head: bytes
    headers: Headers
    body: bytes


def replay(files: Files, place: Place) -> Replayed:
    block = read_block(files, place)
    if block.startswith(b"<"):  # a rendered DOM, which no server sent
        return Replayed(b"", Headers([("content-type", DOM_TYPE)]), block)
    head, payload = split_message(block)
    headers = parse_headers(head)
    return Replayed(head, headers, decoded(headers, payload, _LARGEST))


def decoded(headers: Headers, payload: bytes, limit: int) -> bytes:
    """A result that is longer than `limit` is only a beginning."""
    if is_chunked(headers, payload):
        payload = _dechunk(payload)
    codings = headers.tokens("content-encoding") + headers.tokens("transfer-encoding")
    return decode(payload, codings, limit) if payload else b""


def is_chunked(headers: Headers, payload: bytes) -> bool:
    """Some tools archive a body without its chunk sizes, and keep the header."""
    return "chunked" in headers.tokens("transfer-encoding") and bool(_CHUNK_SIZE.match(payload))


def _dechunk(payload: bytes) -> bytes:
    """With the fetcher's own reader. warcio's takes trailers for a part of the body."""
    wire: Any = SimpleNamespace(makefile=lambda _: io.BytesIO(payload))
    response, body = HTTPResponse(wire), io.BytesIO()
    response.chunked, response.chunk_left = True, None
    with suppress(IncompleteRead):  # only the beginning of a long robots.txt is kept
        while piece := response.read1():
            body.write(piece)
    return body.getvalue()
