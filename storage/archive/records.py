"""Read the records of the store's WARC files, each with the gzip member that holds it.

warcio's reader does not give a member's bytes, and it skips damage that we must report.
"""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.errors import damaged

_WINDOW = 2**20  # bytes; nearby records come with one read, which saves requests to S3
_STEP = 2**14  # zlib copies all input after a member's end, so it gets small pieces


@dataclass(frozen=True, slots=True)
class Record:
    offset: int  # from the start of the first chunk
    member: bytes
    headers: dict[str, str]
    block: bytes


def records(chunks: Iterable[bytes | memoryview]) -> Iterator[Record]:
    """The record in each gzip member, up to the first that is broken."""
    inflater, packed, plain, offset = zlib.decompressobj(wbits=31), [], [], 0
    for chunk in chunks:
        rest = memoryview(chunk)
        while step := rest[:_STEP]:
            try:
                plain.append(inflater.decompress(step))
            except zlib.error:
                return
            used = len(step) - len(inflater.unused_data)
            packed.append(step[:used])
            rest = rest[used:]
            if inflater.eof:
                head, _, block = b"".join(plain).partition(b"\r\n\r\n")
                lines = head.decode(errors="replace").split("\r\n")[1:]
                headers = dict(line.partition(": ")[::2] for line in lines)
                member = b"".join(packed)
                yield Record(offset, member, headers, block.removesuffix(b"\r\n\r\n"))
                inflater, packed, plain = zlib.decompressobj(wbits=31), [], []
                offset += len(member)


class WarcFile:
    """Reads gzip members by offset, and checks them, so that they can be copied unchanged."""

    def __init__(self, files: Files, path: str) -> None:
        self._files, self._path = files, path
        self._start, self._window = 0, b""

    def warcinfo(self) -> bytes:
        return self.record(0).member

    def capture(self, fetch_id: str, offset: int) -> tuple[bytes, bytes]:
        """A response or revisit record, and the request record that follows it."""
        response = self.record(offset)
        request = self.record(offset + len(response.member))
        named = {response.headers.get("WARC-Record-ID"), request.headers.get("WARC-Concurrent-To")}
        if named != {f"<urn:uuid:{fetch_id}>"}:
            raise damaged(self._path)
        return response.member, request.member

    def record(self, offset: int) -> Record:
        try:
            return replace(next(records(self._chunks(offset))), offset=offset)
        except (OSError, StopIteration) as error:
            raise damaged(self._path) from error

    def _chunks(self, offset: int) -> Iterator[memoryview]:
        while True:
            if not self._start <= offset < self._start + len(self._window):
                self._start, self._window = offset, self._files.read(self._path, offset, _WINDOW)
            if not (chunk := memoryview(self._window)[offset - self._start :]):
                return
            offset += len(chunk)
            yield chunk
