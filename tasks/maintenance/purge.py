"""Erase a URL or a site: one commit takes it out of the store, and then its old files go."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from nightcrawl.storage.delivery import accept_deliveries
from nightcrawl.storage.rewrite.excise import excise
from nightcrawl.storage.search import discard_index
from nightcrawl.storage.sql import load
from nightcrawl.storage.store import Store
from nightcrawl.storage.sweep import SET_ASIDE, sweep
from nightcrawl.storage.tables.crawl import ERASED
from nightcrawl.storage.tables.text import FINGERPRINTS
from nightcrawl.storage.verify.parquet import reporting_damage
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.dedup.judge import rejudge
from nightcrawl.tasks.dedup.settings import DedupSettings
from nightcrawl.tasks.frontier.lost import write_off_all
from nightcrawl.tasks.maintenance.ownership import aim, revisions
from nightcrawl.tasks.maintenance.target import Target

# Present from before a purge's commit until its last old file is gone.
UNFINISHED = "purge.unfinished"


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
    """None if no table has a row of it."""
    with store.connect(public=False) as con:
        aim(con, target)
        owned = (f"FROM stored.{r.table.name} WHERE {r.drop} LIMIT 1" for r in revisions())
        if not any(con.sql(f"SELECT 1 {rows}").fetchall() for rows in owned):
            return None
        return Extent(**con.sql(load(__file__, "extent")).to_arrow_table().to_pylist()[0])


@reporting_damage()
def purge(writer: Writer, target: Target, settings: DedupSettings, now: datetime) -> None:
    # What a dead writer or a waiting command left may be about the target too.
    write_off_all(writer, now)
    accept_deliveries(writer)
    aim(writer.con, target)
    writer.con.execute(
        "CREATE OR REPLACE TEMP TABLE doomed AS "
        "SELECT fetch_id FROM stored.fetches WHERE purged_key(key)"
    )
    writer.store.files.put(UNFINISHED, b"")
    # What lets a later `export --since` report the deletions. A seed's pages lose its tags.
    erased = writer.con.sql(
        "SELECT md5(key) AS page_id FROM stored.pages WHERE purged_key(key) "
        "UNION SELECT md5(url) FROM stored.seeds WHERE purged_seed(url)"
    ).to_arrow_table()
    excise(writer, revisions(), {ERASED: erased})
    while (rows := rejudge(writer, settings)).num_rows:
        writer.commit({FINGERPRINTS: rows})
    finish_purge(writer)


def finish_purge(writer: Writer) -> None:
    """Delete what a purge has superseded, with no grace for readers. Harmless if there was none."""
    if writer.store.files.exists(UNFINISHED):
        discard_index(writer.store)
        sweep(writer, timedelta(0), archive=True)
        for path in writer.store.files.list(SET_ASIDE):  # nothing can be cut out of these
            writer.store.files.delete(path)
        writer.store.files.delete(UNFINISHED)
