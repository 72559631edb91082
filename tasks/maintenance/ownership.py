"""Which rows of each table a purge deletes or updates, worked out from the table's columns.

A table that has none of the columns below, and is not exempt, stops every purge with an error.
"""

from duckdb import DuckDBPyConnection

from nightcrawl.storage.errors import NightcrawlError
from nightcrawl.storage.rewrite.revise import Revision, Update
from nightcrawl.storage.sql import load, quoted
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.crawl import (
    CHECKPOINTS,
    CUTOFFS,
    DUE_TIMES,
    ERASED,
    FRONTIER,
    HOSTS,
    MILESTONES,
    PAGE_TOTALS,
    RUNS,
    SEEDS,
    URL_TOTALS,
    WARCS,
)
from nightcrawl.storage.tables.outage import OUTAGES
from nightcrawl.storage.tables.table import TEXT, Table
from nightcrawl.storage.tables.text import FINGERPRINTS
from nightcrawl.storage.tables.watch import ERASED_ITEMS, JUDGED, RULES, STREAMED, WATCHES
from nightcrawl.tasks.maintenance.target import Target
from nightcrawl.tasks.web.urls.normalize import identity


def _without(column: str, test: str) -> Update:
    """Take the target out of a list."""
    return Update(
        f"list_bool_or([{test}(one) FOR one IN {column}])",
        {column: f"[one FOR one IN {column} IF NOT {test}(one)]"},
    )


# Columns that say which URL a row is about, with tests from purged.sql. The first present decides.
_OWNERS = {
    "key": "purged_key(key)",
    "source_key": "purged_key(source_key) OR purged_key(target_key)",
    "url": "purged_url(url)",
    "listing": "purged_url(listing)",
    "origin": "purged_key(origin || '/robots.txt')",
    "host": "purged_host(host)",
    "seed": "purged_seed(seed)",
}
# All that a watch knows was read from its listing, or reached through it.
_OF_PURGED_WATCH = "watch IN (FROM purged_watches)"
_EXEMPT = {
    WARCS,  # follows the archive
    RUNS,  # these hold counts, digests and how a run ended, and nothing that a page said
    MILESTONES,
    CUTOFFS,
    ERASED,  # ids alone, so that exports can pass the deletion on
    ERASED_ITEMS,
    RULES,
    JUDGED,
    STREAMED,
}
# These are dropped whole, and the next run counts again.
_COUNTED = {URL_TOTALS, PAGE_TOTALS, DUE_TIMES, CHECKPOINTS}
# In a row that stays, columns with these names may hold the target's URL, or mention it.
_POINTERS = "discovered_from", "redirects_to", "location", "canonical", "moved_to"
_SENTENCES = "detail", "error", "problem", "explanation", "message"
_MENTIONS = {
    # What was learned about a host quotes its pages and paths. It will be learned again.
    HOSTS: [
        Update(
            "host IN (FROM purged_hosts)",
            dict.fromkeys(("families", "scripts", "canaries"), "NULL"),
        ),
        _without("borrows", "purged_host"),
    ],
    RUNS: [_without("seeds", "purged_seed")],
    WATCHES: [_without("pages", "purged_url")],
    OUTAGES: [
        _without("probes", "purged_key"),
        _without("redirected", "purged_seed"),
        Update("purged_in(reason)", {"reason": "'(purged)'"}),
    ],
    # No settings have the digest -1, so these pages are checked for duplicates again.
    FINGERPRINTS: [
        Update(
            "purged_key(coalesce(kept_key, similar_key)) OR purged_url(canonical) "
            "OR key IN (FROM purged_canonicals)",
            {"rules": "-1"}
            | dict.fromkeys(("kept_key", "duplicate_of", "similar_key", "similar_to"), "NULL"),
        ),
        _without("targets", "purged_key"),
    ],
}


def define_macros(con: DuckDBPyConnection, target: Target) -> None:
    """Define the SQL macros of purged.sql, which `revisions` uses, for this target."""
    if not con.sql("FROM duckdb_functions() WHERE function_name = 'identity_of'").fetchall():
        con.create_function("identity_of", identity)
    con.execute("SET VARIABLE key_pattern = ?", [target.key_pattern])
    con.execute("SET VARIABLE host_pattern = ?", [target.host_pattern])
    con.execute("SET VARIABLE reach = ?", [str(target.reach)])
    con.execute(load(__file__, "purged"))


def revisions() -> list[Revision]:
    return [Revision(table, owned(table), _updates(table)) for table in TABLES.values()]


def _updates(table: Table) -> list[Update]:
    updates = list(_MENTIONS.get(table, ()))
    for name in (name for name, kind in table.columns.items() if kind == TEXT):
        if name in _POINTERS:
            where = f"purged_url({name})"
            if table is FRONTIER and name == "redirects_to":  # a seed's scope follows its redirect
                where += f" AND (purged_seed({name}) OR url IS DISTINCT FROM seed)"
            updates.append(Update(where, {name: "NULL"}))
        elif name == "seed":
            updates.append(Update("purged_seed(seed)", {"seed": "NULL"}))
        elif name in _SENTENCES:
            # In other tables than `runs`, a null would say that nothing went wrong.
            blank = "NULL" if table is RUNS else "'(purged)'"
            updates.append(Update(f"purged_in({name})", {name: blank}))
    return updates


def owned(table: Table) -> str:
    """The SQL test for the rows that a purge deletes."""
    if table in _EXEMPT:
        return "false"
    if table in _COUNTED:
        return "true"
    if not (column := next((name for name in _OWNERS if name in table.columns), None)):
        raise NightcrawlError(
            f"Nothing was erased: no column of the table {table.name} says which URL a row is "
            f"about. That is a bug; it needs one of {', '.join(_OWNERS)}, or an excuse in "
            f"{__name__}."
        )
    tests = ["purged_seed(url)" if table is SEEDS else _OWNERS[column]]
    if table.key and column not in (*table.key, "key"):
        # An item can move to another URL. Its older row must go too, or it would come back.
        key = quoted(table.key)
        tests.append(f"({key}) IN (SELECT {key} FROM stored.{table.name} WHERE {tests[0]})")
    if "watch" in table.columns:
        tests.append(_OF_PURGED_WATCH)
    return " OR ".join(tests)
