"""Update the stored verdicts on copies for a batch, reading only the pages that it can affect.

A page's verdict names its original if it is a copy, or else its most similar neighbour.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh32_intdigest

from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.table import LONG, LONGS, TEXT, Table
from nightcrawl.storage.tables.text import FINGERPRINTS, PAGES, TEXTS
from nightcrawl.tasks.dedup.bands import BANDS, MAX_BUCKET, bands_of
from nightcrawl.tasks.dedup.index import MAX_DISTANCE, Page
from nightcrawl.tasks.dedup.settings import DedupSettings
from nightcrawl.tasks.dedup.verdicts import Verdicts, find_copies
from nightcrawl.tasks.entry import to_rows
from nightcrawl.tasks.web.text.similarity import SKETCH_BYTES
from nightcrawl.tasks.web.text.statements import statements_of

_VERDICT = ["duplicate_of", "kept_key", "similarity", "similar_to", "similar_key"]
_JUDGED = ["endorsed", "rules", *_VERDICT]
_LARGE = 20_000  # pages
AT_ONCE, _TEXTS_AT_ONCE = 50_000, 512
_PROBES = Table(
    "probes", {name: FINGERPRINTS.columns[name] for name in ("key", "simhash", "bands")}
)
# A row has at most one of the two. NOTNULL reaches the files, so that few keys are read.
_COPIES_OF = """
    SELECT key FROM stored.fingerprints WHERE kept_key NOTNULL AND kept_key IN (FROM originals)
    UNION
    SELECT key FROM stored.fingerprints
    WHERE similar_key NOTNULL AND similar_key IN (FROM originals)
