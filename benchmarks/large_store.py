"""A synthetic store of any size, as `compact` would leave it.

URLs are numbered in the order of their keys. Of every five, four are pages that are due for a
revisit, and one is queued. A page has 5 KB of text, as much Markdown, and 100 links, like the
public articles. In a *thin* store, which takes far less disk, it has one line of text and one link.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import chain
from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nightcrawl.storage import checkpoints, row_groups, totals, views
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.rewrite.merge import FULL_SIZE
from nightcrawl.storage.sql import query
from nightcrawl.storage.tables.crawl import FETCHES, FRONTIER, HOSTS, LINKS
from nightcrawl.storage.tables.revisit import ESTIMATES
from nightcrawl.storage.tables.table import Table
from nightcrawl.storage.tables.text import CHANGES, EXCLUSIONS, FINGERPRINTS, PAGES, TEXTS
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.dedup.bands import BANDS, bands_of
from nightcrawl.tasks.frontier.rules import Rules
from nightcrawl.tasks.web.text.similarity import SKETCH_BYTES
from nightcrawl.tasks.web.text.statements import KIND_BITS, Kind
from nightcrawl.tasks.web.urls.normalize import host_of

SEED = "http://127.0.0.1/"  # no request is made: the leases are written, and never worked
_AT_ONCE, _STATEMENTS = 20 * 8192, 50
_MACROS = """
    CREATE OR REPLACE MACRO host_of(n) AS printf('site%07d.test', n // {host});
    CREATE OR REPLACE MACRO key_of(n) AS
        printf('https://%s/articles/%09d-%x', host_of(n), n, hash(n) >> 16);
    CREATE OR REPLACE MACRO id_of(n) AS
        printf('%08x-%04x-7000-8000-%012x', n >> 16, n & 65535, hash(n, 1) >> 16);
    -- Link 0 leads anywhere in the store, link 1 anywhere on the host, 23 to pages nearby, and
    -- the others to the host's menu.
    CREATE OR REPLACE MACRO target_of(n, link, luck) AS (CASE
        WHEN link = 0 THEN luck % {urls}
        WHEN link = 1 THEN n // {host} * {host} + luck % {host}
        WHEN link < 25 THEN n // 1000 * 1000 + luck % 1000
        ELSE n // {host} * {host} + link
    END)::BIGINT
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
            title AS text, title AS anchor, key_of(target_of(n, link, hash(n, link))) AS target_key,
            target_key AS target, key AS source_key
        FROM range($start, $stop) r(n), range($links) l(link)
    ) WHERE is_page OR $all
"""
# The frontier just after a run: each page has had its visit, and the other URLs were refused.
_VISITED = """
    SELECT * REPLACE (
        if(state = 'fetched', state, 'skipped') AS state,
        if(state = 'fetched', NULL, 'blocklist') AS reason,
        if(state = 'fetched', NULL, if(key = $seed, $own, $other)) AS rules,
        visited_at + INTERVAL 8 DAY AS visited_at,
        coalesce(visited_at + to_days(45 + (hash(key) % 15)::INT), next_visit_at) AS next_visit_at
    ) FROM batch ORDER BY key
