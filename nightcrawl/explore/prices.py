"""A watch's items, each with the prices that it has had."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from duckdb import DuckDBPyConnection

from nightcrawl.explore.queries import Listed, Row, named, rows


@dataclass(frozen=True, slots=True)
class Item:
    url: str | None
    name: str
    availability: str | None
    price: Decimal | None  # None if its page now gives none
    currency: str | None
    history: list[Row]  # `seen_at` and `price`, oldest first, in the latest currency
    moved_at: datetime | None


def items(
    con: DuckDBPyConnection, watch: str, url: str | None, limit: int, offset: int
) -> Listed[Item]:
    """Those whose price moved last come first."""
    sql = named("items", histories=named("price_histories"))
    found = rows(con, sql, watch=watch, url=url, limit=limit, offset=offset)
    return Listed.of(found, lambda row: Item(**{name: row[name] for name in Item.__slots__}))
