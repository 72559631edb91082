"""Error and parking pages in an imported archive, whose site can no longer be asked.

The evidence is one short text in the place of several pages' different texts.
"""

from collections import defaultdict

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import query
from nightcrawl.tasks.changes.outages.signature import MANY, Row
from nightcrawl.tasks.extract.content import Quality
from nightcrawl.tasks.web.urls.normalize import origin_of

_KNOWN = """SELECT DISTINCT origin, wording FROM stored.held
    SEMI JOIN seen USING (origin, wording) WHERE label NOTNULL"""


def label_error_pages(con: DuckDBPyConnection, rows: list[Row], rewritten: dict[str, Row]) -> None:
    """Give such rows the quality of an error page. `rewritten` has signatures, by fetch."""
    groups = defaultdict[tuple[str, str], list[Row]](list)
    for seen in rows:
        if seen["imported"] and (found := rewritten.get(seen["fetch_id"], {})).get("suspicion"):
            groups[origin_of(seen["key"]), found["wording"]].append(seen)
    if not groups:
        return
    origins, wordings = zip(*groups, strict=True)
    stored = query(con, _KNOWN, {"seen": pa.table({"origin": origins, "wording": wordings})})
    known = {(row["origin"], row["wording"]) for row in stored.to_pylist()}
    for text, group in groups.items():
        if text in known or len({rewritten[one["fetch_id"]]["replaces"] for one in group}) >= MANY:
            for seen in group:
                seen["quality"] = Quality.CHALLENGE.value
