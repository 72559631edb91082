"""Export `documents` whole, or as the upserts and deletes that update an earlier copy.

The `changes` view is not enough: a page also enters and leaves `documents` as a duplicate, by
noindex, by reprocessing and by a purge. So the differences come from a cursor, which lists a digest
of every exported row, or from the numbers of the commits that wrote the rows.
"""

from datetime import datetime
from pathlib import Path

import duckdb

from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.errors import InputError
from nightcrawl.storage.export import cursor
from nightcrawl.storage.export.selection import Selection
from nightcrawl.storage.export.shape import CHUNKS, Shape
from nightcrawl.storage.manifest import Manifest
from nightcrawl.storage.sql import load, query, quoted, registered
from nightcrawl.storage.tables.crawl import ERASED
from nightcrawl.storage.views import revisions

_USUAL_CHUNK = 2000
# A row appears once at most, so their order does not matter.
_OPERATIONS = """
SELECT 'upsert' AS op, * FROM exported SEMI JOIN touched USING ({ids})
UNION ALL BY NAME
SELECT 'delete' AS op, {ids} FROM touched WHERE NOT present"""
# The next cursor. A row that is not sent keeps the digest of what the consumer has.
_CURSOR = """
FROM saved ANTI JOIN touched USING ({ids})
UNION ALL BY NAME {sent}"""
_APPLIED = "FROM digests SEMI JOIN touched USING ({ids})"
_UNCONFIRMED = "SELECT {ids}, '' AS digest, '' AS content FROM touched"
_UNEDITED = """
DELETE FROM touched WHERE present AND page_id IN (SELECT page_id FROM selected
    WHERE last_changed_at < $time AND url NOT IN (SELECT url FROM changes WHERE seen_at >= $time))
"""


class Documents:
    """One export. `con` must show `commit`, and cannot be used for another export."""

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
        size = (shape.chunk_size or _USUAL_CHUNK) if shape.chunks else None
        self._options = cursor.Options(
            sorted({*selection.hosts, *selection.prefixes}),
            sorted(set(selection.tags)),
            size,
            sorted(set(shape.columns)),
            sorted(self._names),
        )
        self._saved_options: cursor.Options | None = self._options
        self._is_compared = False
        source = "selected"
        if size:
            from nightcrawl.storage.export import chunk_rows

            chunk_rows.create(con, size)
            source = "chunks"
            if added := [name for name in self._names if name not in CHUNKS.columns]:
                source += f" JOIN (SELECT page_id, {quoted(added)} FROM selected) USING (page_id)"
        con.execute(f"CREATE VIEW exported AS SELECT {quoted(self._names)} FROM {source}")

    def whole(self) -> duckdb.DuckDBPyRelation:
        return self._con.table("exported")

    def since_cursor(self, path: Path) -> duckdb.DuckDBPyRelation:
        """The rows in which the cursor's consumer may differ. With no such file, all rows."""
        self._digest()
        if path.exists():
            saved, self._saved_options = cursor.read(path, self._ids)
            if self._saved_options and (other := self._options.differences(self._saved_options)):
                raise InputError(
                    f"{path} is the cursor of another export: {'; '.join(other)}. "
                    f"Give the same options as then, {cursor.START_OVER}."
                )
            with registered(self._con, cursor=saved):
                self._con.execute("INSERT INTO saved BY NAME FROM cursor")
        sql = load(__file__, "since_cursor").format(ids=quoted(self._ids))
        self._con.execute(sql, {"content_only": self._shape.content_only})
        self._is_compared = True
        return self._con.sql(_OPERATIONS.format(ids=quoted(self._ids)))

    def require_own_pages(self, path: Path) -> None:
        """After `since_cursor`, refuse a cursor whose pages are of another store or selection."""
        [pages] = query(self._con, load(__file__, "cursor_pages"), {}).to_pylist()
        if pages["held"] and not pages["known"]:
            raise InputError(
                f"{path} is the cursor of another store: {self._files.location} has never had "
                f"any of its pages. Name the same store as then, {cursor.START_OVER}."
            )
        if not self._saved_options and (url := pages["off_site"] or pages["untagged"]):
            raise InputError(
                f"{path} is the cursor of another export: it has {url}, which this site or tag "
                f"leaves out. Give the same options as then, {cursor.START_OVER}."
            )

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

    def save_unconfirmed(self, path: Path) -> None:
        """After `since_cursor`, write a cursor in which the rows to be sent have empty digests."""
        cursor.write(path, self._next_cursor(_UNCONFIRMED), self._saved_options)

    def save_cursor(self, path: Path) -> None:
        """Write the cursor of a consumer that has applied every row."""
        self._digest()
        rows = self._next_cursor(_APPLIED) if self._is_compared else self._con.table("digests")
        cursor.write(path, rows, self._options)

    def _next_cursor(self, sent: str) -> duckdb.DuckDBPyRelation:
        ids = quoted(self._ids)
        return self._con.sql(_CURSOR.format(ids=ids, sent=sent.format(ids=ids)))

    def _digest(self) -> None:
        content = quoted(name for name in self._names if name != "fetched_at")
        self._con.execute(
            f"CREATE TABLE IF NOT EXISTS digests AS SELECT {quoted(self._ids)}, "
            f"md5(to_json(e)::VARCHAR) AS digest, md5(json_array({content})::VARCHAR) AS content "
            "FROM exported e; CREATE TABLE IF NOT EXISTS saved AS FROM digests LIMIT 0"
        )
