"""A store as outsiders meet it: moved, copied, held open, or from a newer version."""

import json
import shutil
import subprocess
import sys

import pytest

from nightcrawl.cli import main
from nightcrawl.storage import manifest
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import SEEDS
from nightcrawl.storage.writer import Writer

# Stock DuckDB and nothing of ours. It answers again for each line that it is sent.
ANALYST = """
import sys, duckdb
con = duckdb.connect(sys.argv[1], read_only=True)
while True:
    print(*(url for url, in con.sql("SELECT url FROM seeds ORDER BY 1").fetchall()), flush=True)
    if not sys.stdin.readline():
        break
"""


def analyst(folder):
    command = [sys.executable, "-c", ANALYST, folder / "crawl.duckdb"]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=folder.anchor, stdin=pipe, stdout=pipe, text=True)


def add_seed(folder, url):
    with Writer.open(Store(folder)) as writer:
        writer.commit({SEEDS: SEEDS.rows([{"url": url, "state": "active", "source": "command"}])})


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    add_seed(tmp_path / "first", "http://a.test/")
    return tmp_path / "first"


@pytest.mark.parametrize(
    "command", [["status"], ["sql", "SELECT 1"], ["seeds"], ["verify"], ["compact"]], ids=str
)
@pytest.mark.slow
def test_any_command_repairs_the_catalog_of_a_copy(folder, tmp_path, command):
    copy = shutil.copytree(folder, tmp_path / "the analyst's [copy] *")
    shutil.rmtree(folder)

    assert main([*command, "--store", str(copy)]) == 0

    assert analyst(copy).communicate(timeout=60)[0] == "http://a.test/\n"


def test_an_analyst_who_holds_the_catalog_blocks_no_commit(folder):
    with analyst(folder) as holder:
        assert holder.stdout.readline() == "http://a.test/\n"

        add_seed(folder, "http://b.test/")
        assert main(["compact", "--store", str(folder)]) == 0

        assert analyst(folder).communicate(timeout=60)[0] == "http://a.test/ http://b.test/\n"
        assert holder.communicate("\n", timeout=60)[0] == "http://a.test/\n"


@pytest.mark.parametrize(
    "command", [["status"], ["seeds"], ["verify"], ["compact"], ["purge", "a.test", "-y"]], ids=str
)
def test_a_newer_format_is_refused_and_left_alone(folder, command, capsys):
    newer = {"format": manifest.FORMAT + 1, "shape": "unknown"}
    (folder / manifest.path_of(99)).write_text(json.dumps(newer))
    before = {path: path.stat().st_size for path in folder.rglob("*")}

    assert main([*command, "--store", str(folder)]) == 1

    assert "Upgrade nightcrawl" in capsys.readouterr().err
    assert {path: path.stat().st_size for path in folder.rglob("*")} == before
