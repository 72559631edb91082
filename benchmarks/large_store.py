"""A synthetic store of any size, as `compact` would leave it.

URLs are numbered in the order of their keys. Of every five, four are pages that are due for a
revisit, and one is queued. Rows are as wide as real ones, but a stored text is one line.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import chain

import numpy as np
import pyarrow as pa

from nightcrawl.storage import row_groups, totals, views
from nightcrawl.storage.rewrite.merge import FULL_SIZE
from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.crawl import FETCHES, FRONTIER, HOSTS, LINKS
from nightcrawl.storage.tables.revisit import ESTIMATES
from nightcrawl.storage.tables.table import Table
from nightcrawl.storage.tables.text import CHANGES, FINGERPRINTS, PAGES, TEXTS
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.dedup.bands import BANDS, bands_of
from nightcrawl.tasks.web.text.similarity import SKETCH_BYTES

SEED = "http://127.0.0.1/"  # no request is made: the leases are written, and never worked
_AT_ONCE = 20 * 8192
_MACROS = """
    CREATE OR REPLACE MACRO host_of(n) AS printf('site%07d.test', n // {host});
    CREATE OR REPLACE MACRO key_of(n) AS
        printf('https://%s/articles/%09d-%x', host_of(n), n, hash(n) >> 16);
    CREATE OR REPLACE MACRO id_of(n) AS
        printf('%08x-%04x-7000-8000-%012x', n >> 16, n & 65535, hash(n, 1) >> 16)
"""
_ROWS = """
    SELECT {columns} FROM (
        SELECT key_of(n) AS key, key AS url, host_of(n) AS host, host AS domain, 'page' AS role,
            $seed AS seed, n % 5 > 0 AS is_page, if(is_page, 'fetched', 'queued') AS state,
            3 AS depth, 0 AS hops, 0 AS failures, 0 AS misses,
            key_of(n // 20 * 20) AS discovered_from,
            0.15 + (hash(n) % 1000) / 100 AS score, $then - to_seconds(n % 86400) AS discovered_at,
            discovered_at AS next_visit_at, if(is_page, discovered_at, NULL) AS visited_at,
            if(is_page, id_of(n), NULL) AS capture_id, if(is_page, key, NULL) AS capture_url,
            if(is_page, printf('%016x', hash(n, 2)), NULL) AS digest, digest AS etag,
            if(is_page, 0.1, NULL) AS planning_rate, planning_rate AS change_rate,
            capture_id AS version_id, capture_id AS fetch_id, visited_at AS fetched_at,
            visited_at AS first_seen_at, visited_at AS last_changed_at, visited_at AS seen_at,
            'ok' AS quality, 'ok' AS outcome, 200 AS status, 80 AS elapsed_ms, 'new' AS kind,
            false AS gone, false AS noindex, false AS noai, false AS ai_barred, false AS nofollow,
            false AS endorsed, true AS eligible, hash(n, 3) AS simhash, $rules AS rules_digest,
            $reading AS reading, [n // {host}, n]::BIGINT[] AS blocks, 'Article ' || n AS title,
            title AS text, title AS anchor, key AS source_key, key_of(n + 1) AS target_key,
            target_key AS target
        FROM range($start, $stop) r(n)
    ) WHERE is_page OR $all
"""
_NAMED = frozenset(word.rstrip(",") for word in _ROWS.split())


@dataclass(frozen=True)
class Shape:
    urls: int
    host: int  # URLs on each

    def define(self, writer: Writer) -> None:
        writer.con.execute(_MACROS.format(host=self.host))


def fill(writer: Writer, shape: Shape, *, pages: bool, rules: int, reading: str) -> None:
    """Without `pages` it has the frontier alone."""
    shape.define(writer)
    given = {"seed": SEED, "then": datetime.now(UTC) - timedelta(days=9), "reading": reading}
    others = PAGES, FINGERPRINTS, ESTIMATES, TEXTS, CHANGES, FETCHES, LINKS
    for table in (FRONTIER, *(others if pages else ())):
        rows = _batches(writer, shape, table, given | {"rules": rules})
        groups, schema = row_groups.gather(rows, table.group_rows), views.file_schema(table)
        parts = [
            writer.store.write_batches(
                table, schema, chain([first], groups), delta=False, full=FULL_SIZE
            )
            for first in groups
        ]
        writer.commit(add=[replace(part, ranged=table.has_ranges) for part in parts])
    hosts = "SELECT host_of(n) AS host, host AS domain FROM range(0, $urls, $host) r(n)"
    writer.commit({HOSTS: with_nulls(HOSTS, query(writer.con, hosts, {}, **vars(shape)))})
    totals.recount(writer, datetime.now(UTC))


def with_nulls(table: Table, rows: pa.Table) -> pa.Table:
    for name in table.columns.keys() - set(rows.column_names):
        rows = rows.append_column(name, pa.nulls(rows.num_rows, table.columns[name]))
    return table.conform(rows)


def sketches(chance: np.random.Generator, count: int) -> tuple[pa.Array, pa.Array]:
    """Those of unrelated texts, which are independent and uniform, and their bands."""
    drawn = chance.integers(1, 256, (count, SKETCH_BYTES), dtype=np.uint8)
    flat = pa.Array.from_buffers(pa.binary(SKETCH_BYTES), count, [None, pa.py_buffer(drawn)])
    return flat.cast(pa.binary()), pa.FixedSizeListArray.from_arrays(bands_of(drawn).ravel(), BANDS)


def _batches(writer: Writer, shape: Shape, table: Table, given: dict) -> Iterator[pa.Table]:
    columns = [f'"{name}"' for name in table.columns if name in _NAMED and name != "rules"]
    columns += ["rules_digest AS rules"] if table is FINGERPRINTS else []
    sql = _ROWS.format(columns=", ".join(columns), host=shape.host)
    chance = np.random.default_rng(0)
    for start in range(0, shape.urls, _AT_ONCE):
        stop = min(start + _AT_ONCE, shape.urls)
        rows = query(writer.con, sql, {}, start=start, stop=stop, all=table is FRONTIER, **given)
        rows = rows.sort_by(table.lookup_column)
        if table is FINGERPRINTS:
            sketch, bands = sketches(chance, rows.num_rows)
            rows = rows.append_column("sketch", sketch).append_column("bands", bands)
        rows = with_nulls(table, rows)
        yield rows.append_column(views.COMMIT, pa.repeat(1, rows.num_rows)) if table.key else rows
