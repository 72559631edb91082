"""Reading a body within its size limit, and undoing its codings in bounded memory."""

import io
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from functools import partial
from http.client import HTTPException
from tempfile import SpooledTemporaryFile, gettempdir
from typing import Any

import brotli
import zstandard
from urllib3 import HTTPResponse
from urllib3.exceptions import HTTPError
from zlib_ng import zlib_ng as zlib  # twice as fast

from nightcrawl.tasks.web.content_type import (
    GZIP,
    SNIFF_SIZE,
    VAGUE_TYPES,
    ZIP,
    declared_type,
    identify,
    looks_like_text,
)
from nightcrawl.tasks.web.http.exchange import FetchError, Headers
from nightcrawl.tasks.web.http.recording_socket import RecordingSocket, endless
from nightcrawl.tasks.web.reasons import Reason

# A zstd block yields nothing until all of its 128 KiB are there.
_CODED_SNIFF_SIZE = 130 * 1024
_ZIP_SNIFF_SIZE = 64 * 1024  # An Office document shows its kind in the names of its first parts.
ACCEPT_ENCODING = "gzip, deflate, br, zstd"

_FAULTS: Any = EOFError, zlib.error, brotli.error, zstandard.ZstdError
_MAX_LAYERS = 3

# Yields decoded pieces, and raises EOFError if the data ends too soon.
_Pieces = Generator[bytes, None, None]


class Body:
    """A response body that is still to be read. Past `max_in_memory` bytes it goes to disk."""

    def __init__(
        self, stream: HTTPResponse, headers: Headers, recorder: RecordingSocket, max_in_memory: int
    ) -> None:
        self._stream = stream
        self._headers = headers
        self._recorder = recorder
        self._max_in_memory = max_in_memory
        self._codings = headers.tokens("content-encoding") + headers.tokens("transfer-encoding")
        self._wire = SpooledTemporaryFile(max_in_memory)  # noqa: SIM115 - see `close`
        chunked = "chunked" in headers.tokens("transfer-encoding")
        self._payload = SpooledTemporaryFile(max_in_memory) if chunked else self._wire  # noqa: SIM115
        self._size = 0  # of the payload
        self.complete = False
        recorder.drain()  # the head

    def media_type(self, url: str) -> str:
        if (declared := declared_type(self._headers.getlist("content-type"))) not in VAGUE_TYPES:
            return declared
        if (start := self._opening(SNIFF_SIZE)).startswith(ZIP):
            start = self._opening(_ZIP_SNIFF_SIZE)
        return identify(declared, start, url, self._headers.get("content-disposition") or "")

    def _opening(self, size: int) -> bytes:
        self._read_past(_CODED_SNIFF_SIZE if self._headers.get("content-encoding") else size)
        return self._decode(_whole(self._payload), size, cut=True)[:size]

    def receive(self, limit: int, *, keep_prefix: bool) -> bool:
        """Read to its end, or past `limit`. False if it is over that, and no prefix is wanted."""
        if not keep_prefix and (self._stream.length_remaining or 0) > limit:
            return False
        self._read_past(limit)
        return keep_prefix or self.complete

    def load(self, limit: int, before_large: Callable[[], None]) -> tuple[bytes, bytes, bool]:
        """Returns the raw bytes, the decoded bytes up to `limit`, and whether there was more.

        `before_large` is called first if the raw or the decoded body is over `max_in_memory` bytes.
        """
        if large := self._wire.tell() > self._max_in_memory:
            before_large()
        wire, cut = _whole(self._wire), not self.complete
        payload = wire if self._payload is self._wire else _whole(self._payload)
        content = self._decode(
            payload, limit if large else min(limit, self._max_in_memory), cut=cut
        )
        if not large and len(content) > self._max_in_memory:
            del content
            before_large()
            content = self._decode(payload, limit, cut=cut)
        return wire, content[:limit], len(content) > limit or cut

    def close(self) -> None:
        for spool in (self._wire, self._payload):
            with suppress(OSError):  # a full disk, which has been reported
                spool.close()

    def _decode(self, payload: bytes, limit: int, *, cut: bool) -> bytes:
        return decode(payload, self._codings, limit, cut=cut) if payload else b""

    def _read_past(self, size: int) -> None:
        try:
            while not self.complete and self._size <= size:
                piece = self._stream.read1(2**18, decode_content=False)
                self._wire.write(self._recorder.drain())
                if self._payload is not self._wire:
                    self._payload.write(piece)
                self._size += len(piece)
                self.complete = not piece
                if self._wire.tell() > 2 * size + 2**20:
                    raise endless()
        except (HTTPError, HTTPException):
            detail = f"the body breaks off after {self._size:,} bytes"
            raise FetchError(Reason.BAD_RESPONSE, detail) from None
        except OSError as error:  # from the spool: socket errors arrive as FetchError
            detail = f"the body could not be kept in {gettempdir()}: {error.strerror}; set TMPDIR"
            raise FetchError(Reason.CONNECTION, detail) from None