"""
_OUTDATED = "FROM stored.fingerprints WHERE (rules IS NULL OR rules <> $rules) LIMIT $limit"
_CANDIDATES = 8  # stored pages that are compared with each page of a batch


def is_large(reader: Reader) -> bool:
    return reader.size(FINGERPRINTS) > _LARGE


def unjudged(pages: pa.Table) -> pa.Table:
    """FINGERPRINTS rows without a verdict."""
    rows = _as_rows(pages, **dict.fromkeys(_JUDGED, pa.nulls(pages.num_rows)))
    names_itself = pc.equal(rows["canonical"], rows["key"])
    return _as_rows(
        rows,
        canonical=pc.if_else(names_itself, None, rows["canonical"]),
        eligible=pc.and_(rows["eligible"].fill_null(False), rows["simhash"].is_valid()),
    )


def judge(reader: Reader, pages: pa.Table, settings: DedupSettings) -> pa.Table:
    """Return FINGERPRINTS rows for `pages`, and for every other page whose verdict changes.

    `pages` holds those that are new, or whose text, canonical or eligibility changed.
    """
    if not pages.num_rows:
        return FINGERPRINTS.rows([])
    batch = _batch_rows(reader, pages)
    store = _Store(reader, settings, settings_digest(settings), [batch])

    in_question: list[Page] = []
    kept_before: list[Page] = []
    verdicts = Verdicts()
    searched: set[str] = set()  # originals whose similar stored copies have been loaded
    orphaning = set(batch["key"].to_pylist())  # pages whose own stored copies have been loaded
    loaded = _pages(batch, settings) + store.copies(of=orphaning, near=[])
    # A verdict can change others: a new copy's own copies lose their original, and a new original
    # may be a better one for stored copies. Repeat until no more stored copies are affected.
    while loaded:
        in_question += loaded
        kept_before += store.kept_near(loaded)
        verdicts = find_copies(in_question, kept_before, settings)
        copies = verdicts.originals
        new_originals = [p for p in in_question if p.key not in copies and p.key not in searched]
        searched.update(page.key for page in new_originals)
        new_copies = copies.keys() - orphaning
        orphaning |= new_copies
        loaded = store.copies(of=new_copies, near=new_originals)
    return _rows(store, verdicts, {page.key for page in kept_before}, always=batch.num_rows)


def rejudge(
    reader: Reader, settings: DedupSettings, limit: int = AT_ONCE, *, only_waiting: bool = False
) -> pa.Table:
    """Judge up to `limit` pages that have no verdict, or one from other settings.

    Commit the rows, and call it again until it returns none. Until its turn, such a page keeps its
    old verdict, and no other page is compared with it.
    """
    rules = None if only_waiting else settings_digest(settings)
    outdated = query(reader.con, _OUTDATED, {}, rules=rules, limit=limit)
    return judge(reader, outdated, settings)


def newly_refused(reader: Reader) -> pa.Table:
    """Return the rows to judge again, since a copy should replace an original that is refused."""
    flags = query(reader.con, load(__file__, "refused"), {})
    rows = _read(reader, flags, but=FINGERPRINTS.rows([]))
    is_refused = pc.is_in(rows["key"], flags["key"].filter(flags["is_barred"]))
    return _as_rows(rows, is_barred=is_refused, rules=pa.nulls(rows.num_rows))


@dataclass(frozen=True)
class _Store:
    """Loads stored pages, each at most once, and keeps their rows in `held`."""

    reader: Reader
    settings: DedupSettings
    rules: int
    held: list[pa.Table]

    def kept_near(self, pages: list[Page]) -> list[Page]:
        return self._take(self._search(pages, kept=True))

    def copies(self, *, of: Iterable[str], near: list[Page]) -> list[Page]:
        """Load the copies and neighbours `of` some keys, and the copies `near` some pages."""
        originals = pa.table({"key": pa.array(of, TEXT)})
        orphans = query(self.reader.con, _COPIES_OF, {"originals": originals})
        return self._take(pa.concat_tables([orphans, self._search(near, kept=False)]))

    def _search(self, pages: list[Page], *, kept: bool) -> pa.Table:
        if not pages:
            return pa.table({"key": pa.array([], TEXT)})
        return query(
            self.reader.con,
            load(__file__, "near").format(kind="kept_key ISNULL" if kept else "kept_key NOTNULL"),
            {"probes": to_rows(_PROBES, pages)},
            rules=self.rules,
            bucket=MAX_BUCKET,
            distance=MAX_DISTANCE,
            most=_CANDIDATES,
        )

    def _take(self, wanted: pa.Table) -> list[Page]:
        rows = _read(self.reader, wanted, but=pa.concat_tables(self.held))
        # A page judged under other settings waits for `rejudge`.
        self.held.append(rows.filter(pc.equal(rows["rules"], self.rules)))
        return _pages(self.held[-1], self.settings)


def _batch_rows(reader: Reader, pages: pa.Table) -> pa.Table:
    """The batch as unjudged rows, plus stored pages that gain or lose a canonical link to them."""
    given = unjudged(pages)
    incoming = given.select(["key", "canonical"])
    affected = query(reader.con, load(__file__, "canonical_targets"), {"incoming": incoming})
    batch = pa.concat_tables([given, _read(reader, affected, but=given)])
    endorsed = affected["key"].filter(affected["endorsed"])
    return _as_rows(
        batch,
        endorsed=pc.is_in(batch["key"], endorsed),
        bands=_bands(batch),
        statements=_statements(reader, batch),
    )


def _statements(reader: Reader, rows: pa.Table) -> pa.Array:
    """Fill in missing statements from the pages' text. Store formats 1 and 2 have none."""
    if not (keys := rows["key"].filter(rows["statements"].is_null()).to_pylist()):
        return rows["statements"]
    versions = sorted(reader.look_up(PAGES, keys, "version_id")["version_id"].to_pylist())
    found: dict[str, list[int]] = {}
    for first in range(0, len(versions), _TEXTS_AT_ONCE):
        texts = reader.look_up(TEXTS, versions[first : first + _TEXTS_AT_ONCE], "key, title, text")
        found |= {t["key"]: statements_of(t["title"], t["text"] or "") for t in texts.to_pylist()}
    known = zip(rows["key"].to_pylist(), rows["statements"].to_pylist(), strict=True)
    return pa.array([statements or found.get(key, []) for key, statements in known], LONGS)


