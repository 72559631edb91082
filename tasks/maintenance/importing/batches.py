"""Cut captures into batches to copy: those that are new, and revisits whose original has come."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import pyarrow as pa

from nightcrawl.storage.key_ranges import KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import FETCHES
from nightcrawl.storage.tables.imports import IMPORTS
from nightcrawl.tasks.maintenance.importing.captures import Capture, status_of

_AT_ONCE = 2000  # captures
# An export of this very store has its own ids as record ids.
_KNOWN = """
    SELECT fetch_id FROM batch WHERE fetch_id IN (SELECT fetch_id FROM near.imports)
        OR fetch_id IN (SELECT fetch_id FROM near.fetches SEMI JOIN batch USING (key))
        OR record_id[11:-2] IN (SELECT fetch_id FROM near.fetches SEMI JOIN batch USING (key))
"""
_DIRECTIVES = re.compile(rb"^(?:x-robots-tag|refresh|tdm-reservation)", re.I | re.M)
_OF_MESSAGE = "url", "address", "request", "head"


def in_batches(captures: Iterable[Capture], most_bytes: int) -> Iterator[list[Capture]]:
    batch, size = list[Capture](), 0
    for capture in captures:
        batch.append(capture)
        size += len(capture.body) + len(capture.head) + len(capture.request)
        if size >= most_bytes or len(batch) == _AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def unknown(reader: Reader, batch: list[Capture], under_way: set[str]) -> list[Capture]:
    """Those that the store lacks, and whose ids are not `under_way`. Each is there once."""
    by_id = {capture.row["fetch_id"]: capture for capture in batch}
    rows: pa.Table = IMPORTS.rows(capture.row for capture in by_id.values())
    near = KeyRanges.of_keys(rows["key"], rows["fetch_id"])
    known = reader.query(_KNOWN, {"batch": rows}, near=near)["fetch_id"].to_pylist()
    old = under_way.union(known)
    return [capture for fetch_id, capture in by_id.items() if fetch_id not in old]


def as_revisits(reader: Reader, batch: list[Capture]) -> list[Capture]:
    """Store a body once, as the fetcher does: a capture that repeats one becomes a revisit."""
    rows = FETCHES.rows(
        capture.row
        for capture in batch
        if status_of(capture.head) == 200 and not (capture.is_revisit or capture.truncated)
        if not (_DIRECTIVES.search(capture.head) or capture.request.startswith(b"POST "))
    )
    sql, near = load(__file__, "repeats"), KeyRanges.of_keys(rows["key"])
    found = reader.query(sql, {"batch": rows}, near=near).to_pylist()
    originals = {row["repeat_id"]: row for row in found}
    return [
        replace(capture, body=b"", is_revisit=True, original=original)
        if (original := originals.get(capture.row["fetch_id"]))
        else capture
        for capture in batch
    ]


def resolved_revisits(reader: Reader) -> Iterator[Capture]:
    """The waiting revisit records whose originals the store has now. The caller may commit."""
    reader.con.execute(load(__file__, "originals"))
    sql = "FROM resolved WHERE number > $first AND number <= $last ORDER BY number"
    for first in range(0, len(reader.con.table("resolved")), _AT_ONCE):
        for row in query(reader.con, sql, {}, first=first, last=first + _AT_ONCE).to_pylist():
            original, message = row.pop("original"), {name: row.pop(name) for name in _OF_MESSAGE}
            yield Capture(row, **message, is_revisit=True, original=original)
    reader.con.execute("DROP TABLE resolved")
