"""WARC 1.1 files: one gzip member a record, holding HTTP messages byte for byte."""

import hashlib
import io
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import product
from typing import Any, BinaryIO, Self

from warcio.archiveiterator import ArchiveIterator
from warcio.recordloader import ArcWarcRecord
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter
from zlib_ng import zlib_ng

from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.file_tags import new_path
from nightcrawl.storage.ids import new_id

MAX_FILE_SIZE = 10**9
DOM_TYPE = "text/html; charset=utf-8"
RENDERED = "rendered"  # the role of a DOM that a browser rendered; no request was made for it
DOM_PREFIX = "urn:rendered:"
ROLE_FIELD = "Nightcrawl-Role"
_HEADERS = 1200  # the most bytes in the WARC headers of two records, without their URLs
_PIECE = 2**18  # bytes that are compressed, and written, at a time
_BASE32_PAIRS = list(map("".join, product("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", repeat=2)))
_PROFILES = "http://netpreserve.org/warc/1.1/revisit/"


@dataclass(frozen=True, slots=True)
class Place:
    file: str
    offset: int
    length: int

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Self:
        return cls(row["warc_file"], row["warc_offset"], row["warc_length"])


@dataclass(frozen=True, slots=True)
class Original:
    """The earlier capture that a revisit record names."""

    record_id: str
    url: str
    date: datetime
    payload_digest: str


@dataclass(frozen=True, slots=True)
class Message:
    """A request and its response. With `repeats`, the body is left out as already archived."""

    record_id: str
    url: str
    date: datetime
    address: str | None
    request: bytes  # for a rendered DOM: WARC fields that describe the DOM
    head: bytes
    body: bytes = b""
    truncated: str | None = None  # WARC 1.1 5.13: length, time, disconnect or unspecified
    repeats: Original | None = None
    not_modified: bool = False
    role: str | None = None  # if the frontier does not record it


def sha1_digest(*chunks: bytes) -> str:
    digest = hashlib.sha1(usedforsecurity=False)
    for chunk in chunks:
        digest.update(chunk)
    bits = int.from_bytes(digest.digest())  # `b32encode` takes longer than the hash of a page
    return "sha1:" + "".join([_BASE32_PAIRS[bits >> at & 1023] for at in range(150, -1, -10)])


class Archive:
    """Writes messages to new files, starting another before one would pass `max_size`."""

    def __init__(self, files: Files, info: dict[str, str], max_size: int = MAX_FILE_SIZE) -> None:
        self._files, self._info, self._max_size = files, info, max_size
        self._open = ExitStack()
        self._file: BinaryIO | None = None
        self._path, self._size, self._hash = "", 0, hashlib.sha256()
        self._date = datetime.now(UTC)
        self._written: list[dict[str, Any]] = []
        self._records = _Records(self._append)

    def write(self, message: Message) -> tuple[Place, str]:
        """Return where the response or revisit record lies, and its payload digest."""
        digest = message.repeats.payload_digest if message.repeats else sha1_digest(message.body)
        plain = (
            len(message.head) + len(message.request) + (0 if message.repeats else len(message.body))
        )
        # Data that does not compress grows a little.
        if self._size + plain * 1.001 + 3 * len(message.url) + _HEADERS > self._max_size:
            self._finish_file()
        if self._file is None:
            self._start_file(message.date)
        offset, date = self._size, _timestamp(message.date)
        _response(self._records, message, date, digest)
        place = Place(self._path, offset, self._size - offset)
        _request(self._records, message, date)
        return place, digest

    def close(self) -> list[dict[str, Any]]:
        """Make the files durable, and return their rows for the `warcs` table."""
        self._finish_file()
        return self._written

    def _start_file(self, date: datetime) -> None:
        self._path = new_path(self._files, f"warc/{date:%Y-%m-%d/%Y%m%d%H%M%S}-", ".warc.gz")
        self._date, name = date, self._path.rpartition("/")[2]
        self._file = self._open.enter_context(self._files.create(self._path))
        fields = {"format": "WARC File Format 1.1", **self._info}
        block = "".join(f"{field}: {value}\r\n" for field, value in fields.items()).encode()
        headers = {"WARC-Date": _timestamp(date), "WARC-Filename": name}
        self._records.add("warcinfo", new_id(), headers, "application/warc-fields", [block])

    def _append(self, data: bytes) -> None:
        assert self._file is not None
        try:
            self._file.write(data)
        except OSError:
            with self._open:  # the backend then explains the error and removes the file
                raise
        self._hash.update(data)
        self._size += len(data)

    def _finish_file(self) -> None:
        if self._file is not None:
            self._open.close()
            self._written.append(
                {
                    "path": self._path,
                    "size": self._size,
                    "sha256": self._hash.hexdigest(),
                    "written_at": self._date,
                }
            )
            self._file, self._size, self._hash = None, 0, hashlib.sha256()