def _bands(rows: pa.Table) -> pa.Array:
    blank = bytes(SKETCH_BYTES)
    sketches = b"".join(sketch or blank for sketch in rows["sketch"].to_pylist())
    bands = bands_of(np.frombuffer(sketches, np.uint8).reshape(-1, SKETCH_BYTES))
    return pa.FixedSizeListArray.from_arrays(bands.ravel(), BANDS)


def _read(reader: Reader, wanted: pa.Table, *, but: pa.Table) -> pa.Table:
    wanted = wanted.filter(pc.invert(pc.is_in(wanted["key"], but["key"])))
    if not wanted.num_rows:  # the usual case, in which no sketch is read
        return FINGERPRINTS.rows([])
    return _as_rows(reader.look_up(FINGERPRINTS, wanted["key"].to_pylist()))


def _as_rows(rows: pa.Table, **replaced: object) -> pa.Table:
    """FINGERPRINTS rows with some columns replaced, and nulls for any that are missing."""
    columns = {name: pa.nulls(rows.num_rows) for name in FINGERPRINTS.columns}
    columns |= dict(zip(rows.column_names, rows.columns, strict=True)) | replaced
    return pa.table(columns).cast(FINGERPRINTS.schema)


def settings_digest(settings: DedupSettings) -> int:
    """A digest of the settings that affect verdicts. It is stored in the column `rules`."""
    own = [(site.seeds, site.duplicate_similarity, site.deduplicate) for site in settings.site]
    general = BANDS, settings.prefer, settings.duplicate_similarity, settings.deduplicate
    rules = *general, *(one for one in own if one[1:] != (None, None))
    return xxh32_intdigest(repr(rules).encode())


def _pages(rows: pa.Table, settings: DedupSettings) -> list[Page]:
    rows = rows.filter(rows["eligible"])
    columns = [
        *rows.select(["url", "simhash", "sketch", "bands", "canonical", "endorsed"]).columns,
        rows["is_barred"].fill_null(False),
        rows["first_seen_at"].cast(LONG).fill_null(0),
    ]
    statements = rows["statements"].to_numpy(zero_copy_only=False)  # a fifth of the size of lists
    seeds = pc.coalesce(rows["seed"], rows["url"]).to_pylist()
    own = map(settings.similarity_under, seeds), map(settings.deduplicates, seeds)
    given = (column.to_pylist() for column in columns)
    return list(map(Page, rows["key"].to_pylist(), statements, *given, *own))


def _rows(store: _Store, verdicts: Verdicts, kept_before: set[str], *, always: int) -> pa.Table:
    """Return the first `always` loaded rows, and every other one whose verdict has changed."""
    rows = pa.concat_tables(store.held)
    before, after = rows.select(_VERDICT).to_pylist(), []
    for key, old in zip(rows["key"].to_pylist(), before, strict=True):
        is_still_kept = old["similar_key"] not in verdicts.originals
        if key in kept_before and old["similar_to"] and is_still_kept:
            verdicts.note(key, old["similarity"], old["similar_to"], old["similar_key"])
        original = verdicts.originals.get(key)
        neighbour = None if original else verdicts.neighbours.get(key)
        verdict = original and original.url, original and original.key, *(neighbour or [None] * 3)
        after.append(dict(zip(_VERDICT, verdict, strict=True)))
    judged = {name: [verdict[name] for verdict in after] for name in _VERDICT}
    wanted = [
        n < always or old != new for n, (old, new) in enumerate(zip(before, after, strict=True))
    ]
    return _as_rows(rows, rules=[store.rules] * rows.num_rows, **judged).filter(wanted)
