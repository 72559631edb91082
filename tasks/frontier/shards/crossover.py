"""Crossover mode: a shard whose own work is done takes up the links it had left to others."""

from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.storage.writer import Writer

_URLS_A_COMMIT = 100_000


def requeue_foreign(writer: Writer) -> int:
    """Returns how many URLs are due again."""
    sql, total = load(__file__, "crossover"), 0
    while (rows := query(writer.con, sql, {}, most=_URLS_A_COMMIT)).num_rows:
        writer.commit({FRONTIER: rows})
        total += rows.num_rows
    return total
