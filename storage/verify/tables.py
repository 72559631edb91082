"""The tables against each other.

Each file in checks/ selects what should not exist, and its first line says what that is.
"""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

import duckdb

from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.crawl import FETCHES
from nightcrawl.storage.verify.damage import Damage

_REMEDY = (
    "Restore the whole store from a backup. Without one, `nightcrawl purge` what is named and "
    "crawl it again."
)


def check_tables(con: duckdb.DuckDBPyConnection, unsound: Collection[str]) -> Iterator[Damage]:
    """A check that reads an `unsound` table is left out: it would only echo the known damage."""
    for sql in _checks():
        tables = re.findall(r"stored\.(\w+)", sql)
        if any(name in unsound for name in tables):
            continue
        found = con.sql(sql).set_alias("found").aggregate("count(*), min(found.what::VARCHAR)")
        count, example = found.fetchall()[0]
        if count:
            problem = sql.splitlines()[0].removeprefix("-- ").removesuffix(".")
            yield Damage(f"table {tables[0]}", f"{problem}: {count:,}, such as {example}", _REMEDY)


def _checks() -> Iterator[str]:
    for path in sorted(Path(__file__).with_name("checks").glob("*.sql")):
        yield path.read_text(encoding="utf-8")
    for table in TABLES.values():
        if key := ", ".join(f'"{name}"' for name in table.key):
            yield (
                "-- has keys that occur more than once\n"
                f"SELECT concat_ws(' ', {key}) AS what FROM stored.{table.name} "
                f"GROUP BY {key} HAVING count(*) > 1"
            )
        if "warc_file" in table.columns and table is not FETCHES:
            yield (
                "-- points at WARC records that no request made\n"
                f"SELECT warc_file || ' at ' || warc_offset AS what FROM stored.{table.name} "
                "ANTI JOIN stored.fetches USING (warc_file, warc_offset) WHERE warc_file NOTNULL"
            )
