"""A CDXJ index of the table `captures`, sorted as replay tools need it."""

import json
from collections.abc import Iterator
from typing import Any

import duckdb
import pyarrow as pa
from surt import surt

from nightcrawl.storage.sql import load

_BATCH_ROWS = 10_000


def lines(con: duckdb.DuckDBPyConnection, places: str | None = None) -> Iterator[str]:
    """`places` names the table of an exported WARC's offsets. Without it, they are the store's."""
    con.execute("CREATE TABLE index_lines (line VARCHAR)")
    with con.cursor() as reader:
        given = {"places": places or "captures", "in_store": places is None}
        entries = reader.execute(load(__file__, "entries"), given)
        names = [column[0] for column in entries.description]
        while rows := entries.fetchmany(_BATCH_ROWS):
            batch = [_line(**dict(zip(names, row, strict=True))) for row in rows]
            con.from_arrow(pa.table({"line": batch})).insert_into("index_lines")
        ordered = reader.execute("FROM index_lines ORDER BY line")
        while rows := ordered.fetchmany(_BATCH_ROWS):
            yield from (line for (line,) in rows)


def _line(timestamp: str, posted: str | None, **fields: Any) -> str:
    url = fields["url"]
    if posted is not None:
        url += f"{'&' if '?' in url else '?'}__wb_method=post&{posted}"
        fields |= {"method": "POST", "requestBody": posted}
    block = json.dumps({name: str(value) for name, value in fields.items() if value is not None})
    return f"{_key(url)} {timestamp} {block}\n"


def _key(url: str) -> str:
    try:
        return str(surt(url))
    except ValueError:  # replay tools fall back in the same way
        return url