"""
_NAMED = frozenset(word.rstrip(",") for word in _ROWS.split())


@dataclass(frozen=True)
class Shape:
    urls: int
    host: int  # URLs on each
    is_thin: bool

    def define(self, writer: Writer) -> None:
        writer.con.execute(_MACROS.format(host=self.host, urls=self.urls))


def fill(writer: Writer, shape: Shape, *, pages: bool, rules: int, reading: str) -> None:
    """Without `pages` it has the frontier alone."""
    shape.define(writer)
    given = {"seed": SEED, "then": datetime.now(UTC) - timedelta(days=9), "reading": reading}
    others = PAGES, FINGERPRINTS, ESTIMATES, TEXTS, CHANGES, FETCHES, LINKS
    for table in (FRONTIER, *(others if pages else ())):
        writer.commit(add=_write(writer, table, _batches(writer, shape, table, given, rules)))
    hosts = "SELECT host_of(n) AS host, host AS domain FROM range(0, $urls, $host) r(n)"
    found = query(writer.con, hosts, {}, urls=shape.urls, host=shape.host)
    writer.commit({HOSTS: with_nulls(HOSTS, found)})
    totals.recount(writer, datetime.now(UTC))
    checkpoints.save(writer, EXCLUSIONS.name)


def visit_all(writer: Writer, rules: Rules) -> None:
    """Leave nothing due under these `rules`. One row in 40 has replaced a row that was due."""
    before, later = writer.manifest.of(FRONTIER.name), []
    given = {"seed": SEED, "own": rules.digest(host_of(SEED)), "other": rules.digest(None)}

    def batches() -> Iterator[pa.Table]:
        stored = chain.from_iterable(
            map(writer.store.read_batches, sorted(before, key=lambda p: p.low))
        )
        for batch in stored:
            rows = query(writer.con, _VISITED, {"batch": batch}, **given).cast(batch.schema)
            later.append(rows[::40])
            place = rows.column_names.index("next_visit_at")
            is_replaced = np.arange(len(rows)) % 40 == 0
            times = pc.if_else(is_replaced, batch["next_visit_at"], rows["next_visit_at"])
            yield rows.set_column(place, "next_visit_at", times)

    writer.commit(add=_write(writer, FRONTIER, batches()), drop=before)
    writer.commit({FRONTIER: pa.concat_tables(later)})
    totals.recount(writer, datetime.now(UTC))


@cache
def texts() -> pa.Array:
    words = [Random(n).randbytes(n % 4 + 1).hex() for n in range(5000)]
    return pa.array(" ".join(Random(n).choices(words, k=850)) for n in range(10_000))


def statements(chance: np.random.Generator, count: int) -> pa.Array:
    """Those of texts that share no sentence."""
    drawn = chance.integers(0, 2 ** (63 - KIND_BITS), count * _STATEMENTS) << KIND_BITS
    return pa.FixedSizeListArray.from_arrays(drawn | Kind.SENTENCE.value, _STATEMENTS)


def with_nulls(table: Table, rows: pa.Table) -> pa.Table:
    for name in table.columns.keys() - set(rows.column_names):
        rows = rows.append_column(name, pa.nulls(rows.num_rows, table.columns[name]))
    return table.conform(rows)


def sketches(chance: np.random.Generator, count: int) -> tuple[pa.Array, pa.Array]:
    """Those of unrelated texts, which are independent and uniform, and their bands."""
    drawn = chance.integers(1, 256, (count, SKETCH_BYTES), dtype=np.uint8)
    flat = pa.Array.from_buffers(pa.binary(SKETCH_BYTES), count, [None, pa.py_buffer(drawn)])
    return flat.cast(pa.binary()), pa.FixedSizeListArray.from_arrays(bands_of(drawn).ravel(), BANDS)


def _write(writer: Writer, table: Table, rows: Iterator[pa.Table]) -> list[Part]:
    groups, schema = row_groups.gather(rows, table.group_rows), views.file_schema(table)
    parts = (
        writer.store.write_batches(table, schema, chain([one], groups), delta=False, full=FULL_SIZE)
        for one in groups
    )
    return [replace(part, ranged=table.has_ranges) for part in parts]


def _batches(
    writer: Writer, shape: Shape, table: Table, given: dict, rules: int
) -> Iterator[pa.Table]:
    columns = [f'"{name}"' for name in table.columns if name in _NAMED and name != "rules"]
    columns += ["rules_digest AS rules"] if table is FINGERPRINTS else []
    sql = _ROWS.format(columns=", ".join(columns), host=shape.host)
    chance, is_wide = np.random.default_rng(0), table in (TEXTS, LINKS) and not shape.is_thin
    step, links = (2560, 100 if table is LINKS else 1) if is_wide else (_AT_ONCE, 1)
    given = given | {"rules": rules, "links": links, "all": table is FRONTIER}
    for start in range(0, shape.urls, step):
        rows = query(writer.con, sql, {}, start=start, stop=min(start + step, shape.urls), **given)
        rows = rows.sort_by(table.lookup_column)
        if table is FINGERPRINTS:
            sketch, bands = sketches(chance, rows.num_rows)
            rows = rows.append_column("sketch", sketch).append_column("bands", bands)
            if not shape.is_thin:
                rows = rows.append_column("statements", statements(chance, rows.num_rows))
        if table is TEXTS and is_wide:
            text = texts()[: rows.num_rows]
            rows = rows.drop("text").append_column("text", text).append_column("markdown", text)
        rows = with_nulls(table, rows)
        yield rows.append_column(views.COMMIT, pa.repeat(1, rows.num_rows)) if table.key else rows
