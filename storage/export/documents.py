"""`documents`, whole or as the upserts and deletes that bring an earlier copy level with it.

The `changes` view cannot tell these: a page also enters and leaves `documents` as a duplicate, by
noindex, by reprocessing and by a purge. So they come from a cursor, which lists a digest of every
row that was exported, or from the numbers of the commits that wrote the rows.
"""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.errors import InputError
from nightcrawl.storage.export.selection import Selection
from nightcrawl.storage.manifest import Manifest
from nightcrawl.storage.sql import load, registered
from nightcrawl.storage.tables.crawl import ERASED
from nightcrawl.storage.views import revisions

_CURSOR = pa.schema({"page_id": pa.string(), "digest": pa.string()})
# A page appears once at most, so the order of the rows does not matter.
_OPERATIONS = """
SELECT 'upsert' AS op, * FROM exported SEMI JOIN touched USING (page_id)
UNION ALL BY NAME
SELECT 'delete' AS op, page_id FROM touched WHERE NOT present"""


class Documents:
    """`con` must show `commit`, and serves one export."""

    def __init__(
        self,
        con: duckdb.DuckDBPyConnection,
        files: Files,
        commit: Manifest,
        selection: Selection,
        columns: Sequence[str] = (),
    ) -> None:
        self._con, self._files, self._commit = con, files, commit
        selection.define(con)
        known = con.table("documents").columns
        if unknown := [name for name in columns if name not in known]:
            raise InputError(
                f"`documents` has no column {unknown[0]!r}. Its columns are {', '.join(known)}."
            )
        names = ", ".join(f'"{name}"' for name in dict.fromkeys(["page_id", *(columns or known)]))
        con.execute(
            f"CREATE VIEW exported AS SELECT {names} FROM documents "
            "WHERE on_site(host, url) AND tagged(tags)"
        )

    def whole(self) -> duckdb.DuckDBPyRelation:
        return self._con.table("exported")

    def since_cursor(self, path: Path) -> duckdb.DuckDBPyRelation:
        """Exactly the rows that differ from those of the export that saved the cursor."""
        self._digest()
        with registered(self._con, cursor=_read_cursor(path)):
            self._con.execute(load(__file__, "since_cursor"))
        return self._con.sql(_OPERATIONS)

    def since_time(self, time: datetime) -> duckdb.DuckDBPyRelation:
        """Every row that may differ from a copy made at `time` or later, and perhaps more."""
        revisions.create(self._con, self._files, self._commit)
        revisions.show(self._con, self._files, self._commit, ERASED.name)
        self._con.execute(load(__file__, "since_time"), {"time": time})
        return self._con.sql(_OPERATIONS)

    def save_cursor(self, path: Path) -> None:
        self._digest()
        with path.open("wb") as file, pq.ParquetWriter(file, _CURSOR, compression="zstd") as out:
            for batch in self._con.table("digests").to_arrow_reader():
                out.write(batch.cast(_CURSOR))

    def _digest(self) -> None:
        self._con.execute(
            "CREATE TABLE IF NOT EXISTS digests AS "
            "SELECT page_id, md5(to_json(e)::VARCHAR) AS digest FROM exported e"
        )


def _read_cursor(path: Path) -> pa.Table:
    try:
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file)
            if parquet.schema_arrow.names == _CURSOR.names:
                return parquet.read()
    except PermissionError:
        raise
    except (pa.ArrowException, OSError):
        pass
    raise InputError(f"{path} is not a cursor. Give --since a file that --save-cursor wrote.")
