"""Read the records of any WARC file, and find the next one after damage.

warcio's reader stops at the first damaged record, and refuses a file that was gzipped whole.
"""

import hashlib
import re
from base64 import b32encode, b64encode, urlsafe_b64encode
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from math import inf
from typing import IO, NamedTuple, cast

from zlib_ng import zlib_ng

from nightcrawl.tasks.web.http.exchange import Headers
from nightcrawl.tasks.web.http.head import parse_headers
from nightcrawl.tasks.web.http.recording_socket import BLANK_LINE

_GZIP = re.compile(rb"\x1f\x8b\x08")
_VERSION = re.compile(rb"WARC/\d\.\d{1,2}\r?\n")
_LINE_ENDS = re.compile(rb"[\r\n\0]*")
_READ, _PIECE = 2**16, 2**20  # bytes
_LONGEST_HEAD = 2**16
_OVERLAP = 4096  # bytes that are enough to inflate a record's first line
_ZLIB_ERROR = cast(type[Exception], zlib_ng.error)  # its stub says that it is an instance
_CUT_OFF = "the record is cut off"


class Record(NamedTuple):
    offset: int  # in the file; if that is gzipped, of the member in which the record starts
    headers: Headers
    block: bytes | None  # None if it is over the limit


class Damage(NamedTuple):
    offset: int
    problem: str


class _Piece(NamedTuple):
    member: int | None  # the offset of its gzip member
    data: bytes
    is_checked: bool = False  # it ends a member whose checksum is right


class _Fault(Exception):
    pass


def has_records(file: IO[bytes]) -> bool:
    return _is_gzipped(file) is not None


def read_records(file: IO[bytes], limit: int) -> Iterator[Record | Damage]:
    """`limit` is the longest block to hold in memory."""
    stream = _Stream(_inflated(file) if _is_gzipped(file) else _plain(file))
    reported = -1
    while True:
        while stream.skip_line_ends():
            offset = stream.offset
            try:
                record = _read_record(stream, limit)
            except _Fault as fault:
                cause = stream.damage
                yield cause if cause and cause.offset == offset else Damage(offset, str(fault))
                reported = offset
                stream.skip_to_next_record()
            else:
                yield record
        if not (damage := stream.damage):
            return
        if damage.offset != reported:
            yield damage
        stream.damage = None


def _read_record(stream: "_Stream", limit: int) -> Record:
    """A faulty record stays in the stream, since its block may have swallowed the next ones."""
    offset, buffer = stream.offset, stream.buffer
    while not (blank := BLANK_LINE.search(buffer, 0, _LONGEST_HEAD)):
        if len(buffer) >= _LONGEST_HEAD or not stream.fill(len(buffer) + 1):
            break
    if not _VERSION.match(buffer):
        raise _Fault("there is no WARC record here")
    if not blank or _VERSION.search(buffer, 1, blank.end()):
        raise _Fault(_CUT_OFF)
    start = blank.end()
    headers = parse_headers(bytes(buffer[:start]))
    if not re.fullmatch(r"[0-9]{1,18}", length := headers.get("content-length") or ""):
        raise _Fault("the record does not say how long it is")
    end = start + int(length)
    if int(length) > limit:
        if not stream.drop(end):
            raise _Fault(_CUT_OFF)
        return Record(offset, headers, None)
    if not stream.fill(end):
        raise _Fault(_CUT_OFF)
    # Some tools write wrong digests, so a right gzip checksum overrules them.
    stream.fill(end + 16)
    after = _after_line_ends(buffer, end)
    block, is_checked = bytes(buffer[start:end]), stream.is_checked(after)
    has_end = buffer[end : end + 4] == b"\r\n\r\n" or b"WARC/".startswith(buffer[after : after + 5])
    if not has_end:
        raise _Fault("the record is not as long as it says")
    if not (is_checked or _matches_digests(headers, block)):
        raise _Fault("the record does not match its digest")
    stream.drop(end)
    return Record(offset, headers, block)


def _after_line_ends(buffer: bytearray, start: int) -> int:
    found = _LINE_ENDS.match(buffer, start)
    return found.end() if found else start


def _matches_digests(headers: Headers, block: bytes) -> bool:
    """Some tools give a revisit record the digest of the block that it stands for."""
    algorithm, _, given = (headers.get("warc-block-digest") or "").partition(":")
    algorithm = algorithm.lower().replace("-", "")
    if (
        algorithm not in ("md5", "sha1", "sha256", "sha512")
        or headers.get("warc-type") == "revisit"
    ):
        return True
    digest = hashlib.new(algorithm, block, usedforsecurity=False).digest()
    encoded = (encode(digest).decode() for encode in (b32encode, b64encode, urlsafe_b64encode))
    return given.rstrip("=").lower() in {digest.hex(), *(s.rstrip("=").lower() for s in encoded)}


