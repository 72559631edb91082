"""Export `documents` whole, or as the upserts and deletes that update an earlier copy.

The `changes` view is not enough: a page also enters and leaves `documents` as a duplicate, by
noindex, by reprocessing and by a purge. So the differences come from a cursor, which lists a digest
of every exported row, or from the numbers of the commits that wrote the rows.
"""

import os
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
FROM (
    FROM {kept} kept ANTI JOIN {sent} sent USING ({ids})
    UNION ALL BY NAME SELECT {ids}, {values} FROM {sent} sent LEFT JOIN digests USING ({ids})
) WHERE digest NOTNULL OR file NOTNULL"""
_APPLIED = "digests.digest, digests.content, getvariable('output')::TEXT AS file"
_UNCONFIRMED = "'' AS digest, '' AS content"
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
        # The tables of the rows that the consumer has or is taken to have, and of those it is sent.
        self._kept = self._sent = "digests"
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

    def since_cursor(self, path: Path, output: Path | None = None) -> duckdb.DuckDBPyRelation:
        """The rows in which the cursor's consumer may differ. With no such file, all rows.

        They include the rows of an earlier export that is still at `output`, and will be lost.
        """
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
            self._forget_removed_files(path)
        sql = load(__file__, "since_cursor").format(ids=quoted(self._ids))
        overwritten = _seen_from(path, output)
        self._con.execute(
            sql, {"content_only": self._shape.content_only, "overwritten": overwritten}
        )
        self._kept, self._sent = "saved", "touched"
        return self._con.sql(_OPERATIONS.format(ids=quoted(self._ids)))

    def count_repeats(self) -> int:
        """After `since_cursor`, the number of rows that the file at `output` has carried."""
        return len(self._con.sql("FROM touched WHERE is_repeat"))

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
        self._sent = "touched"
        return self._con.sql(_OPERATIONS.format(ids="page_id"))

    def save_unconfirmed(self, path: Path) -> None:
        """After `since_cursor`, write a cursor in which the rows to be sent have empty digests."""
        cursor.write(path, self._next_cursor(_UNCONFIRMED), self._saved_options)

    def save_cursor(self, path: Path, output: Path | None = None) -> None:
        """Write the cursor of a consumer that has applied every row, or has them in `output`."""
        self._digest()
        self._con.execute("SET VARIABLE output = ?", [_seen_from(path, output)])
        cursor.write(path, self._next_cursor(_APPLIED), self._options)

    def _next_cursor(self, values: str) -> duckdb.DuckDBPyRelation:
        sql = _CURSOR.format(ids=quoted(self._ids), kept=self._kept, sent=self._sent, values=values)
        return self._con.sql(sql)

    def _forget_removed_files(self, path: Path) -> None:
        """A consumer confirms a load by deleting, moving or emptying its file."""
        named = self._con.sql("SELECT DISTINCT file FROM saved WHERE file NOTNULL").fetchall()
        files = {name: path.resolve().parent / name for (name,) in named}
        gone = [
            name for name, file in files.items() if not (file.is_file() and file.stat().st_size)
        ]
        self._con.execute(
            "UPDATE saved SET file = NULL WHERE file IN (SELECT unnest(?::TEXT[]))", [gone]
        )

    def _digest(self) -> None:
        content = quoted(name for name in self._names if name != "fetched_at")
        self._con.execute(
            f"CREATE TABLE IF NOT EXISTS digests AS SELECT {quoted(self._ids)}, "
            f"md5(to_json(e)::VARCHAR) AS digest, md5(json_array({content})::VARCHAR) AS content "
            "FROM exported e; CREATE TABLE IF NOT EXISTS saved AS "
            "SELECT *, NULL::TEXT AS file FROM digests LIMIT 0"
        )


def _seen_from(cursor: Path, output: Path | None) -> str | None:
    """A relative path, so that a cursor and its output can be moved together."""
    if output is None:
        return None
    return os.path.relpath(output.expanduser().resolve(), cursor.resolve().parent)
