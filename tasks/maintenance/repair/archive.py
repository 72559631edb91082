"""Make the WARC files, `warcs` and `fetches` agree again."""

import hashlib
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import UTC, datetime

from warcio.warcwriter import WARCWriter

from nightcrawl.storage import file_tags
from nightcrawl.storage.archive.records import Record, WarcFile
from nightcrawl.storage.backends.files import read_chunks
from nightcrawl.storage.errors import StoreError
from nightcrawl.storage.own_files import OwnFiles
from nightcrawl.storage.rewrite.revise import Revision, Update, revise
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.crawl import FETCHES, PLACE_COLUMNS, RUNS, WARCS
from nightcrawl.storage.verify.archive import check_file, own_fault
from nightcrawl.tasks.fetch.settings import FetchSettings
from nightcrawl.tasks.maintenance.repair.responses import Row, fetch_of, record_id
from nightcrawl.tasks.maintenance.repair.staged_writer import StagedWriter

_NAMED = """SELECT path, size, sha256 FROM stored.warcs FULL JOIN (
    SELECT DISTINCT warc_file AS path FROM stored.fetches WHERE warc_file NOTNULL) USING (path)"""
_KNOWN = """SELECT fetch_id FROM found
    WHERE fetch_id IN (SELECT fetch_id FROM stored.fetches UNION ALL SELECT fetch_id FROM salvaged)
        OR md5(key) IN (FROM purged)"""


def repair_archive(
    staged: StagedWriter, damaged: Collection[str] | None, settings: FetchSettings
) -> Counter[str]:
    """`damaged` are the files that `verify` found damaged, or None if it could not check."""
    con, files = staged.con, staged.store.files
    con.execute("CREATE TEMP TABLE salvaged AS FROM stored.fetches LIMIT 0")
    con.execute("CREATE TEMP TABLE opened (path VARCHAR)")
    named = {row["path"]: row for row in query(con, _NAMED, {}).to_pylist()}
    # Other files are uncommitted or superseded, unless both tables may have lost rows.
    if {WARCS.name, FETCHES.name} <= staged.lost:
        found = [path for path in files.list("warc") if file_tags.may_be_own(path, staged.keys)]
        if RUNS.name not in staged.lost and staged.manifest.of(RUNS.name):
            own = OwnFiles(staged.store, con)
            found = [path for path in found if path in own or own.is_of_own_run(path)]
        named = {path: {"path": path, "size": None} for path in found} | named
    listed, distrusted = [], staged.lost & {WARCS.name, FETCHES.name}
    for path, row in sorted(named.items(), reverse=True):  # a copy before what it superseded
        if not (distrusted or damaged is None or path in damaged):
            continue
        logged = query(con, "FROM stored.fetches WHERE warc_file = $path", {}, path=path)
        if row["size"] is None or check_file(files, row, logged.to_pylist()):
            con.execute("INSERT INTO opened VALUES (?)", [path])
            listed += _salvage(staged, row, logged.to_pylist(), settings)
    con.execute(load(__file__, "fetches"))
    dropped = [
        Revision(FETCHES, drop="fetch_id IN (SELECT fetch_id FROM repaired)"),
        Revision(WARCS, drop="path IN (FROM opened)"),
    ]
    [(lost, rebuilt)] = con.sql(
        "SELECT count(*) FILTER (warc_file IS NULL), "
        "count(*) FILTER (fetch_id NOT IN (SELECT fetch_id FROM stored.fetches)) FROM repaired"
    ).fetchall()
    swap = revise(staged, dropped)
    staged.commit({WARCS: WARCS.rows(listed)}, add=swap.add, drop=swap.drop)
    staged.put(FETCHES, "FROM repaired ORDER BY fetched_at")
    _update_places(staged)
    return Counter({"rebuilt:fetches": rebuilt, "captures_lost": lost})


