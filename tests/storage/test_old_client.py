"""crawl.duckdb in a real DuckDB 1.x client, which .ci/run installs."""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from nightcrawl.storage import views
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.writer import Writer
from tests.outside import need

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
READ_EVERY_VIEW = """
import json, sys, duckdb
config = {"autoinstall_known_extensions": False}
con, found = duckdb.connect(sys.argv[1], read_only=True, config=config), {}
con.execute("SET TimeZone = 'UTC'")
names = "SELECT schema_name || '.' || view_name FROM duckdb_views() WHERE NOT internal"
for (name,) in con.execute(names).fetchall():
    try:
        rows = con.execute(f"FROM {name}").fetchall()
        spelled = sorted(json.dumps(row, default=str) for row in rows)
        found[name] = [[column[0] for column in con.description], spelled]
    except duckdb.Error as error:
        found[name] = str(error)
print(json.dumps([duckdb.__version__, found]))
"""


def read(python, folder):
    command = [python, "-I", "-c", READ_EVERY_VIEW, folder / "crawl.duckdb"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


@pytest.mark.parametrize("filled", [False, True])
def test_every_view_reads_as_in_our_own_client(tmp_path, filled):
    old = need(shutil.which("python", path=ROOT / ".ci/tools/duckdb1/bin"), "DuckDB 1.x")
    folder = tmp_path
    if filled:
        with tarfile.open(ROOT / "tests/release/0.1/store.tar.xz") as packed:
            packed.extractall(tmp_path, filter="data")
        folder = next(tmp_path.rglob("manifests")).parent
    with Writer.open(Store(folder)) as writer:  # each table then has files of both formats
        some = "FROM stored.{} LIMIT 1"
        writer.commit(
            {t: writer.con.sql(some.format(n)).to_arrow_table() for n, t in TABLES.items()}
        )

    (version, theirs), (_, ours) = read(old, folder), read(sys.executable, folder)

    assert version.startswith("1.")
    assert {name: found for name, found in theirs.items() if isinstance(found, str)} == {}
    assert theirs == ours
    assert len(theirs) == len(views.PUBLIC) + len(views.INTERNAL) + len(TABLES)
    assert all(bool(theirs[f"main.{name}"][1]) == filled for name in views.PUBLIC)
