"""`documents`, whole or as the upserts and deletes that bring an earlier copy level with it.

The `changes` view cannot tell these: a page also enters and leaves `documents` as a duplicate, by
noindex, by reprocessing and by a purge. So they come from a cursor, which lists a digest of every
row that was exported, or from the numbers of the commits that wrote the rows.
"""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.errors import InputError
from nightcrawl.storage.export.selection import Selection
from nightcrawl.storage.export.shape import CHUNKS, Shape
from nightcrawl.storage.manifest import Manifest
from nightcrawl.storage.sql import load, registered
from nightcrawl.storage.tables.crawl import ERASED
from nightcrawl.storage.views import revisions

_USUAL_CHUNK = 2000
# A row appears once at most, so their order does not matter.
_OPERATIONS = """
SELECT 'upsert' AS op, * FROM exported SEMI JOIN touched USING ({ids})
UNION ALL BY NAME
SELECT 'delete' AS op, {ids} FROM touched WHERE NOT present"""
_UNEDITED = """
DELETE FROM touched WHERE present AND page_id IN (SELECT page_id FROM selected
    WHERE last_changed_at < $time AND url NOT IN (SELECT url FROM changes WHERE seen_at >= $time))
"""


class Documents:
    """`con` must show `commit`, and serves one export."""

    def __init__(
        self,
        con: duckdb.DuckDBPyConnection,
        files: Files,
        commit: Manifest,
        selection: Selection,
        shape: Shape,
    ) -> None:
        self._con, self._files, self._commit, self._shape = con, files, commit, shape
        self._ids = ["chunk_id", "page_id"] if shape.chunks else ["page_id"]
        selection.show_documents(con)
        self._names = list(dict.fromkeys([*self._ids, *shape.names(con.table("selected").columns)]))
        source = "selected"
        if shape.chunks:
            from nightcrawl.storage.export import chunk_rows

            chunk_rows.create(con, shape.chunk_size or _USUAL_CHUNK)
            source = "chunks"
            if added := [name for name in self._names if name not in CHUNKS.columns]:
                source += f" JOIN (SELECT page_id, {_listed(added)} FROM selected) USING (page_id)"
        con.execute(f"CREATE VIEW exported AS SELECT {_listed(self._names)} FROM {source}")

    def whole(self) -> duckdb.DuckDBPyRelation:
        return self._con.table("exported")

    def since_cursor(self, path: Path) -> duckdb.DuckDBPyRelation:
        """Exactly the rows that differ from those of the export that saved the cursor, if any."""
        self._digest()
        saved = _read_cursor(path, self._ids) if path.exists() else None
        if saved is None:
            saved = self._con.sql("FROM digests LIMIT 0").to_arrow_table()
        by_content = self._shape.content_only and "content" in saved.column_names
        sql = load(__file__, "since_cursor").format(
            ids=_listed(self._ids), digest="content" if by_content else "digest"
        )
        with registered(self._con, cursor=saved):
            self._con.execute(sql)
        return self._con.sql(_OPERATIONS.format(ids=_listed(self._ids)))

    def since_time(self, time: datetime) -> duckdb.DuckDBPyRelation:
        """Every row that may differ from a copy made at `time` or later, and perhaps more."""
        if self._shape.chunks:
            raise InputError(
                "A date cannot tell which chunks you hold. Export once with --save-cursor FILE, "
                "and give --since that file."
            )
        revisions.create(self._con, self._files, self._commit)
        revisions.show(self._con, self._files, self._commit, ERASED.name)
        self._con.execute(load(__file__, "since_time"), {"time": time})
        if self._shape.content_only:
            self._con.execute(_UNEDITED, {"time": time})
        return self._con.sql(_OPERATIONS.format(ids="page_id"))

    def save_cursor(self, path: Path) -> None:
        self._digest()
        schema = pa.schema(dict.fromkeys([*self._ids, "digest", "content"], pa.string()))
        with path.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as out:
            for batch in self._con.table("digests").to_arrow_reader():
                out.write(batch.cast(schema))

    def _digest(self) -> None:
        content = _listed(name for name in self._names if name != "fetched_at")
        self._con.execute(
            f"CREATE TABLE IF NOT EXISTS digests AS SELECT {_listed(self._ids)}, "
            f"md5(to_json(e)::VARCHAR) AS digest, md5(json_array({content})::VARCHAR) AS content "
            "FROM exported e"
        )


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _read_cursor(path: Path, ids: list[str]) -> pa.Table:
    names = []
    try:
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file)
            names = [name for name in parquet.schema_arrow.names if name != "content"]
            if names == [*ids, "digest"]:
                return parquet.read()
    except PermissionError:
        raise
    except (pa.ArrowException, OSError):
        pass
    if names[-2:] == ["page_id", "digest"]:
        kind = "chunks" if "chunk_id" in names else "whole documents"
        raise InputError(f"{path} is a cursor for {kind}. Export those, or start another cursor.")
    raise InputError(f"{path} is not a cursor. Give --since a file that --save-cursor wrote.")