class _Stream:
    """A file's uncompressed bytes. It seems to end at `damage`, until that is cleared."""

    def __init__(self, pieces: Iterator[_Piece | Damage]) -> None:
        self.buffer = bytearray()
        self.damage: Damage | None = None
        self._pieces = pieces
        self._dropped = self._checked = 0  # positions in the uncompressed bytes
        self._members: deque[tuple[int, int | None]] = deque()  # each piece's end, and its member

    @property
    def offset(self) -> int:
        """Where in the file the buffer starts."""
        member = self._members[0][1]
        return self._dropped if member is None else member

    def is_checked(self, length: int) -> bool:
        return self._dropped + length <= self._checked

    def fill(self, length: int) -> bool:
        while len(self.buffer) < length and not self.damage:
            if (piece := next(self._pieces, None)) is None:
                break
            if isinstance(piece, Damage):
                self.damage = piece
            elif piece.data:
                self.buffer += piece.data
                self._members.append((end := self._dropped + len(self.buffer), piece.member))
                self._checked = end if piece.is_checked else self._checked
        return len(self.buffer) >= length

    def drop(self, length: int) -> bool:
        while length and self.fill(1):
            some = min(length, len(self.buffer))
            del self.buffer[:some]
            self._dropped, length = self._dropped + some, length - some
            while self._members and self._members[0][0] <= self._dropped:
                self._members.popleft()
        return not length

    def skip_line_ends(self) -> bool:
        """Returns whether there is anything after them."""
        while self.fill(1) and (length := _after_line_ends(self.buffer, 0)):
            self.drop(length)
        return bool(self.buffer)

    def skip_to_next_record(self) -> None:
        self.drop(1)
        while not (found := _VERSION.search(self.buffer)):
            self.drop(max(0, len(self.buffer) - 16))
            if not self.fill(len(self.buffer) + 1):
                break
        self.drop(found.start() if found else len(self.buffer))


def _plain(file: IO[bytes]) -> Iterator[_Piece | Damage]:
    file.seek(0)
    while data := file.read(_PIECE):
        yield _Piece(None, data)


def _inflated(file: IO[bytes]) -> Iterator[_Piece | Damage]:
    start: int | None = 0
    while start is not None:
        last = None
        for last in _members(file, start):
            yield last
        start = _next_member(file, last.offset + 1) if isinstance(last, Damage) else None


def _members(file: IO[bytes], position: int) -> Iterator[_Piece | Damage]:
    """Up to the first that is damaged. A member's last piece waits for its checksum."""
    file.seek(position)
    data = b""
    while data := data or file.read(_READ):
        if padding := len(data) - len(data.lstrip(b"\0")):
            data, position = data[padding:], position + padding
            continue
        member, inflater, last = position, zlib_ng.decompressobj(wbits=31), b""
        while not inflater.eof:
            given = data or file.read(_READ)
            try:
                piece = inflater.decompress(given, _PIECE)
            except _ZLIB_ERROR:
                yield Damage(member, "the compressed data is damaged")
                return
            data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
            position += len(given) - len(data)
            if piece or not (given or inflater.eof):
                yield _Piece(member, last)
                last = piece
            if not (given or piece or inflater.eof):
                yield Damage(member, _CUT_OFF)
                return
        yield _Piece(member, last, is_checked=True)


def _next_member(file: IO[bytes], start: int, end: float = inf) -> int | None:
    """The offset of the first gzip member from `start` on that begins with a WARC record."""
    file.seek(start)
    window = file.read(_OVERLAP)
    while window and start < end:
        window += file.read(_PIECE)
        for found in _GZIP.finditer(window, 0, _PIECE + 2):
            with suppress(_ZLIB_ERROR):
                some = window[found.start() : found.start() + _OVERLAP]
                if _VERSION.search(zlib_ng.decompressobj(wbits=31).decompress(some, 32)):
                    return start + found.start()
        start, window = start + _PIECE, window[_PIECE:]
    return None


def _is_gzipped(file: IO[bytes]) -> bool | None:
    """By the first record in its first megabytes, since the very first may be damaged."""
    file.seek(0)
    start = file.read(4 * _PIECE)
    if _VERSION.match(start):
        return False
    if _next_member(file, 0, len(start)) is not None:
        return True
    return False if re.search(_VERSION.pattern + rb"(?i:WARC-|Content-)", start) else None
