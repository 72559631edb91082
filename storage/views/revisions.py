"""The view `revisions`: which commit last wrote anything that a row of `pages` is made of."""

import duckdb

from nightcrawl.storage import views
from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.manifest import Manifest
from nightcrawl.storage.sql import load
from nightcrawl.storage.tables.catalogue import TABLES

SOURCES = ("pages", "texts", "fingerprints", "exclusions", "seeds")  # the tables behind `documents`


def create(con: duckdb.DuckDBPyConnection, files: Files, manifest: Manifest) -> None:
    for name in SOURCES:
        show(con, files, manifest, name)
    con.execute(load(__file__, "revisions"))


def show(con: duckdb.DuckDBPyConnection, files: Files, manifest: Manifest, name: str) -> None:
    """Make `written.<name>`: a keyed table's current rows, with the number of their commit."""
    if parts := manifest.of(name):
        query = views.current_rows(files, TABLES[name], parts, parts)
    else:
        query = f"SELECT *, 0::BIGINT AS {views.COMMIT} FROM stored.{name}"
    con.execute(f"CREATE SCHEMA IF NOT EXISTS written; CREATE VIEW written.{name} AS {query}")
