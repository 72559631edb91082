"""Check one commit of a store. It takes no lock and writes nothing, so a crawl may go on."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter

import duckdb

from nightcrawl.storage import manifest
from nightcrawl.storage.errors import ManifestError, StoreError
from nightcrawl.storage.manifest import Manifest
from nightcrawl.storage.own_files import PURGING, OwnFiles
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import FETCHES, WARCS
from nightcrawl.storage.verify import Damage
from nightcrawl.storage.verify.archive import check_file
from nightcrawl.storage.verify.parquet import fault_of
from nightcrawl.storage.verify.tables import check_tables

# Each WARC file, once for every capture in it, or once with nulls if it has none.
_CAPTURES = """
SELECT path, size, sha256, fetch_id, url, payload_digest, refers_to, warc_offset, warc_length
FROM stored.warcs LEFT JOIN stored.fetches ON warc_file = path
ORDER BY path, warc_offset"""
_UNFINISHED_PURGE = Damage(
    PURGING,
    "shows that a purge has not ended, so what it erases may still be on disk",
    "Run `nightcrawl compact`, or any crawl or purge. Each finishes it first.",
)


@dataclass(slots=True)
class Audit:
    commit: int = 0
    manifests: int = 0
    parquet_files: int = 0
    rows: int = 0
    warc_files: int = 0
    captures: int = 0
    size: int = 0
    complete: bool = True  # false if it was told to stop
    damage: list[Damage] = field(default_factory=list)
    foreign: list[str] = field(default_factory=list)  # files in its folders that are not its own


def verify(store: Store, stop: threading.Event | None = None) -> Audit:
    with suppress(ManifestError):  # the audit reports it
        store.require()
    while True:
        audit = _audit(store, stop or threading.Event())
        # A sweep removes a commit's manifest before its files, so those files are not damage.
        swept = audit.commit and not store.files.exists(manifest.path_of(audit.commit))
        if not (audit.damage and swept):
            return audit


def _audit(store: Store, stop: threading.Event) -> Audit:
    audit = Audit()
    commit = _check_manifests(store, audit)
    if store.files.exists(PURGING):
        audit.damage.append(_UNFINISHED_PURGE)
    damaged = set()
    for part in commit.parts:
        if stop.is_set():
            audit.complete = False
            return audit
        audit.parquet_files += 1
        audit.rows += part.rows
        audit.size += part.size
        if fault := fault_of(store.files, part):
            audit.damage.append(Damage(part.path, fault))
            damaged.add(part.table)
    intact = Manifest(commit.number, tuple(p for p in commit.parts if p.table not in damaged))
    try:
        with store.connect(intact, public=False) as con:
            audit.damage += check_tables(con, damaged)
            if WARCS.name not in damaged:
                _check_archive(store, con, audit, stop, with_rows=FETCHES.name not in damaged)
            audit.foreign = OwnFiles(store, con).foreign()
    except (StoreError, duckdb.Error) as error:  # a footer has no checksum, and can still mislead
        problem = f"cannot be queried ({str(error.__cause__ or error).splitlines()[0]})"
        audit.damage.append(Damage("tables/", problem))
    return audit


def _check_manifests(store: Store, audit: Audit) -> Manifest:
    """Returns the latest commit that can be read."""
    latest = Manifest()
    numbers = manifest.numbers(store.files)
    for number in numbers:
        try:
            latest = manifest.read(store.files, number)
        except FileNotFoundError:  # swept since it was listed
            if number == numbers[-1]:
                return _check_manifests(store, audit)
            continue
        except ManifestError as error:
            audit.damage.append(Damage(error.path, error.problem))
        audit.manifests += 1
    try:
        manifest.latest_number(store.files)
    except ManifestError as error:
        audit.damage.append(Damage(error.path, error.problem))
    audit.commit = latest.number
    return latest


def _check_archive(
    store: Store,
    con: duckdb.DuckDBPyConnection,
    audit: Audit,
    stop: threading.Event,
    *,
    with_rows: bool,
) -> None:
    batches = con.sql(_CAPTURES).to_arrow_reader(8192)
    stream = (row for batch in batches for row in batch.to_pylist())
    for _, group in groupby(stream, itemgetter("path")):
        if stop.is_set():
            audit.complete = False
            return
        rows = list(group)
        captures = [row for row in rows if row["fetch_id"]]
        audit.warc_files += 1
        audit.captures += len(captures)
        audit.size += rows[0]["size"]
        if damage := check_file(store.files, rows[0], captures if with_rows else None):
            audit.damage.append(damage)
