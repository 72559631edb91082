"""Parse an archived response again, to recover what the fetcher recorded about it."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from nightcrawl.storage.archive.records import Record
from nightcrawl.storage.archive.warc import DOM_PREFIX, DOM_TYPE, RENDERED, ROLE_FIELD, Place
from nightcrawl.storage.backends.files import Files
from nightcrawl.tasks.entry import Role
from nightcrawl.tasks.fetch.outcomes import Outcome, fault_of
from nightcrawl.tasks.fetch.response import ParsedResponse, read_body
from nightcrawl.tasks.fetch.settings import FetchSettings
from nightcrawl.tasks.web.content_type import declared_type, sniff
from nightcrawl.tasks.web.http.exchange import Exchange, FetchError, Headers
from nightcrawl.tasks.web.http.head import parse_headers, split_message
from nightcrawl.tasks.web.http.replay import replay
from nightcrawl.tasks.web.reasons import Reason
from nightcrawl.tasks.web.urls.normalize import host_of, identity
from nightcrawl.tasks.web.urls.probes import is_probe

Row = dict[str, Any]

_CUT_BY = {"length": Reason.TOO_LARGE, "time": Reason.TIMEOUT, "disconnect": Reason.BAD_RESPONSE}


def reparse(files: Files, fetch: Mapping[str, Any], settings: FetchSettings) -> ParsedResponse:
    """`fetch` is a row of `fetches`, perhaps `with_requisites`. A lost capture parses as empty."""
    if not fetch["warc_file"]:
        return ParsedResponse()
    response = replay(files, Place.of(fetch))
    exchange = Exchange(
        fetch["url"],
        body=response.body,
        headers=response.headers,
        media_type=fetch["content_type"] or "",
    )
    role = Role.PAGE if fetch["role"] == RENDERED else fetch["role"]
    requisites = bool(fetch.get("with_requisites"))
    return read_body(exchange, Role(role), settings, requisites=requisites)


def record_id(header: str) -> str:
    return header.removeprefix("<urn:uuid:").removesuffix(">")


def fetch_of(files: Files, path: str, record: Record, settings: FetchSettings) -> Row:
    """The row of `fetches` for a response or revisit record. Its role is a guess."""
    fields, url = record.headers, record.headers["WARC-Target-URI"].removeprefix(DOM_PREFIX)
    if fields.get(ROLE_FIELD) == RENDERED:
        head, status, headers = b"", 200, Headers([("content-type", DOM_TYPE)])
    else:
        head, _ = split_message(record.block)
        status, headers = int(head.split(None, 2)[1]), parse_headers(head)
    place = Place(path, record.offset, len(record.member))
    response = Exchange(url, status=status, headers=headers)
    row: Row = {
        "fetch_id": record_id(fields["WARC-Record-ID"]),
        "key": identity(url),
        "url": url,
        "host": host_of(url),
        "role": fields.get(ROLE_FIELD, Role.PAGE),
        "fetched_at": datetime.fromisoformat(fields["WARC-Date"]),
        "status": status,
        "bytes": len(record.block) - len(head),
        "address": fields.get("WARC-IP-Address"),
        "content_type": _media_type(files, place, headers),
        "payload_digest": fields["WARC-Payload-Digest"],
        "warc_file": path,
        "warc_offset": place.offset,
        "warc_length": place.length,
    }
    if original := fields.get("WARC-Refers-To"):
        outcome = Outcome.NOT_MODIFIED if status == 304 else Outcome.UNCHANGED
        return row | {"outcome": outcome, "refers_to": record_id(original)}
    if status == 304:  # of a rendered page, or of what it was made from
        return row | {"outcome": Outcome.NOT_MODIFIED}
    if is_probe(row["key"]):
        return row | {"outcome": Outcome.OK if status == 200 else Outcome.SKIPPED}
    if response.location:
        return row | {"outcome": Outcome.REDIRECT, "location": response.location}
    if fault := fault_of(response):
        return row | {"outcome": Outcome.FAILED, "reason": fault.reason, "error": fault.detail}
    if (cut := fields.get("WARC-Truncated")) == "unspecified":  # a body that was not to be kept
        return row | {"outcome": Outcome.SKIPPED}
    if cut or status >= 300 or status == 206:
        reason = _CUT_BY.get(cut or "", Reason.BAD_RESPONSE)
        return row | {"outcome": Outcome.FAILED, "reason": reason}
    target = ROLE_FIELD not in fields and reparse(files, row, settings).refresh
    if target and identity(target) != row["key"]:
        return row | {"outcome": Outcome.REDIRECT, "location": target}
    return row | {"outcome": Outcome.OK}


def _media_type(files: Files, place: Place, headers: Headers) -> str | None:
    if declared := declared_type(headers.getlist("content-type")):
        return declared
    try:
        return sniff(body) if (body := replay(files, place).body) else None
    except FetchError:
        return None
