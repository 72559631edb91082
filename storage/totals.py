"""How many URLs and pages a store has. For a large store, the writer stores the counts."""

from datetime import datetime

from nightcrawl.storage.manifest import Manifest
from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.crawl import FRONTIER, PAGE_TOTALS, URL_TOTALS
from nightcrawl.storage.writer import Writer

_LARGE = 500_000  # URLs
# A URL is scheduled unless a rule has rejected it, or its seed is not active.
_URLS = """(
    SELECT state, reason, next_visit_at, 1 AS urls, NULL::TIMESTAMPTZ AS counted_at,
        rules IS NULL AND seed IN (SELECT url FROM stored.seeds WHERE state = 'active') AS scheduled
    FROM stored.frontier
)"""
_PAGES = """(
    SELECT host, count(*) AS total,
        count(*) FILTER (excluded ISNULL) AS documents,
        count(duplicate_of) AS duplicates,
        count(*) FILTER (gone) AS gone,
        count(*) FILTER (noindex) AS noindex,
        count(*) FILTER (quality NOT IN ('ok', 'thin', 'spam')) AS without_content
    FROM stored.gate GROUP BY host
)"""
_BY_MINUTE = f"""
    SELECT state, reason, scheduled, sum(urls)::BIGINT AS urls, $now AS counted_at,
        to_timestamp(if(scheduled, epoch_ms(next_visit_at) // 60000 * 60, NULL)) AS next_visit_at
    FROM {_URLS} GROUP BY ALL
"""


def sources(manifest: Manifest) -> dict[str, str]:
    """SQL for the `urls` and the `pages`, with the columns of URL_TOTALS and PAGE_TOTALS."""
    if _is_large(manifest) and manifest.of(URL_TOTALS.name):
        return {"urls": f"stored.{URL_TOTALS.name}", "pages": f"stored.{PAGE_TOTALS.name}"}
    return {"urls": _URLS, "pages": _PAGES}


def recount(writer: Writer, now: datetime) -> None:
    earlier = [*writer.manifest.of(URL_TOTALS.name), *writer.manifest.of(PAGE_TOTALS.name)]
    rows = {}
    if _is_large(writer.manifest):
        rows[URL_TOTALS] = query(writer.con, _BY_MINUTE, {}, now=now)
        rows[PAGE_TOTALS] = query(writer.con, f"FROM {_PAGES}", {})
    writer.commit(fresh=rows, drop=earlier)


def _is_large(manifest: Manifest) -> bool:
    return sum(part.rows for part in manifest.of(FRONTIER.name)) > _LARGE
