"""Copy captures out of the store's WARC files. Gzip members are checked, and copied unchanged."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.errors import StoreError

_WINDOW = 2**20  # neighbours come with one read, which matters on an object store
_STEP = 2**14
_HEAD = 2**16  # enough for the WARC headers of any record


@dataclass(frozen=True, slots=True)
class Member:
    data: bytes
    headers: bytes


class WarcFile:
    def __init__(self, files: Files, path: str) -> None:
        self._files, self._path = files, path
        self._start, self._window = 0, b""

    def warcinfo(self) -> bytes:
        return self._member(0).data

    def capture(self, fetch_id: str, offset: int) -> tuple[bytes, bytes]:
        """A response or revisit record, and the request record that follows it."""
        response = self._member(offset)
        request = self._member(offset + len(response.data))
        if not all(f"<urn:uuid:{fetch_id}>".encode() in m.headers for m in (response, request)):
            raise self._damaged()
        return response.data, request.data

    def _member(self, offset: int) -> Member:
        inflater, chunks, head = zlib.decompressobj(wbits=31), [], b""
        try:
            for chunk in self._chunks(offset):
                plain = inflater.decompress(chunk)
                head += plain[: _HEAD - len(head)]
                chunks.append(chunk[: len(chunk) - len(inflater.unused_data)])
                if inflater.eof:
                    return Member(b"".join(chunks), head.partition(b"\r\n\r\n")[0])
        except (OSError, zlib.error) as error:
            raise self._damaged() from error
        raise self._damaged()

    def _chunks(self, offset: int) -> Iterator[bytes]:
        while True:
            if not self._start <= offset < self._start + len(self._window):
                self._start, self._window = offset, self._files.read(self._path, offset, _WINDOW)
            if not (chunk := self._window[offset - self._start : offset - self._start + _STEP]):
                return
            offset += len(chunk)
            yield chunk

    def _damaged(self) -> StoreError:
        return StoreError(
            f"{self._path} is missing or damaged. `nightcrawl verify` lists what to restore."
        )
