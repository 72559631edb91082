"""Undoing content codings, in bounded memory."""

from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any

import brotli
import zstandard
from zlib_ng import zlib_ng as zlib  # twice as fast

from nightcrawl.tasks.http.exchange import FetchError
from nightcrawl.tasks.web.content_type import looks_like_text
from nightcrawl.tasks.web.reasons import Reason

ACCEPT_ENCODING = "gzip, deflate, br, zstd"

_FAULTS: Any = EOFError, zlib.error, brotli.error, zstandard.ZstdError
_MOST_LAYERS = 3
_GZIP = b"\x1f\x8b"
_ZSTD = b"\x28\xb5\x2f\xfd"

# Yields decoded pieces, and raises EOFError if the data ends too soon.
_Pieces = Generator[bytes, None, None]


def decode(data: bytes, codings: Sequence[str], limit: int, *, cut: bool = False) -> bytes:
    """Undo the codings, last first. A result longer than `limit` is only a beginning.

    A coding that is unknown (`none`, `utf-8`), or that was plainly never applied, is passed
    over. `cut` says that the data is itself only a beginning.
    """
    known = [coding for coding in codings if coding in _DECODERS]
    if len(known) > _MOST_LAYERS:
        raise FetchError(Reason.BAD_RESPONSE, f"the body claims {len(known)} layers of compression")
    for layer, coding in enumerate(reversed(known)):
        if layer and len(data) > limit and not cut:
            break  # too large already
        data = _undo(data, coding, limit, cut)
    return data


def _undo(data: bytes, coding: str, limit: int, cut: bool) -> bytes:
    pieces: list[bytes] = []
    size = 0
    try:
        for piece in _DECODERS[coding](data):
            pieces.append(piece)
            size += len(piece)
            if size > limit:
                break
    except _FAULTS as error:
        if looks_like_text(data):
            return data
        ends_early = isinstance(error, EOFError)
        if not (cut and ends_early):
            fault = "cut off" if ends_early else "corrupt"
            raise FetchError(Reason.BAD_RESPONSE, f"the {coding} body is {fault}") from None
    return b"".join(pieces)


def _members(data: bytes, start: Callable[[], Any], step: int, magic: bytes | None) -> _Pieces:
    """Decode streams laid end to end, each opening with `magic`; ignore what follows them.

    `step` is small enough that no one feed can inflate to more than about 8 MiB.
    """
    position = 0
    while True:
        decoder = start()
        while not decoder.eof:
            feed = data[position : position + step]
            if not feed:
                raise EOFError
            position += len(feed)
            yield decoder.decompress(feed)
        position -= len(decoder.unused_data)
        if magic is None or not data.startswith(magic, position):
            return


def _has_zlib_header(data: bytes) -> bool:
    return len(data) > 1 and data[0] & 0x8F == 8 and int.from_bytes(data[:2]) % 31 == 0


def _gzip(data: bytes) -> _Pieces:
    if data.startswith(_GZIP) or _has_zlib_header(data):
        yield from _deflate(data)
    else:
        yield data


def _deflate(data: bytes) -> _Pieces:
    # Servers send "deflate" with a zlib header, a gzip header or none.
    wrapped = data.startswith(_GZIP) or _has_zlib_header(data)
    bits = 32 + zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS
    yield from _members(data, partial(zlib.decompressobj, bits), 8192, _GZIP)


def _zstd(data: bytes) -> _Pieces:
    if data.startswith(_ZSTD) or data[1:4] == b"\x2a\x4d\x18":  # or a skippable frame
        decompressor = zstandard.ZstdDecompressor(max_window_size=2**25)
        yield from _members(data, decompressor.decompressobj, 256, _ZSTD)
    else:
        yield data


def _brotli(data: bytes) -> _Pieces:
    decoder = brotli.Decompressor()
    while not decoder.is_finished():
        piece = decoder.process(data, output_buffer_limit=2**20)
        if not piece and not data:
            raise EOFError
        data = b""
        yield piece


_DECODERS = {"gzip": _gzip, "x-gzip": _gzip, "deflate": _deflate, "br": _brotli, "zstd": _zstd}
