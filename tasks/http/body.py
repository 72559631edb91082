"""Reading a body within its size limit."""

from http.client import HTTPException

from urllib3 import HTTPResponse
from urllib3.exceptions import HTTPError

from nightcrawl.tasks.http.decoding import decode
from nightcrawl.tasks.http.exchange import FetchError, Headers
from nightcrawl.tasks.http.tap import Tap
from nightcrawl.tasks.web.content_type import SNIFF_SIZE, declared_type, sniff
from nightcrawl.tasks.web.reasons import Reason

# A zstd block yields nothing until all of its 128 KiB are there.
_CODED_SNIFF_SIZE = 130 * 1024


class Body:
    """A response body that has yet to be read."""

    def __init__(self, stream: HTTPResponse, headers: Headers, tap: Tap) -> None:
        self._stream = stream
        self._headers = headers
        self._tap = tap
        self._start = tap.position
        self._codings = headers.tokens("content-encoding") + headers.tokens("transfer-encoding")
        self._payload = bytearray()
        self.complete = False

    @property
    def wire(self) -> bytes:
        """What has been read so far, as it came."""
        return bytes(memoryview(self._tap.received)[self._start : self._tap.position])

    def media_type(self) -> str:
        if declared := declared_type(self._headers.getlist("content-type")):
            return declared
        self._read_past(_CODED_SNIFF_SIZE if self._headers.get("content-encoding") else SNIFF_SIZE)
        return sniff(self._decode(SNIFF_SIZE, cut=True))

    def read(self, limit: int, *, keep_prefix: bool) -> tuple[bytes, bool]:
        """The decoded body, up to `limit` bytes, and whether there was more."""
        if not keep_prefix and (self._stream.length_remaining or 0) > limit:
            return b"", True
        self._read_past(limit)
        content = self._decode(limit, cut=not self.complete)
        return content[:limit], len(content) > limit or not self.complete

    def _decode(self, limit: int, *, cut: bool) -> bytes:
        return decode(bytes(self._payload), self._codings, limit, cut=cut) if self._payload else b""

    def _read_past(self, size: int) -> None:
        self._tap.most = max(self._tap.most, self._start + 2 * size + 2**20)
        try:
            while not self.complete and len(self._payload) <= size:
                piece = self._stream.read1(2**18, decode_content=False)
                self._payload += piece
                self.complete = not piece
        except (HTTPError, HTTPException):
            detail = f"the body breaks off after {len(self._payload):,} bytes"
            raise FetchError(Reason.BAD_RESPONSE, detail) from None
