"""Check one WARC file against its rows in `warcs` and `fetches`."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

from nightcrawl.storage.archive.records import Record, records
from nightcrawl.storage.archive.warc import sha1_digest
from nightcrawl.storage.backends.files import Files, read_chunks
from nightcrawl.storage.verify import Damage

Row = Mapping[str, Any]


def check_file(files: Files, listed: Row, captures: list[Row] | None) -> Damage | None:
    """`captures` are the file's rows of `fetches`, or None if that table cannot be trusted."""
    path, expected = listed["path"], {row["warc_offset"]: row for row in captures or ()}
    digest, size = hashlib.sha256(), 0

    def chunks() -> Iterator[bytes]:
        nonlocal size
        for chunk in read_chunks(files, path):
            digest.update(chunk)
            size += len(chunk)
            yield chunk

    stream, faults = chunks(), []
    try:
        for record in records(stream):
            row = expected.pop(record.offset, None)
            if fault := own_fault(record) or (captures is not None and _mismatch(record, row)):
                faults.append(f"the record at offset {record.offset:,} {fault}")
        for _ in stream:  # past a broken member, the rest still counts towards the sha256
            pass
    except FileNotFoundError:
        return Damage(path, f"is missing{_naming(captures or [])}")
    # One broken member hides those after it, so look for each where its row says that it is.
    lost = [row for row in expected.values() if not _is_intact(files, path, row)]
    if size != listed["size"]:
        faults.insert(0, f"has {size:,} bytes, and {listed['size']:,} were written")
    elif digest.hexdigest() != listed["sha256"]:
        faults.insert(0, "does not have the sha256 that it was written with")
    elif lost:
        faults.insert(0, "has no such record where `fetches` points")
    if not faults:
        return None
    return Damage(path, "; ".join(faults[:3]) + _naming(lost))


def own_fault(record: Record) -> str | None:
    if record.headers.get("Content-Length") != str(len(record.block)):
        return "is not as long as it says"
    if record.headers.get("WARC-Block-Digest") != sha1_digest(record.block):
        return "does not match its block digest"
    return None


def _mismatch(record: Record, row: Row | None) -> str | None:
    if row is None:
        is_capture = record.headers.get("WARC-Type") in ("response", "revisit", "resource")
        return "has no row in `fetches`" if is_capture else None
    wanted = {
        "WARC-Record-ID": f"<urn:uuid:{row['fetch_id']}>",
        "WARC-Payload-Digest": row["payload_digest"],
        "WARC-Refers-To": row["refers_to"] and f"<urn:uuid:{row['refers_to']}>",
    }
    differing = [name for name, value in wanted.items() if record.headers.get(name) != value]
    if len(record.member) != row["warc_length"]:
        differing.append("length")
    return f"differs from its row of `fetches` in {', '.join(differing)}" if differing else None


def _is_intact(files: Files, path: str, row: Row) -> bool:
    try:
        member = files.read(path, row["warc_offset"], row["warc_length"])
    except OSError:
        return False
    record = next(records([member]), None)
    return record is not None and not (own_fault(record) or _mismatch(record, row))


def _naming(captures: list[Row]) -> str:
    urls = list(dict.fromkeys(row["url"] for row in captures))
    more = f" and {len(urls) - 5:,} more" if urls[5:] else ""
    return f"; lost are captures of {', '.join(urls[:5])}{more}" if urls else ""