def _salvage(
    staged: StagedWriter, listed: Row, logged: list[Row], settings: FetchSettings
) -> list[Row]:
    """Put a file's intact captures in `salvaged`, and return its row of `warcs` or its copy's."""
    files, path = staged.store.files, listed["path"]
    if not files.exists(path):
        return []
    warc, by_id = WarcFile(files, path), {row["fetch_id"]: row for row in logged}
    info = _intact(warc, 0)
    run = info and re.search(rb"isPartOf: (\S+)", info.block)
    rows, lengths = [], {}
    for response, request in _captures(warc, info, [row["warc_offset"] for row in logged]):
        row = by_id.get(record_id(response.headers["WARC-Record-ID"]))
        row = row or fetch_of(files, path, response, settings) | {"run_id": run and run[1].decode()}
        rows.append(row | {"warc_offset": response.offset, "warc_length": len(response.member)})
        lengths[row["fetch_id"]] = len(response.member) + len(request.member)
    unlogged = {"found": FETCHES.rows(row for row in rows if row["fetch_id"] not in by_id)}
    elsewhere = set(query(staged.con, _KNOWN, unlogged)["fetch_id"].to_pylist())
    rows = [row for row in rows if row["fetch_id"] not in elsewhere]

    size, sha256 = _measure(staged, path)
    covered = (len(info.member) if info else 0) + sum(lengths[row["fetch_id"]] for row in rows)
    if not (info and rows and covered == size and listed.get("sha256") in (None, sha256)):
        staged.damaged_files.append(path)
        if not rows:
            return []
        path = _copy(staged, warc, path, rows, info.block if info else b"")
        size, sha256 = _measure(staged, path)
    staged.con.from_arrow(FETCHES.rows(rows)).insert_into("salvaged")
    written_at = min(filter(None, (row["fetched_at"] for row in rows)), default=datetime.now(UTC))
    return [{"path": path, "size": size, "sha256": sha256, "written_at": written_at}]


def _captures(
    warc: WarcFile, info: Record | None, offsets: list[int]
) -> Iterator[tuple[Record, Record]]:
    """After a broken record, only trust offsets from `fetches`: a body may itself hold WARC."""
    reached = 0
    for start in sorted({len(info.member) if info else 0, *offsets}):
        while start >= reached and (response := _intact(warc, start)):
            request = _intact(warc, start + len(response.member))
            name = response.headers.get("WARC-Record-ID")
            if not request or request.headers.get("WARC-Concurrent-To") != name:
                break
            yield response, request
            start = reached = request.offset + len(request.member)


def _intact(warc: WarcFile, offset: int) -> Record | None:
    try:
        return None if own_fault(record := warc.record(offset)) else record
    except StoreError as error:
        if isinstance(error.__cause__, OSError | StopIteration):
            return None
        raise  # the bucket cannot be reached, which says nothing of the record


def _copy(staged: StagedWriter, warc: WarcFile, old: str, rows: list[Row], info: bytes) -> str:
    """Write the captures of `rows` to a new file, and point the rows at it."""
    path = file_tags.path_for_copy(staged.store.files, old)
    name = path.rpartition("/")[2]
    fields = dict(line.split(": ", 1) for line in info.decode().splitlines())
    head = io.BytesIO()
    writer = WARCWriter(head, gzip=True, warc_version="1.1")
    writer.write_record(
        writer.create_warcinfo_record(name, {"format": "WARC File Format 1.1"} | fields)
    )
    with staged.store.files.create(path) as file:
        file.write(head.getvalue())
        for row in rows:
            members = warc.capture(row["fetch_id"], row["warc_offset"])
            row.update(warc_file=path, warc_offset=file.tell())
            file.write(b"".join(members))
    return path


def _measure(staged: StagedWriter, path: str) -> tuple[int, str]:
    digest, size = hashlib.sha256(), 0
    for chunk in read_chunks(staged.store.files, path):
        digest.update(chunk)
        size += len(chunk)
    return size, digest.hexdigest()


def _update_places(staged: StagedWriter) -> None:
    """Point every row at its capture's new place, or at null if the capture is lost."""
    revisions = []
    for table in TABLES.values():
        if "warc_file" in table.columns and table is not FETCHES:
            own = "version_id" if "version_id" in table.columns else "fetch_id"
            staged.con.execute(
                f"CREATE TEMP TABLE moved_{table.name} AS SELECT DISTINCT t.{own} AS id, "
                "f.warc_file AS new_warc_file, f.warc_offset AS new_warc_offset, "
                f"f.warc_length AS new_warc_length FROM stored.{table.name} t "
                f"LEFT JOIN stored.fetches f ON f.fetch_id = t.{own} "
                "WHERE (t.warc_file, t.warc_offset) IS DISTINCT FROM (f.warc_file, f.warc_offset)"
            )
            places = {
                name: f"(SELECT new_{name} FROM moved_{table.name} WHERE id = {own})"
                for name in PLACE_COLUMNS
            }
            update = Update(f"{own} IN (SELECT id FROM moved_{table.name})", places)
            revisions.append(Revision(table, updates=[update]))
    swap = revise(staged, revisions)
    staged.commit(add=swap.add, drop=swap.drop)
