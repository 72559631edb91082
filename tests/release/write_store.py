"""Write store.tar.xz and store.json. Use a Python that has the release installed:

RELEASE_VENV/bin/python tests/release/write_store.py 0.2
"""

import gzip
import socket
import sys
import tarfile
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
from harness import (
    ADDRESSES,
    CONFIG,
    HERE,
    ORIGINS,
    TEXT_COLUMNS,
    columns_of,
    export,
    rows_of,
    run,
    save,
    serving,
)

import nightcrawl

# A run records its store's path, which is relative only when given as a flag.
STORE = ("--store", "crawl")


def write(folder, release):
    (folder / "nightcrawl.toml").write_text(CONFIG.format(origin=ORIGINS[release]))
    with serving(1, ADDRESSES[release]) as server:
        run(folder, "crawl", *STORE)
        run(folder, "monitor", *STORE)
        export(folder, *TEXT_COLUMNS, "--save-cursor", "night-1.cursor")
        server.night = 2
        run(folder, "crawl", "--refresh", *STORE)
        run(folder, "monitor", *STORE)
    export(folder, "--save-cursor", "night-2.cursor")


def describe(folder):
    with nightcrawl.connect(folder / "crawl") as con:
        views = con.sql(
            "SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal "
            "ORDER BY ALL"
        ).fetchall()
        columns = {view: columns_of(con, view) for (view,) in views}
    rows = rows_of(folder / "crawl", columns)
    assert all(rows.values()), "every view needs a row"
    increment = export(folder, *TEXT_COLUMNS, "--since", "night-1.cursor")
    return {"columns": columns, "rows": rows, "increment": increment}


def pack(folder, release):
    kept = [
        *(path for path in (folder / "crawl").glob("*/**/*") if path.is_file()),
        *folder.glob("*.cursor"),
        folder / "nightcrawl.toml",
    ]
    local = (tempfile.gettempdir() + "/", sys.prefix, str(Path.home()), socket.gethostname())
    with tarfile.open(
        HERE / release / "store.tar.xz", "w:xz", format=tarfile.USTAR_FORMAT
    ) as archive:
        for path in sorted(kept):
            text = _readable(path)
            assert not [word for word in local if word in text], f"{path} names this machine"
            entry = tarfile.TarInfo(path.relative_to(folder).as_posix())
            entry.size = path.stat().st_size
            with path.open("rb") as file:
                archive.addfile(entry, file)


def _readable(path):
    data = path.read_bytes()
    if data.startswith(b"PAR1"):
        return str(pq.read_table(path).to_pylist()) + str(pq.read_metadata(path).metadata)
    return (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode("latin-1")


if __name__ == "__main__":
    release = sys.argv[1]
    with tempfile.TemporaryDirectory() as name:
        write(Path(name), release)
        print("Left out:", *(p.name for p in Path(name, "crawl").iterdir() if p.is_file()))
        pack(Path(name), release)
        save(release, "store.json", describe(Path(name)))
