"""A cursor file: the id and digest of each row that a consumer has, and the export's options.

A row has an empty digest if it was sent but the consumer may not have applied it. That digest
matches nothing, so the next export sends an upsert or a delete for the row.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from nightcrawl.storage.errors import InputError

_FIELD = b"nightcrawl"
START_OVER = "or empty your copy and start a new cursor file"


@dataclass(frozen=True, slots=True)
class Options:
    """The options of an export that decide which rows there are, and what they hold."""

    sites: list[str]
    tags: list[str]
    chunk_size: int | None
    columns: list[str]  # as they were asked for
    names: list[str]  # of the resulting columns; a new release may add some

    def differences(self, saved: "Options") -> list[str]:
        pairs = {
            "site": (saved.sites, self.sites),
            "tag": (saved.tags, self.tags),
            "chunk size": ([str(saved.chunk_size)], [str(self.chunk_size)]),
        }
        if saved.names != self.names:
            pairs["columns"] = saved.columns, self.columns
        return [
            f"{name} was {_shown(then)} and is now {_shown(now)}"
            for name, (then, now) in pairs.items()
            if then != now
        ]


def _shown(values: list[str]) -> str:
    return ", ".join(values) or "not given"


def read(path: Path, ids: list[str]) -> tuple[pa.Table, Options | None]:
    """Cursors from release 0.2 have no options, and those from 0.1 have no `content` either."""
    names = []
    try:
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file)
            names = [name for name in parquet.schema_arrow.names if name != "content"]
            if names == [*ids, "digest"]:
                rows, options = parquet.read(), (parquet.schema_arrow.metadata or {}).get(_FIELD)
                if "content" not in rows.column_names:
                    rows = rows.append_column("content", pa.nulls(rows.num_rows, pa.string()))
                return rows, Options(**json.loads(options)) if options else None
    except PermissionError:
        raise
    except (pa.ArrowException, OSError):
        pass
    if names[-2:] == ["page_id", "digest"]:
        kind = "chunks" if "chunk_id" in names else "whole documents"
        raise InputError(f"{path} is a cursor for {kind}. Export those, {START_OVER}.")
    raise InputError(f"{path} is not a cursor. Give --since a file that --save-cursor wrote.")


def write(path: Path, rows: duckdb.DuckDBPyRelation, options: Options | None) -> None:
    metadata = {_FIELD: json.dumps(asdict(options))} if options else None
    schema = pa.schema(dict.fromkeys(rows.columns, pa.string()), metadata)
    with path.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as out:
        for batch in rows.to_arrow_reader():
            out.write(batch.cast(schema))
