"""An incremental, polite web crawler. `connect` opens what it has stored."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import duckdb

__all__ = ["connect"]


def connect(store: str | os.PathLike[str] = "crawl") -> "duckdb.DuckDBPyConnection":
    """A DuckDB connection whose views show the store as of its latest commit.

    It takes no lock, so a crawl may be running. Connect again to see later commits.
    """
    from nightcrawl.storage import catalog
    from nightcrawl.storage.store import Store

    return catalog.connect(Store(os.fspath(store)))
