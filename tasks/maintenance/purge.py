"""Erase a URL or a site: one commit takes it out of the store, and then its old files go."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta

from nightcrawl.storage.delivery import accept_deliveries
from nightcrawl.storage.own_files import PURGING, SET_ASIDE, OwnFiles
from nightcrawl.storage.rewrite.remove_captures import remove_captures
from nightcrawl.storage.search import discard_index
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.store import Store
from nightcrawl.storage.sweep import sweep
from nightcrawl.storage.tables.crawl import ERASED
from nightcrawl.storage.tables.text import FINGERPRINTS
from nightcrawl.storage.tables.watch import ERASED_ITEMS, EVENTS
from nightcrawl.storage.verify.parquet import reporting_damage
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.clock import Clock
from nightcrawl.tasks.dedup.judge import rejudge
from nightcrawl.tasks.dedup.settings import DedupSettings
from nightcrawl.tasks.frontier.lost import close_all
from nightcrawl.tasks.maintenance.ownership import define_macros, owned, revisions
from nightcrawl.tasks.maintenance.subresources import select_subresources
from nightcrawl.tasks.maintenance.target import Reach, Target

# What lets exports and Kafka report the deletions. A seed's pages lose its tags.
_ERASED = """SELECT page_id, $now AS erased_at FROM (
    SELECT md5(key) AS page_id FROM stored.pages WHERE purged_key(key)
    UNION SELECT md5(url) FROM stored.seeds WHERE purged_seed(url))"""
_ERASED_ITEMS = """SELECT DISTINCT md5(watch || '/' || item_id) AS key_digest, $now AS erased_at
    FROM stored.events WHERE {owned}"""


@dataclass(frozen=True, slots=True)
class Extent:
    pages: int
    versions: int
    requests: int
    urls: int
    seeds: int
    watches: int
    relatives: list[str]  # its copies, and where it redirects; these stay


@reporting_damage()
def measure(store: Store, target: Target) -> Extent | None:
    """Count what a purge would erase. None if no table has a row about the target."""
    with store.connect(public=False) as con:
        define_macros(con, target)
        tables = (f"FROM stored.{r.table.name} WHERE {r.drop} LIMIT 1" for r in revisions())
        if not any(con.sql(f"SELECT 1 {rows}").fetchall() for rows in tables):
            return None
        return Extent(**con.sql(load(__file__, "extent")).to_arrow_table().to_pylist()[0])


@reporting_damage()
def purge(writer: Writer, target: Target, settings: DedupSettings, now: datetime) -> list[str]:
    """Returns the other URLs that lost a response, because it held the target's text."""
    finish_purge(writer)
    writer.store.files.put_if_absent(PURGING, json.dumps([target.key, target.reach]).encode())
    loaded = _commit(writer, target, now)
    while (rows := rejudge(writer, settings)).num_rows:
        writer.commit({FINGERPRINTS: rows})
    finish_purge(writer)
    return loaded


@reporting_damage()
def finish_purge(writer: Writer) -> None:
    """Finish a purge that was begun. Its old files are deleted at once, even if being read."""
    files = writer.store.files
    if not files.exists(PURGING):
        return
    if uncommitted := files.read(PURGING):
        key, reach = json.loads(uncommitted)
        _commit(writer, Target(key, Reach(reach)), Clock().now())
    discard_index(writer.store)
    sweep(writer, timedelta(0), archive=True)
    own = OwnFiles(writer.store, writer.con)
    for path in files.list(SET_ASIDE):
        if path in own:  # nothing can be cut out of a damaged file
            files.delete(path)
    files.delete(PURGING)


def _commit(writer: Writer, target: Target, now: datetime) -> list[str]:
    # Lost leases and waiting deliveries may hold rows about the target too.
    close_all(writer, now)
    accept_deliveries(writer)
    define_macros(writer.con, target)
    writer.con.execute(
        "CREATE OR REPLACE TEMP TABLE to_remove AS "
        "SELECT fetch_id FROM stored.fetches WHERE purged_key(key)"
    )
    loaded, requests = select_subresources(writer)
    erased = {
        ERASED: query(writer.con, _ERASED, {}, now=now),
        ERASED_ITEMS: query(writer.con, _ERASED_ITEMS.format(owned=owned(EVENTS)), {}, now=now),
    }
    remove_captures(writer, revisions(), erased, requests)
    writer.store.files.put(PURGING, b"")
    return loaded