def _whole(spool: SpooledTemporaryFile[bytes]) -> bytes:
    spool.seek(0)
    return spool.read()


def decode(data: bytes, codings: Sequence[str], limit: int, *, cut: bool = False) -> bytes:
    """Undo the codings, last first. A result longer than `limit` is only a beginning.

    A coding that is unknown (`none`, `utf-8`), or that was plainly never applied, is passed
    over. `cut` says that the data is itself only a beginning.
    """
    known = [coding for coding in codings if coding in _DECODERS]
    if len(known) > _MAX_LAYERS:
        raise FetchError(Reason.BAD_RESPONSE, f"the body claims {len(known)} layers of compression")
    for layer, coding in enumerate(reversed(known)):
        if layer and len(data) > limit and not cut:
            break  # too large already
        data = _undo(data, coding, limit, cut)
    return data


def gunzip(data: bytes, limit: int) -> bytes:
    """Up to `limit` bytes of a gzip file, keeping what came before any damage."""
    return _collect(_deflate(data), limit)[0][:limit]


def _undo(data: bytes, coding: str, limit: int, cut: bool) -> bytes:
    content, fault = _collect(_DECODERS[coding](data), limit)
    if fault and looks_like_text(data):
        return data
    if fault and not (cut and fault == "cut off"):
        raise FetchError(Reason.BAD_RESPONSE, f"the {coding} body is {fault}")
    return content


def _collect(pieces: _Pieces, limit: int) -> tuple[bytes, str | None]:
    """What was decoded until `limit` was passed, and what is wrong with the data, if anything."""
    kept, fault = io.BytesIO(), None
    try:
        for piece in pieces:
            kept.write(piece)
            if kept.tell() > limit:
                break
    except _FAULTS as error:
        fault = "cut off" if isinstance(error, EOFError) else "corrupt"
    return kept.getvalue(), fault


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


def _is_wrapped(data: bytes) -> bool:
    """Whether it opens with a gzip or a zlib header."""
    return data.startswith(GZIP) or (
        len(data) > 1 and data[0] & 0x8F == 8 and int.from_bytes(data[:2]) % 31 == 0
    )


def _gzip(data: bytes) -> _Pieces:
    yield from _deflate(data) if _is_wrapped(data) else [data]


def _deflate(data: bytes) -> _Pieces:
    # Servers send "deflate" with a zlib header, a gzip header or none.
    bits = 32 + zlib.MAX_WBITS if _is_wrapped(data) else -zlib.MAX_WBITS
    yield from _members(data, partial(zlib.decompressobj, bits), 4096, GZIP)


def _zstd(data: bytes) -> _Pieces:
    skippable_frame = data[1:4] == b"\x2a\x4d\x18"
    if data.startswith(zstandard.FRAME_HEADER) or skippable_frame:
        decompressor = zstandard.ZstdDecompressor(max_window_size=2**25)
        yield from _members(data, decompressor.decompressobj, 256, zstandard.FRAME_HEADER)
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