def read_block(files: Files, place: Place) -> bytes:
    """The HTTP message of one record, as it was received."""
    member = io.BytesIO(files.read(place.file, place.offset, place.length))
    record = next(ArchiveIterator(member, no_record_parse=True))
    shutil.copyfileobj(record.raw_stream, block := io.BytesIO())  # `read` would hold it twice
    return block.getvalue()


class _Records:
    """Writes each record with warcio, and compresses it in pieces into one gzip member."""

    def __init__(self, append: Callable[[bytes], None]) -> None:
        self._append = append
        self._plain = bytearray()
        self._writer = WARCWriter(self, gzip=False, warc_version="1.1")

    def add(
        self,
        kind: str,
        record_id: str,
        headers: dict[str, str],
        media_type: str,
        block: Sequence[bytes],
        level: int = 3,
    ) -> None:
        # The block goes to warcio whole. Given HTTP headers to parse, it would rewrite them.
        fields = [
            ("WARC-Type", kind),
            ("WARC-Record-ID", f"<urn:uuid:{record_id}>"),
            *headers.items(),
            ("WARC-Block-Digest", sha1_digest(*block)),
        ]
        length = sum(map(len, block))
        self._unread = (p[at : at + _PIECE] for p in block for at in range(0, len(p), _PIECE))
        # Setting up a large zlib window costs more than compressing a small record.
        window, memory = (11, 4) if length < _HEADERS else (15, 8)
        self._deflater = zlib_ng.compressobj(level, wbits=16 + window, memLevel=memory)
        # Every record is passed as "warcinfo", the one type that warcio writes unchanged. For other
        # types it would digest the whole block as payload, or drop a revisit's block.
        head = StatusAndHeaders("", fields, protocol="WARC/1.1")
        record = ArcWarcRecord("warc", "warcinfo", head, self, None, media_type, length)
        self._writer.write_record(record)

    def read(self, _: int) -> bytes:
        """For warcio: the next piece of the block."""
        return next(self._unread, b"")

    def write(self, data: bytes) -> None:
        """For warcio: the next piece of the record."""
        self._plain += data
        if len(self._plain) >= _PIECE:
            self._append(self._packed())

    def flush(self) -> None:
        """warcio calls this at the end of each record."""
        self._append(self._packed() + self._deflater.flush())

    def _packed(self) -> bytes:
        plain, self._plain = self._plain, bytearray()
        return self._deflater.compress(plain)


def _response(records: _Records, message: Message, date: str, digest: str) -> None:
    headers = {"WARC-Date": date, "WARC-Target-URI": message.url, "WARC-Payload-Digest": digest}
    if message.address:
        headers["WARC-IP-Address"] = message.address
    if message.truncated:
        headers["WARC-Truncated"] = message.truncated
    if message.role:
        headers[ROLE_FIELD] = message.role
    kind, block = "response", [message.head, message.body]
    if original := message.repeats:
        kind, block = "revisit", [message.head]
        profile = "server-not-modified" if message.not_modified else "identical-payload-digest"
        if not message.not_modified:  # WARC 1.1 6.7.2; a 304 has no body to leave out
            headers["WARC-Truncated"] = "length"
        headers |= {
            "WARC-Profile": _PROFILES + profile,
            "WARC-Refers-To": f"<urn:uuid:{original.record_id}>",
            "WARC-Refers-To-Target-URI": original.url,
            "WARC-Refers-To-Date": _timestamp(original.date),
        }
    media_type = "application/http; msgtype=response"
    if message.role == RENDERED:
        kind, media_type = "resource", DOM_TYPE
    level = 0 if not original and _is_packed(message.body) else 3
    records.add(kind, message.record_id, headers, media_type, block, level)


def _is_packed(body: bytes) -> bool:
    """Deflating a body that is compressed already costs time and saves nothing."""
    if len(body) < 2**22:
        return b"\x1f\x8b\x08" in body[:16]
    sample = b"".join(body[start : start + 4096] for start in range(0, len(body), len(body) // 32))
    return len(zlib_ng.compress(sample, 3)) > 0.98 * len(sample)


def _request(records: _Records, message: Message, date: str) -> None:
    headers = {
        "WARC-Date": date,
        "WARC-Target-URI": message.url,
        "WARC-Concurrent-To": f"<urn:uuid:{message.record_id}>",
    }
    kind, media_type = "request", "application/http; msgtype=request"
    if message.role == RENDERED:
        kind, media_type = "metadata", "application/warc-fields"
    records.add(kind, new_id(), headers, media_type, [message.request])


def _timestamp(date: datetime) -> str:
    return date.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
