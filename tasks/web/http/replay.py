"""Read an archived response as the fetcher did: de-chunked and decompressed."""

import io
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPResponse, IncompleteRead
from types import SimpleNamespace
from typing import Any

from nightcrawl.storage.archive.warc import DOM_TYPE, Place, read_block
from nightcrawl.storage.backends.files import Files
from nightcrawl.tasks.web.http.body import decode
from nightcrawl.tasks.web.http.exchange import Headers
from nightcrawl.tasks.web.http.head import parse_headers
from nightcrawl.tasks.web.http.recording_socket import BLANK_LINE

_LARGEST = 2**30  # the fetcher's limits have applied already


@dataclass(frozen=True, slots=True)
class Replayed:
    head: bytes
    headers: Headers
    body: bytes


def replay(files: Files, place: Place) -> Replayed:
    block = read_block(files, place)
    if block.startswith(b"<"):  # a rendered DOM, which no server sent
        return Replayed(b"", Headers([("content-type", DOM_TYPE)]), block)
    blank = BLANK_LINE.search(block)
    end = blank.end() if blank else len(block)
    head, payload = block[:end], block[end:]
    headers = parse_headers(head)
    if "chunked" in headers.tokens("transfer-encoding"):
        payload = _dechunk(payload)
    codings = headers.tokens("content-encoding") + headers.tokens("transfer-encoding")
    return Replayed(head, headers, decode(payload, codings, _LARGEST) if payload else b"")


def _dechunk(payload: bytes) -> bytes:
    """With the fetcher's own reader. warcio's takes trailers for a part of the body."""
    wire: Any = SimpleNamespace(makefile=lambda _: io.BytesIO(payload))
    response, body = HTTPResponse(wire), io.BytesIO()
    response.chunked, response.chunk_left = True, None
    with suppress(IncompleteRead):  # only the beginning of a long robots.txt is kept
        while piece := response.read1():
            body.write(piece)
    return body.getvalue()
