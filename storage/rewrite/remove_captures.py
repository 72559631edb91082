"""Copy WARC files without some of their captures. Gzip members are not decompressed."""

import hashlib
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.errors import damaged
from nightcrawl.storage.file_tags import path_for_copy
from nightcrawl.storage.rewrite.revise import Revision, Swap, Update, revise
from nightcrawl.storage.sql import load, registered
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.crawl import FETCHES, WARCS
from nightcrawl.storage.tables.table import LONG, TEXT, Table
from nightcrawl.storage.writer import Rows, Writer

_CHUNK = 16 * 2**20
_COPIES = Table("copies", {**WARCS.columns, "old_file": TEXT, "info_length": LONG})
_EDITED = Table("edited", {"fetch_id": TEXT, "request": pa.binary()})
_MOVE = "(SELECT {} FROM moves WHERE old_file = warc_file AND old_offset = warc_offset)"
_UPDATE_PLACES = Update(
    "warc_file IN (SELECT old_file FROM capture_bytes)",
    {"warc_file": _MOVE.format("new_file"), "warc_offset": _MOVE.format("new_offset")},
)


def remove_captures(
    writer: Writer,
    revisions: Sequence[Revision],
    rows: Rows | None = None,
    requests: Mapping[str, bytes] | None = None,
) -> Swap:
    """In one commit, apply `revisions` and remove the fetches in the table `to_remove`.

    The commit also adds `rows`. `requests` are gzip members to put in the place of request records,
    by `fetch_id`. The files that it replaces stay on disk until they are swept.
    """
    con = writer.con
    edited = _EDITED.rows({"fetch_id": k, "request": v} for k, v in (requests or {}).items())
    with registered(con, edited=edited):
        con.execute(load(__file__, "capture_bytes"))
    plans = con.sql(load(__file__, "copy_plan")).to_arrow_table().to_pylist()
    copies = _COPIES.rows(_copy(writer.store.files, plan) for plan in plans)
    with registered(con, copies=copies):
        con.execute(load(__file__, "moves"))

    pointing = [table for table in TABLES.values() if "warc_file" in table.columns]
    every = {table: Revision(table) for table in pointing}
    every |= {revision.table: revision for revision in revisions}
    every[FETCHES] = replace(every[FETCHES], drop="fetch_id IN (FROM to_remove)")
    every[WARCS] = Revision(WARCS, drop="path IN (SELECT old_file FROM capture_bytes)")
    for table in pointing:
        every[table] = replace(every[table], updates=[*every[table].updates, _UPDATE_PLACES])
    swap = revise(writer, list(every.values()))
    writer.commit(rows, fresh={WARCS: copies}, add=swap.add, drop=swap.drop)
    return swap


def _copy(files: Files, plan: Mapping[str, Any]) -> dict[str, Any]:
    old = plan["old_file"]
    path = path_for_copy(files, old)
    old_name, name = old.rpartition("/")[2], path.rpartition("/")[2]
    try:
        info = zlib.decompress(files.read(old, 0, plan["info_length"]), wbits=31)
    except (FileNotFoundError, zlib.error) as error:
        raise damaged(old) from error
    # The name is in the record's header, which its digest does not cover.
    info = zlib.compress(info.replace(old_name.encode(), name.encode(), 1), wbits=31)
    digest, size = hashlib.sha256(info), len(info)
    with files.create(path) as file:
        file.write(info)
        for chunk in _chunks(files, old, plan["runs"]):
            file.write(chunk)
            digest.update(chunk)
            size += len(chunk)
    written = {"path": path, "size": size, "sha256": digest.hexdigest(), "info_length": len(info)}
    return {**plan, **written}


def _chunks(files: Files, path: str, runs: Sequence[Mapping[str, Any]]) -> Iterator[bytes]:
    for run in runs:
        for offset in range(run["start"], run["stop"], _CHUNK):
            length = min(_CHUNK, run["stop"] - offset)
            if len(chunk := files.read(path, offset, length)) != length:
                raise damaged(path)
            yield chunk
        yield run["request"] or b""
