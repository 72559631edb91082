"""Open a store for reading, and run this package's named queries on it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeVar

from duckdb import DuckDBPyConnection

from nightcrawl.storage import catalog, views
from nightcrawl.storage.manifest import Manifest
from nightcrawl.storage.sql import load
from nightcrawl.storage.store import Store
from nightcrawl.storage.verify.parquet import reporting_damage

Row = dict[str, Any]
Item = TypeVar("Item")


class Listed(list[Item]):
    """A part of a list that has `total` items."""

    total = 0

    @classmethod
    def of(cls, found: list[Row], make: Callable[[Row], Item]) -> "Listed[Item]":
        """From rows that each give the `total`."""
        listed = cls(map(make, found))
        listed.total = found[0]["total"] if found else 0
        return listed


@contextmanager
def open_for_reading(
    store: Store,
    public: Iterable[str] = views.PUBLIC,
    at: datetime | None = None,
    commit: Manifest | None = None,
) -> Iterator[DuckDBPyConnection]:
    """Open `stored.*` and some public views, without the comments that take so long to add.

    A view opens a file only when a query needs it, so damage can show at any point.
    """
    with catalog.connect(store, commit, public=False, at=at) as con, reporting_damage():
        for name in public:
            con.execute(f"CREATE VIEW {name} AS\n{load(views.__file__, name)}")
        yield con


def named(name: str, **sources: str) -> str:
    """The query in sql/`name`.sql, with SQL put in the place of each `{source}`."""
    return load(__file__, f"sql/{name}").format(**sources)


def first(con: DuckDBPyConnection, sql: str, /, **values: object) -> Row:
    """The first row, or an empty one."""
    return next(iter(rows(con, sql, **values)), {})


def rows(con: DuckDBPyConnection, sql: str, /, **values: object) -> list[Row]:
    result = con.execute(sql, values or None)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
