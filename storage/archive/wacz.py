"""The table `captures` as a WACZ 1.1.1 package, streamed into a ZIP file."""

import gzip
import hashlib
import json
import struct
import zipfile
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

import duckdb

from nightcrawl.storage.archive import cdxj, warc_export
from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.sql import load

_WARC = PurePosixPath("archive/data.warc.gz")
_INDEX = PurePosixPath("indexes/index.cdx.gz")
_BATCH_ROWS = 10_000
_BLOCK_LINES = 1024


def write(
    con: duckdb.DuckDBPyConnection, files: Files, path: Path, *, title: str, software: str
) -> None:
    now = datetime.now(UTC)
    with zipfile.ZipFile(path, "w") as zipped:
        add = partial(_add, zipped, now)
        blocks = [f"!meta 0 {json.dumps({'format': 'cdxj-gzip-1.0', 'filename': _INDEX.name})}\n"]
        package = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "title": title,
            "created": f"{now:%Y-%m-%dT%H:%M:%SZ}",
            "software": software,
            "resources": [
                add(_WARC, warc_export.members(con, files, _WARC.name)),
                add(_INDEX, _index(cdxj.lines(con, warc_export.PLACES.name), blocks)),
                add("indexes/index.idx", map(str.encode, blocks)),
                add("pages/pages.jsonl", _pages(con)),
            ],
        }
        listed = add("datapackage.json", [json.dumps(package, indent=2).encode()])
        digest = {"path": listed["path"], "hash": listed["hash"]}
        add("datapackage-digest.json", [json.dumps(digest).encode()])


def _add(
    zipped: zipfile.ZipFile, now: datetime, name: str | PurePosixPath, chunks: Iterable[bytes]
) -> dict[str, Any]:
    path = PurePosixPath(name)
    info = zipfile.ZipInfo(str(path), now.timetuple()[:6])
    info.external_attr = 0o644 << 16
    # Readers seek within the gzip files, so ZIP must not compress them again.
    info.compress_type = zipfile.ZIP_STORED if path.suffix == ".gz" else zipfile.ZIP_DEFLATED
    # The size is not known yet, so the local header gets a ZIP64 field. ReplayWeb.page looks for
    # extra fields there only if the central directory has some too. This one is the time in UTC.
    info.extra = struct.pack("<2sHBL", b"UT", 5, 1, int(now.timestamp()))
    digest = hashlib.sha256()
    with zipped.open(info, "w", force_zip64=True) as member:
        for chunk in chunks:
            member.write(chunk)
            digest.update(chunk)
    sha256 = f"sha256:{digest.hexdigest()}"
    return {"name": path.name, "path": str(path), "hash": sha256, "bytes": info.file_size}


def _index(lines: Iterator[str], blocks: list[str]) -> Iterator[bytes]:
    """Yield the index as gzip members, each listed in `blocks` so a reader can seek to it."""
    offset = 0
    while block := list(islice(lines, _BLOCK_LINES)):
        data = gzip.compress("".join(block).encode(), mtime=0)
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        entry = json.dumps({"offset": offset, "length": len(data), "digest": digest})
        key, timestamp, _ = block[0].split(" ", 2)
        blocks.append(f"{key} {timestamp} {entry}\n")
        offset += len(data)
        yield data


def _pages(con: duckdb.DuckDBPyConnection) -> Iterator[bytes]:
    yield b'{"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}\n'
    con.execute(load(__file__, "pages"))
    while rows := con.fetchmany(_BATCH_ROWS):
        yield "".join(f"{page}\n" for (page,) in rows).encode()
