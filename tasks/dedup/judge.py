"""Bring the stored verdicts up to date with a batch, reading only the pages it can affect."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection
from xxhash import xxh32_intdigest

from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.table import LONG, TEXT
from nightcrawl.storage.tables.text import FINGERPRINTS
from nightcrawl.tasks.dedup.figures import NO_FIGURES
from nightcrawl.tasks.dedup.index import MAX_DISTANCE, Page
from nightcrawl.tasks.dedup.settings import DedupSettings
from nightcrawl.tasks.dedup.verdicts import find_copies

_JUDGED = ["endorsed", "rules", "duplicate_of", "kept_key"]


def judge(con: DuckDBPyConnection, pages: pa.Table, settings: DedupSettings) -> pa.Table:
    """Return FINGERPRINTS rows for `pages`, and for every other page whose verdict changes.

    `pages` holds those that are new, or whose text, canonical or eligibility changed.
    """
    if not pages.num_rows:
        return FINGERPRINTS.rows([])
    batch = _intake(con, pages)
    store = _Store(con, settings, _rules(settings), [batch])

    in_question: list[Page] = []
    kept_before: list[Page] = []
    copies: dict[str, Page] = {}
    followed: set[str] = set()
    opened, unsettled = _pages(batch, settings), set(batch["key"].to_pylist())
    # A verdict can overturn others: widen the circle until it takes in no more stored copies.
    while opened or unsettled:
        in_question += opened
        kept_before += store.kept_near(opened)
        copies = find_copies(in_question, kept_before, settings)
        unsettled |= {page.key for page in kept_before if page.key in copies}
        risen = [
            page for page in in_question if page.key not in copies and page.key not in followed
        ]
        followed.update(page.key for page in risen)
        opened, unsettled = store.copies(of=unsettled, near=risen), set()
    return _rows(store, copies, always=batch.num_rows)


def rejudge(con: DuckDBPyConnection, settings: DedupSettings, limit: int = 10_000) -> pa.Table:
    """Judge some pages last judged under other settings. Commit and repeat until none is left.

    Until then such a page keeps its verdict, and no other page is compared with it.
    """
    outdated = query(con, load(__file__, "outdated"), {}, rules=_rules(settings), limit=limit)
    return judge(con, outdated, settings)


@dataclass(frozen=True)
class _Store:
    """Hands out stored pages, each at most once, and holds on to their rows."""

    con: DuckDBPyConnection
    settings: DedupSettings
    rules: int
    held: list[pa.Table]

    def kept_near(self, pages: list[Page]) -> list[Page]:
        return self._take(self._search(pages, kept=True))

    def copies(self, *, of: Iterable[str], near: list[Page]) -> list[Page]:
        """Copies that may have lost their kept page, or gained a better one."""
        originals = pa.table({"key": pa.array(of, TEXT)})
        sql = "SELECT key FROM stored.fingerprints WHERE kept_key IN (FROM originals)"
        orphans = query(self.con, sql, {"originals": originals})
        return self._take(pa.concat_tables([orphans, self._search(near, kept=False)]))

    def _search(self, pages: list[Page], *, kept: bool) -> pa.Table:
        probes = pa.table({"simhash": pa.array({page.simhash for page in pages}, pa.uint64())})
        if not probes.num_rows:
            return pa.table({"key": pa.array([], TEXT)})
        sql = load(__file__, "near")
        return query(self.con, sql, {"probes": probes}, kept=kept, distance=MAX_DISTANCE)

    def _take(self, wanted: pa.Table) -> list[Page]:
        rows = _read(self.con, wanted, but=pa.concat_tables(self.held))
        # A page judged under other settings waits for `rejudge`.
        self.held.append(rows.filter(pc.equal(rows["rules"], self.rules)))
        return _pages(self.held[-1], self.settings)


def _intake(con: DuckDBPyConnection, pages: pa.Table) -> pa.Table:
    """The batch as unjudged rows, with the stored pages that it makes or unmakes canonical."""
    given = _as_rows(pages, **dict.fromkeys(_JUDGED, pa.nulls(pages.num_rows)))
    names_itself = pc.equal(given["canonical"], given["key"])
    given = _as_rows(
        given,
        canonical=pc.if_else(names_itself, None, given["canonical"]),
        eligible=pc.and_(given["eligible"].fill_null(False), given["simhash"].is_valid()),
    )
    incoming = given.select(["key", "canonical"])
    affected = query(con, load(__file__, "endorsed"), {"incoming": incoming})
    batch = pa.concat_tables([given, _read(con, affected, but=given)])
    endorsed = affected["key"].filter(affected["endorsed"])
    return _as_rows(batch, endorsed=pc.is_in(batch["key"], endorsed))


def _read(con: DuckDBPyConnection, wanted: pa.Table, *, but: pa.Table) -> pa.Table:
    wanted = wanted.filter(pc.invert(pc.is_in(wanted["key"], but["key"])))
    if not wanted.num_rows:  # the usual case, in which no sketch is read
        return FINGERPRINTS.rows([])
    return _as_rows(query(con, load(__file__, "take"), {"wanted": wanted}))


def _as_rows(rows: pa.Table, **replaced: object) -> pa.Table:
    """FINGERPRINTS rows with some columns replaced, and nulls for any that are missing."""
    columns = {name: pa.nulls(rows.num_rows) for name in FINGERPRINTS.columns}
    columns |= dict(zip(rows.column_names, rows.columns, strict=True)) | replaced
    return pa.table(columns).cast(FINGERPRINTS.schema)


def _rules(settings: DedupSettings) -> int:
    own = [(s.seeds, s.duplicate_similarity) for s in settings.site if s.duplicate_similarity]
    return xxh32_intdigest(repr((settings.prefer, settings.duplicate_similarity, *own)).encode())


def _pages(rows: pa.Table, settings: DedupSettings) -> list[Page]:
    rows = rows.filter(rows["eligible"])
    columns = [
        *rows.select(["key", "url", "simhash", "sketch"]).columns,
        rows["figures"].fill_null(NO_FIGURES),
        rows["canonical"],
        rows["endorsed"],
        rows["first_seen_at"].cast(LONG).fill_null(0),
    ]
    thresholds = map(settings.similarity_under, pc.coalesce(rows["seed"], rows["url"]).to_pylist())
    return list(map(Page, *(column.to_pylist() for column in columns), thresholds))


def _rows(store: _Store, copies: Mapping[str, Page], *, always: int) -> pa.Table:
    """The first `always` rows held, and any other whose verdict is not the stored one."""
    before = pa.concat_tables(store.held)
    originals = [copies.get(key) for key in before["key"].to_pylist()]
    after = _as_rows(
        before,
        rules=[store.rules] * before.num_rows,
        duplicate_of=[page and page.url for page in originals],
        kept_key=[page and page.key for page in originals],
    )
    moved = pc.or_(
        *(
            pc.not_equal(before[name].fill_null(""), after[name].fill_null(""))
            for name in ("duplicate_of", "kept_key")
        )
    )
    return pa.concat_tables([after[:always], after[always:].filter(moved[always:])])
