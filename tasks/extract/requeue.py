"""Queue what is in the archive for extraction again."""

from collections.abc import Mapping

import pyarrow as pa

from nightcrawl.storage.sql import load, registered
from nightcrawl.storage.tables.table import TEXT
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.storage.writer import Writer

_ROWS_A_FILE = 150


def requeue(writer: Writer, selectors: Mapping[str, tuple[str | None, str | None]]) -> None:
    """`selectors` are the `selector` and `remove` that apply now, by seed."""
    given = pa.table(
        {
            "seed": pa.array(selectors, TEXT),
            "selector": pa.array((keep for keep, _ in selectors.values()), TEXT),
            "remove": pa.array((drop for _, drop in selectors.values()), TEXT),
        }
    )
    with registered(writer.con, selectors=given):
        batches = writer.con.sql(load(__file__, "requeue")).to_arrow_reader(_ROWS_A_FILE)
        parts = [
            writer.store.write_part(PENDING, PENDING.conform(pa.table(batch))) for batch in batches
        ]
    writer.commit(add=parts)
