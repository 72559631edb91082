"""Pair each response or revisit record with its request, as one capture."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from nightcrawl.storage.archive.warc import sha1_digest
from nightcrawl.storage.ids import id_at
from nightcrawl.tasks.maintenance.importing.records import Damage, Record
from nightcrawl.tasks.web.http.head import CREDENTIALS, parse_headers, redact, split_message
from nightcrawl.tasks.web.urls.normalize import identity, resolve

Row = dict[str, Any]

_STATUS = re.compile(rb"HTTP/[\d.]+[ \t]+([1-9]\d\d)(?!\d)", re.IGNORECASE)
_SECRET_HEADER = re.compile(rb"^([\w-]*(?:token|secret|api-?key|auth)[\w-]*)\s*:", re.I | re.M)
_PASSWORD_FIELD = re.compile(rb"(?:pass(?:word|wd)?|pwd|secret)\w*(?:%5D|\])?(?:=|\")", re.I)
_WEB_FROM = datetime(1990, 1, 1, tzinfo=UTC)
_CLOCK_ERROR = timedelta(days=7)  # a page is not crawled before the date of its last capture
_TOO_LARGE = "the record is over max_other_size; raise that, and import the file again"


@dataclass(frozen=True, slots=True)
class Capture:
    # For `imports` and `fetches`: its id, its place in the user's file, and what a revisit names.
    row: Row
    url: str
    address: str | None
    request: bytes  # with credentials redacted; empty if the file has none
    head: bytes  # empty if a revisit record has no HTTP headers
    body: bytes = b""  # as it is in the record
    truncated: str | None = None
    is_revisit: bool = False
    original: Row | None = None  # of a revisit, once that has been found; see originals.sql


def status_of(head: bytes) -> int | None:
    return int(found[1]) if (found := _STATUS.match(head)) else None


def read_captures(
    source: str, records: Iterable[Record | Damage], now: datetime, counts: Counter[str]
) -> Iterator[Capture | Damage]:
    """`counts` gets the number of records that are no HTTP capture, as `other`."""
    for pair in _pairs(records):
        if isinstance(pair, Damage):
            yield pair
        elif found := _capture(source, *pair, now):
            yield found
        else:
            counts["other"] += 1


def _pairs(records: Iterable[Record | Damage]) -> Iterator[tuple[Record, bytes] | Damage]:
    """wget writes a request before its response, and most other tools write it after."""
    request = response = None
    for record in records:
        if isinstance(record, Damage):
            yield record
            continue
        kind = (record.headers.get("warc-type") or "").lower()
        if kind == "request":
            request = record
        elif kind in ("response", "revisit", "resource", "conversion", "continuation"):
            if response:
                yield response, b""
            response = record
        if request and response and _belong_together(request, response):
            yield response, request.block or b""
            request = response = None
    if response:
        yield response, b""


def _belong_together(*pair: Record) -> bool:
    ids = {record.headers.get("warc-record-id") for record in pair}
    named = {one for record in pair for one in record.headers.getlist("warc-concurrent-to")}
    return _url(pair[0]) == _url(pair[1]) and (not named or not named.isdisjoint(ids))


def _capture(source: str, record: Record, request: bytes, now: datetime) -> Capture | Damage | None:
    fields, url = record.headers, _url(record)
    kind, method = (fields.get("warc-type") or "").lower(), request.partition(b" ")[0]
    if not url or kind in ("conversion", "continuation") or method not in (b"", b"GET", b"POST"):
        return None
    if record.block is None:
        return Damage(record.offset, _TOO_LARGE)
    if not (date := _date(fields.get("warc-date"))) or not _WEB_FROM <= date <= now + _CLOCK_ERROR:
        return Damage(record.offset, "the record's date is missing, or cannot be right")
    head, body = _message(record.block, fields.get("content-type") if kind == "resource" else None)
    status = status_of(head)
    if status is None and (head or kind != "revisit"):
        return Damage(record.offset, "the record holds no HTTP response")
    truncated = "length" if fields.get("warc-segment-number") else fields.get("warc-truncated")
    # A redirect or an error says all that matters without the body that it repeats.
    is_revisit = status == 304 or (kind == "revisit" and (status or 200) < 300)
    if kind == "revisit" or is_revisit:
        body, truncated = b"", None if is_revisit else "length"
    digest = sha1_digest(body)
    same = f"{url} {date.isoformat()} {status} {digest}".encode() + split_message(request)[1]
    row = {
        "fetch_id": id_at(date, hashlib.sha256(same).digest()),
        "key": identity(url),
        "fetched_at": date,
        "source": source,
        "source_offset": record.offset,
        "record_id": fields.get("warc-record-id"),
        "source_digest": fields.get("warc-payload-digest") or (None if is_revisit else digest),
        "payload_digest": digest,
    }
    if is_revisit:
        row |= _reference(record, head, request)
    request, head = _redacted(request, head)
    address = fields.get("warc-ip-address")
    return Capture(row, url, address, request, head, body, truncated, is_revisit)


def _message(block: bytes, resource_type: str | None) -> tuple[bytes, bytes]:
    """The final response's head and body. A resource record has only a body."""
    if resource_type is not None:
        return f"HTTP/1.1 200 OK\r\nContent-Type: {resource_type}\r\n\r\n".encode("latin-1"), block
    head, body = split_message(block.lstrip(b"\r\n"))
    while (status_of(head) or 200) < 200 and status_of(body):
        head, body = split_message(body)
    is_whole = not head or head.endswith((b"\n\r\n", b"\n\n"))
    return head if is_whole else head.rstrip(b"\r\n") + b"\r\n\r\n", body


def _reference(record: Record, head: bytes, request: bytes) -> Row:
    """All that a revisit record says about the capture that it repeats."""
    fields, answered, asked = record.headers, parse_headers(head), parse_headers(request)
    url = _url(record, "warc-refers-to-target-uri")
    is_304 = status_of(head) == 304 or "not-modified" in (fields.get("warc-profile") or "")
    return {
        "refers_id": fields.get("warc-refers-to"),
        "refers_key": url
        and hashlib.md5(identity(url).encode(), usedforsecurity=False).hexdigest(),
        "refers_at": _date(fields.get("warc-refers-to-date")),
        "not_modified": is_304,
        "etag": answered.get("etag") or fields.get("warc-etag") or asked.get("if-none-match"),
        "last_modified": answered.get("last-modified") or asked.get("if-modified-since"),
    }


def _redacted(request: bytes, head: bytes) -> tuple[bytes, bytes]:
    """The store never holds credentials, nor a cookie that was given in return for one."""
    asked, posted = split_message(request)
    secret = CREDENTIALS.union(name.lower() for name in _SECRET_HEADER.findall(asked))
    safe = redact(asked, secret) + (b"" if _PASSWORD_FIELD.search(posted) else posted)
    return safe, head if safe == request else redact(head, {b"set-cookie"})


def _url(record: Record, field: str = "warc-target-uri") -> str | None:
    """WARC 1.0's grammar put it in angle brackets, and wget follows that."""
    written = (record.headers.get(field) or "").removeprefix("<").removesuffix(">")
    return resolve(written.encode("latin-1").decode(errors="replace"))


def _date(written: str | None) -> datetime | None:
    try:
        date = datetime.fromisoformat(written or "")
        return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
