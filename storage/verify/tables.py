"""Check the tables against each other."""

import re
from collections.abc import Collection, Iterator

import duckdb

from nightcrawl.storage.sql import quoted
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.crawl import FETCHES
from nightcrawl.storage.verify import Damage

# A problem, and a query for the rows that have it.
_CHECKS = {
    "points into WARC files that the store does not list": """
        SELECT DISTINCT warc_file FROM stored.fetches ANTI JOIN stored.warcs ON path = warc_file
        WHERE warc_file NOTNULL""",
    "has changes without the text of their version": """
        SELECT c.url FROM stored.changes c ANTI JOIN stored.texts USING (version_id)""",
    "has requests that occur more than once": """
        SELECT min(url) FROM stored.fetches GROUP BY fetch_id HAVING count(*) > 1""",
    "has copies of a page that is not in the store": """
        SELECT f.url FROM stored.fingerprints f ANTI JOIN stored.pages p ON p.key = f.kept_key
        WHERE f.kept_key NOTNULL""",
    "has URLs whose last capture is not in the archive": """
        SELECT f.url FROM stored.frontier f ANTI JOIN stored.fetches c ON c.fetch_id = f.capture_id
        WHERE f.capture_id NOTNULL""",
    "has pages without the text of their latest version": """
        SELECT p.url FROM stored.pages p ANTI JOIN stored.texts USING (version_id)""",
    "has revisit records without the capture that they repeat": """
        SELECT r.url FROM stored.fetches r
        ANTI JOIN (FROM stored.fetches WHERE refers_to IS NULL) c
        ON c.fetch_id = r.refers_to AND c.payload_digest = r.payload_digest
        WHERE r.refers_to NOTNULL""",
}


def check_tables(con: duckdb.DuckDBPyConnection, damaged: Collection[str]) -> Iterator[Damage]:
    """Checks that read a `damaged` table are skipped: they would only repeat the known damage."""
    for problem, sql in _checks():
        tables = re.findall(r"stored\.(\w+)", sql)
        if any(name in damaged for name in tables):
            continue
        summary = f"SELECT count(*), min(what::VARCHAR) FROM ({sql}) found(what)"
        [(count, example)] = con.sql(summary).fetchall()
        if count:
            yield Damage(f"table {tables[0]}", f"{problem}: {count:,}, such as {example}")


def _checks() -> Iterator[tuple[str, str]]:
    yield from _CHECKS.items()
    for table in TABLES.values():
        if key := quoted(table.key):
            yield (
                "has keys that occur more than once",
                f"SELECT concat_ws(' ', {key}) FROM stored.{table.name} "
                f"GROUP BY {key} HAVING count(*) > 1",
            )
        if "warc_file" in table.columns and table is not FETCHES:
            yield (
                "points at WARC records that no request made",
                f"SELECT warc_file || ' at ' || warc_offset FROM stored.{table.name} "
                "ANTI JOIN stored.fetches USING (warc_file, warc_offset) WHERE warc_file NOTNULL",
            )
