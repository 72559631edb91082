"""The table `captures` as one WARC, which replays right whichever tool indexes it."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import duckdb

from nightcrawl.storage.archive.records import Record, WarcFile
from nightcrawl.storage.archive.warc import sha1_digest
from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.sql import load
from nightcrawl.storage.tables.crawl import PLACE_COLUMNS
from nightcrawl.storage.tables.table import TEXT, Table

PLACES = Table("places", {"fetch_id": TEXT, **PLACE_COLUMNS})
_BATCH_ROWS = 10_000


def write(con: duckdb.DuckDBPyConnection, files: Files, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(members(con, files, path.name))


def members(con: duckdb.DuckDBPyConnection, files: Files, name: str) -> Iterator[bytes]:
    """Yield the gzip members of the WARC `name`. The captures' offsets in it go in `PLACES`."""
    con.from_arrow(PLACES.rows([])).create(PLACES.name)
    size, current, described = 0, None, set[str]()
    with con.cursor() as reader:
        reader.execute(load(__file__, "export_order"))
        while rows := reader.fetchmany(_BATCH_ROWS):
            places = []
            for path, offset, fetch_id, head_misleads in rows:
                if path != current:
                    current, source = path, WarcFile(files, path)
                    size += len(warcinfo := _warcinfo(source, is_repeat=path in described))
                    described.add(path)
                    yield warcinfo
                response, request = source.capture(fetch_id, offset)
                metadata = b""
                if head_misleads:
                    response, metadata = _without_head(source.record(offset))
                place = fetch_id, name, size, len(response)
                places.append(dict(zip(PLACES.columns, place, strict=True)))
                size += len(response) + len(request) + len(metadata)
                yield from (response, request, metadata)
            con.from_arrow(PLACES.rows(places)).insert_into(PLACES.name)


def _warcinfo(source: WarcFile, *, is_repeat: bool) -> bytes:
    """It describes the records up to the next one. No two records may share an id."""
    if not is_repeat:
        return source.warcinfo()
    record = source.record(0)
    return _member(record.headers | {"WARC-Record-ID": f"<urn:uuid:{new_id()}>"}, record.block)


def _without_head(revisit: Record) -> tuple[bytes, bytes]:
    """The revisit record with no block (WARC 1.1 6.7), and a metadata record that has the block.

    Replay tools then take the original's status and headers along with its body.
    """
    fields = revisit.headers
    bare = {name: fields[name] for name in fields if name not in ("Content-Type", "WARC-Truncated")}
    metadata = {
        "WARC-Type": "metadata",
        "WARC-Record-ID": f"<urn:uuid:{new_id()}>",
        "WARC-Date": fields["WARC-Date"],
        # Under the page's own URL, pywb would replay this record in its place.
        "WARC-Target-URI": f"urn:head:{fields['WARC-Target-URI']}",
        "WARC-Concurrent-To": fields["WARC-Record-ID"],
        "Content-Type": "message/http",
    }
    return _member(bare, b""), _member(metadata, revisit.block)


def _member(headers: dict[str, str], block: bytes) -> bytes:
    fields = headers | {"WARC-Block-Digest": sha1_digest(block), "Content-Length": str(len(block))}
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return gzip.compress(f"WARC/1.1\r\n{head}\r\n".encode() + block + b"\r\n\r\n", mtime=0)
