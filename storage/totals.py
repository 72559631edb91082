"""How many URLs and pages a store has. For a large store, the writer stores the counts."""

from datetime import datetime

import pyarrow as pa

from nightcrawl.storage import checkpoints
from nightcrawl.storage.key_ranges import EVERY_KEY, KeyRanges
from nightcrawl.storage.manifest import Manifest
from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.crawl import FRONTIER, PAGE_TOTALS, SEEDS, URL_TOTALS
from nightcrawl.storage.tables.table import LONG, Table
from nightcrawl.storage.tables.text import EXCLUSIONS, FINGERPRINTS, PAGES
from nightcrawl.storage.writer import Writer

_CHECKPOINT = "totals"
_MOST_TOUCHED = 0.4  # of a table's row groups; they are read twice, so past this it is read whole
# A URL is scheduled unless a rule has rejected it, or its seed is not active.
_URLS = """(
    SELECT state, reason, next_visit_at, 1 AS urls, NULL::TIMESTAMPTZ AS counted_at,
        rules IS NULL AND seed IN (SELECT url FROM stored.seeds WHERE state = 'active') AS scheduled
    FROM {rows}
)"""
_PAGES = """(
    SELECT host, count(*) AS total,
        count(*) FILTER (excluded ISNULL) AS documents,
        count(duplicate_of) AS duplicates,
        count(*) FILTER (gone) AS gone,
        count(*) FILTER (noindex) AS noindex,
        count(*) FILTER (quality NOT IN ('ok', 'thin', 'spam')) AS without_content
    FROM {rows} GROUP BY host
)"""
_BY_MINUTE = f"""(
    SELECT state, reason, scheduled, sum(urls)::BIGINT AS urls,
        to_timestamp(if(scheduled, epoch_ms(next_visit_at) // 60000 * 60, NULL)) AS next_visit_at
    FROM {_URLS} GROUP BY ALL
)"""
# For each table of totals: its query, what that reads, and the tables behind it.
_TOTALS = {
    URL_TOTALS: (_BY_MINUTE, "frontier", [FRONTIER]),
    PAGE_TOTALS: (_PAGES, "gate", [PAGES, FINGERPRINTS, EXCLUSIONS]),
}


def sources(manifest: Manifest) -> dict[str, str]:
    """SQL for the `urls` and the `pages`, with the columns of URL_TOTALS and PAGE_TOTALS."""
    if checkpoints.is_large(manifest) and manifest.of(URL_TOTALS.name):
        return {"urls": f"stored.{URL_TOTALS.name}", "pages": f"stored.{PAGE_TOTALS.name}"}
    return {
        "urls": _URLS.format(rows="stored.frontier"),
        "pages": _PAGES.format(rows="stored.gate"),
    }


def recount(writer: Writer, now: datetime, earlier: Manifest | None = None) -> None:
    """If the stored totals hold for the `earlier` commit, only later rows are counted."""
    if not checkpoints.is_large(writer.manifest):
        writer.commit(drop=[part for table in _TOTALS for part in writer.manifest.of(table.name)])
        return
    urls, pages = (_count(writer, table, earlier) for table in _TOTALS)
    urls = urls.append_column("counted_at", pa.repeat(now, urls.num_rows))
    checkpoints.save(writer, _CHECKPOINT, results={URL_TOTALS: urls, PAGE_TOTALS: pages})


def _count(writer: Writer, totals: Table, earlier: Manifest | None) -> pa.Table:
    sql, source, tables = _TOTALS[totals]
    keys, number = None, checkpoints.find(writer, _CHECKPOINT)
    if earlier and number and number <= earlier.number:
        is_outdated = any(earlier.since(table.name, number) for table in tables)
        has_other_seeds = totals is URL_TOTALS and writer.manifest.since(SEEDS.name, number)
        keys = None if is_outdated or has_other_seeds else writer.keys_since(tables, number)
    near = EVERY_KEY if keys is None else KeyRanges.of_keys(keys["key"])
    if not earlier or near is EVERY_KEY or writer.share_near(tables[0], near) > _MOST_TOUCHED:
        return query(writer.con, f"FROM {sql.format(rows=f'stored.{source}')}", {})
    touched = sql.format(rows=f"near.{source} SEMI JOIN touched USING (key)")
    after, before = (reader.narrow(touched, near) for reader in (writer, writer.as_of(earlier)))
    counts = [name for name, kind in totals.columns.items() if kind == LONG]
    groups = [name for name in totals.columns if name not in (*counts, "counted_at")]
    updated = f"""
        SELECT {", ".join([*groups, *(f"sum(sign * {name})::BIGINT AS {name}" for name in counts)])}
        FROM (
            SELECT *, 1 AS sign FROM stored.{totals.name}
            UNION ALL BY NAME SELECT *, 1 AS sign FROM {after}
            UNION ALL BY NAME SELECT *, -1 AS sign FROM {before}
        ) GROUP BY ALL HAVING sum(sign * {counts[0]}) > 0
    """
    return query(writer.con, updated, {"touched": keys})
