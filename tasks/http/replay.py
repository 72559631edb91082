"""Read an archived response as the fetcher did: de-chunked and decompressed."""

import io
from dataclasses import dataclass

from warcio.bufferedreaders import ChunkedDataReader

from nightcrawl.storage.archive.warc import Place, read_block
from nightcrawl.storage.backends.files import Files
from nightcrawl.tasks.http.body import decode
from nightcrawl.tasks.http.exchange import Headers
from nightcrawl.tasks.http.head import parse_headers
from nightcrawl.tasks.http.tap import BLANK_LINE

_LARGEST = 2**30  # the fetcher's limits have applied already


@dataclass(frozen=True, slots=True)
class Replayed:
    head: bytes
    headers: Headers
    body: bytes


def replay(files: Files, place: Place) -> Replayed:
    block = read_block(files, place)
    blank = BLANK_LINE.search(block)
    end = blank.end() if blank else len(block)
    head, payload = block[:end], block[end:]
    headers = parse_headers(head)
    if "chunked" in headers.tokens("transfer-encoding"):
        payload = ChunkedDataReader(io.BytesIO(payload)).read()
    codings = headers.tokens("content-encoding") + headers.tokens("transfer-encoding")
    return Replayed(head, headers, decode(payload, codings, _LARGEST) if payload else b"")
