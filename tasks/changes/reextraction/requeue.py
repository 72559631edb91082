"""Queue what is in the archive for extraction again."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import pyarrow as pa

from nightcrawl.storage.manifest import Part
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.table import TEXT
from nightcrawl.storage.tables.text import PAGES, PENDING, TEMPLATES
from nightcrawl.storage.writer import Writer
from nightcrawl.storage.zones import FIRST, LAST, Spans
from nightcrawl.tasks.changes.templates import extractor_configs
from nightcrawl.tasks.extract.batch_config import ExtractorConfigs
from nightcrawl.tasks.extract.digests import stamps
from nightcrawl.tasks.extract.settings import SiteSettings
from nightcrawl.tasks.fetch_status import REEXTRACTIONS
from nightcrawl.tasks.web.urls.normalize import host_of

_ROWS_A_FILE = 150
_PAGES_AT_ONCE = 50_000
_AHEAD = 5000  # rows
_PAGES = """
    SELECT key, version_id, reading, stamps, last_stamps, gone OR problem NOTNULL AS is_amiss
    FROM near.pages SEMI JOIN visited USING (key)
"""
# The version before is read too, so that `diff` goes on showing a page's last edit alone.
_WITH_PREVIOUS = """
    FROM outdated UNION
    SELECT arg_max(previous_version_id, seen_at) FROM near.changes
    SEMI JOIN outdated USING (version_id) WHERE previous_version_id <> version_id GROUP BY key
"""


def requeue(writer: Writer) -> None:
    """Queue all of it."""
    sql = load(__file__, "requeue").format(again=load(__file__, "again"))
    parts = [
        writer.store.write_part(PENDING, PENDING.rows(batch.to_pylist()))
        for batch in writer.con.sql(writer.narrow(sql, Spans([(FIRST, LAST)]))).to_arrow_reader(
            _ROWS_A_FILE
        )
    ]
    writer.commit(add=parts)


def apply_templates(writer: Writer, settings: SiteSettings) -> list[Part]:
    """Queue the pages that were read under an earlier template of their site."""
    con, parts = writer.con, []
    due = query(
        con, "SELECT * REPLACE (true AS applied) FROM stored.templates WHERE NOT applied", {}
    )
    if due.num_rows:
        hosts = Spans.of_hosts(map(host_of, due["origin"].to_pylist()))
        pages = writer.query(load(__file__, "behind"), {"due": due}, near=hosts)
        readings = extractor_configs(con, settings, pages)
        for some in pages.to_batches(_PAGES_AT_ONCE):
            behind = (p for p in some.to_pylist() if p["reading"] != readings.of(p).digest)
            rows = PENDING.rows(
                _again(writer, {page["version_id"] for page in behind}, some["key"])
            )
            starts = range(0, rows.num_rows, _ROWS_A_FILE)
            parts += [writer.store.write_part(PENDING, rows.slice(n, _ROWS_A_FILE)) for n in starts]
        writer.commit({TEMPLATES: due}, add=parts)
    return parts


class Lookahead:
    """Batches of the queue, and how their pages were read. One look-up serves many batches."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._batches: dict[Part, pa.Table] = {}
        self._pages: dict[str, dict[str, Any]] = {}
        self._as_of: list[Part] = []

    def read(self, part: Part, queue: Sequence[Part]) -> tuple[pa.Table, list[dict[str, Any]]]:
        """Its rows, and the stored pages that they visit."""
        writer, held = self._writer, self._batches
        if part not in held or self._as_of != writer.manifest.of(PAGES.name):
            following = queue[queue.index(part) :]
            before = accumulate((one.rows for one in following), initial=0)
            parts = (one for one, rows in zip(following, before, strict=False) if rows < _AHEAD)
            self._batches = {p: held[p] if p in held else writer.store.read_part(p) for p in parts}
            visited = pa.concat_tables(rows.select(["key"]) for rows in self._batches.values())
            found = writer.query(_PAGES, {"visited": visited}, near=Spans.of_keys(visited["key"]))
            self._pages = {page["key"]: page for page in found.to_pylist()}
            self._as_of = writer.manifest.of(PAGES.name)
        keys = self._batches[part]["key"].to_pylist()
        return self._batches[part], [self._pages[key] for key in keys if key in self._pages]


def with_rereads(
    reader: Reader, batch: pa.Table, readings: ExtractorConfigs, pages: list[dict[str, Any]]
) -> list[pa.Table]:
    """Files to take the place of a batch whose visits need stored captures to be read first.

    There are none if it needs no such thing.
    """
    rows = batch.to_pylist()
    visits = {row["key"]: row for row in rows if row["sight"] in ("body", "same")}
    for row in rows:
        if row["sight"] in REEXTRACTIONS and row["sight"] != "again":
            visits.pop(row["key"], None)
    outdated, confirmed = set[str](), set[str]()  # version ids
    for page in pages:
        if not (visit := visits.get(page["key"])):
            continue
        if page["reading"] != readings.of(visit).digest:
            outdated.add(page["version_id"])
        elif visit["sight"] == "same" and not page["is_amiss"] and _has_waiting_values(page):
            confirmed.add(page["version_id"])
    outdated -= {row["fetch_id"] for row in rows if row["sight"] == "again"}
    # Such a row was queued by release 0.2, and may name a later capture than its version's own.
    unsure = {row["fetch_id"] for row in rows if row["sight"] == "again" and row["repeat"] is None}
    again: dict[str, list[dict[str, object]]] = {}
    for row in _again(reader, outdated | unsure, batch["key"]):
        again.setdefault(row["key"], []).append(row | {"seed": visits.get(row["key"], row)["seed"]})
    for row in _again(reader, confirmed, batch["key"]):
        if row["sight"] == "latest":
            visit = {name: visits[row["key"]][name] for name in ("seed", "run_id", "fetched_at")}
            again.setdefault(row["key"], []).append(row | visit | {"sight": "confirmed"})
    if not again:
        return []
    files: list[list[dict[str, object]]] = []
    captures = _ROWS_A_FILE
    for row in rows:
        if captures >= _ROWS_A_FILE:
            files.append([])
            captures = 0
        earlier = again.pop(row["key"], [])
        is_replaced = row["sight"] == "again" and row["fetch_id"] in unsure
        files[-1] += earlier if is_replaced else [*earlier, row]
        captures += len(earlier) + (row["sight"] in ("body", *REEXTRACTIONS))
    return [PENDING.rows(file) for file in files if file]


def _has_waiting_values(page: dict[str, Any]) -> bool:
    """Whether its latest capture has values that were taken for stamps."""
    last = page["last_stamps"]
    return last is not None and stamps.values(last) != stamps.values(page["stamps"])


def _again(reader: Reader, version_ids: set[str], keys: pa.ChunkedArray) -> list[dict[str, Any]]:
    if not version_ids:
        return []
    versions = {"outdated": pa.table({"version_id": pa.array(version_ids, TEXT)})}
    wanted = reader.query(_WITH_PREVIOUS, versions, near=Spans.of_keys(keys))
    near = Spans.of_keys(keys, wanted["version_id"])  # by which texts are sought
    return list(reader.query(load(__file__, "again"), {"wanted": wanted}, near=near).to_pylist())
