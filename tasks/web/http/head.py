"""Read a response's status line and headers, as leniently as a browser does.

`http.client` takes 103 Early Hints for the final response, fails above 100 headers, and drops every
header after a malformed one.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from nightcrawl.tasks.web.http.exchange import FetchError, Headers
from nightcrawl.tasks.web.http.recording_socket import BLANK_LINE, RecordingSocket
from nightcrawl.tasks.web.reasons import Reason

CREDENTIALS = frozenset({b"authorization", b"proxy-authorization", b"cookie"})
_LARGEST = 256 * 1024
_STATUS_LINE = re.compile(rb"HTTP/(\d(?:\.\d)?)[ \t]+([1-9]\d\d)(?!\d)", re.IGNORECASE)
_FOLD = re.compile(r"\r?\n[ \t]+|\r(?!\n)|\0")
_FIELD = re.compile(rb"^([^\s:]+)([ \t]*:)[^\r\n]*(?:(?:\r?\n[ \t]|\r(?!\n))[^\r\n]*)*", re.M)


@dataclass(frozen=True, slots=True)
class Head:
    raw: bytes
    status: int
    headers: Headers
    keep_alive: bool


def read_head(recorder: RecordingSocket) -> Head:
    """Read up to the blank line that ends the final head, past any 1xx."""
    while True:
        line = recorder.readline(_LARGEST)
        if not line:
            raise _unfinished(recorder)
        if not line.strip():  # left over from a body with one line end too many
            continue
        status_line = _STATUS_LINE.match(line)
        if not status_line:
            raise FetchError(Reason.BAD_RESPONSE, "the answer is not HTTP")
        start = recorder.position - len(line)
        if not recorder.skip_headers(_LARGEST):
            raise _unfinished(recorder)
        status = int(status_line[2])
        if status >= 200:
            break
    raw = bytes(recorder.received[start : recorder.position])
    headers = parse_headers(raw)
    wishes = headers.tokens("connection")
    keep_alive = "close" not in wishes and (status_line[1] == b"1.1" or "keep-alive" in wishes)
    return Head(raw, status, headers, keep_alive)


def split_message(message: bytes) -> tuple[bytes, bytes]:
    """The head, with its blank line, and the body."""
    end = blank.end() if (blank := BLANK_LINE.search(message)) else len(message)
    return message[:end], message[end:]


def parse_headers(head: bytes) -> Headers:
    lines = _FOLD.sub(" ", head.decode("latin-1")).split("\n")[1:]
    fields = (text.partition(":") for text in lines if ":" in text)
    return Headers((name.strip(), value.strip(" \t\r")) for name, _, value in fields)


def redact(head: bytes, names: Collection[bytes]) -> bytes:
    """Blank the values of the headers whose lower-case names are given."""
    return _FIELD.sub(
        lambda found: (
            found[1] + found[2] + b" [redacted]" if found[1].lower() in names else found[0]
        ),
        head,
    )


def _unfinished(recorder: RecordingSocket) -> FetchError:
    if not recorder.received:
        return FetchError(Reason.CONNECTION, "the server hung up without an answer")
    if len(recorder.received) >= _LARGEST:
        return FetchError(Reason.BAD_RESPONSE, f"the headers are over {_LARGEST // 1024} KiB")
    return FetchError(Reason.BAD_RESPONSE, "the answer ends within its headers")
