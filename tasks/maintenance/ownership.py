"""Which rows of each table belong to a purge's target, read off the table's declaration.

A table that has none of the columns below, and is not excused, stops every purge with an error.
"""

from duckdb import DuckDBPyConnection

from storage.errors import NightcrawlError
from storage.revise import Mend, Revision
from storage.sql import load
from storage.tables.catalogue import TABLES
from storage.tables.crawl import FRONTIER, RUNS, SEEDS, WARCS
from storage.tables.dedup import FINGERPRINTS
from storage.tables.table import Table
from tasks.maintenance.target import Target
from tasks.urls import identity

# The column that says whose a row is, and its test from purged.sql. The first one present decides.
_OWNERS = {
    "key": "purged_key(key)",
    "source_key": "purged_key(source_key) OR purged_key(target_key)",
    "url": "purged_url(url)",
    "origin": "purged_key(origin || '/robots.txt')",
    "host": "purged_host(host)",
}
_EXCUSED = {
    WARCS: "false",  # follows the archive
    RUNS: "false",  # counts, and nothing that a page said
    SEEDS: "purged_seed(url)",
}
_MENTIONS = {
    FRONTIER: [Mend("purged_url(discovered_from)", {"discovered_from": "NULL"})],
    RUNS: [
        Mend(
            "list_bool_or([purged_seed(seed) FOR seed IN seeds])",
            {"seeds": "[seed FOR seed IN seeds IF NOT purged_seed(seed)]"},
        )
    ],
    # No settings have the digest -1, so these pages are judged again, if need be by the next run.
    FINGERPRINTS: [
        Mend(
            "purged_key(kept_key) OR key IN "
            "(SELECT canonical FROM stored.fingerprints naming WHERE purged_key(naming.key))",
            {"rules": "-1", "kept_key": "NULL", "duplicate_of": "NULL"},
        )
    ],
}


def aim(con: DuckDBPyConnection, target: Target) -> None:
    """Define the tests that the revisions use. Once for a connection."""
    con.create_function("identity_of", identity)
    con.execute("SET VARIABLE key_pattern = ?", [target.key_pattern])
    con.execute("SET VARIABLE host_pattern = ?", [target.host_pattern])
    con.execute("SET VARIABLE reach = ?", [str(target.reach)])
    con.execute(load(__file__, "purged"))


def revisions() -> list[Revision]:
    return [Revision(table, _owned(table), _MENTIONS.get(table, ())) for table in TABLES.values()]


def _owned(table: Table) -> str:
    tests = (test for column, test in _OWNERS.items() if column in table.columns)
    if test := _EXCUSED.get(table) or next(tests, None):
        return test
    raise NightcrawlError(
        f"Nothing was erased: no column of the table {table.name} says which URL a row is about. "
        f"That is a bug; the table needs one of {', '.join(_OWNERS)}, or an excuse in {__name__}."
    )
