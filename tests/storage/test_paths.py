"""A store's path may hold what SQL, a glob or a URL would take for its own."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nightcrawl.cli import main
from nightcrawl.storage import catalog
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import SEEDS
from nightcrawl.storage.writer import Writer
from tests.crawler import Crawler, article

ODD = "what? #1 *[a] 'b' \"c\" %41 x=y 크롤"
COUNT = """import sys, duckdb
con = duckdb.connect(sys.argv[1], read_only=True)
print(con.execute("SELECT count(*) FROM documents").fetchone())"""


@pytest.mark.parametrize("name", ["a?b", "a*", "[ab]", "a#b", "it's", "크롤 1"])
def test_a_store_reads_its_own_files_and_not_its_neighbours(tmp_path, name):
    with Writer.open(Store(tmp_path / name)) as writer:
        writer.commit({SEEDS: SEEDS.rows([{"url": "mine"}])})
    for neighbour in "a", "axb":
        shutil.copytree(tmp_path / name, tmp_path / neighbour)
    with writer.store.connect(public=False) as con:
        assert con.sql("SELECT url FROM stored.seeds").fetchall() == [("mine",)]
    assert not catalog.is_damaged(writer.store)
    assert {path.name for path in tmp_path.iterdir()} == {name, "a", "axb"}


@pytest.mark.slow
def test_every_command_works_under_an_odd_path(prefect, site, tmp_path, monkeypatch, capsys):
    (folder := tmp_path / ODD).mkdir()
    monkeypatch.chdir(folder)
    site.routes |= {"/": article("Home", "/a", "/b"), "/a": article("A"), "/b": article("B")}
    assert Crawler(folder / ODD)(site.url("/")).new == 3
    for *command, expected in (
        ("sql", "SELECT count(*) * 111 FROM documents", "333"),
        ("search", "harbour", site.url("/a")),
        ("export", "-o", f"{ODD}.parquet", "3"),
        ("export", "-o", f"{ODD}.wacz", "wacz"),
        ("report", "Wrote"),
        ("compact", "--now", "Compacted"),
        ("purge", site.url("/b"), "--yes", "1 page"),
        ("verify", "No damage"),
        ("repair", "nothing to repair"),
    ):
        assert main([*command, "--store", ODD]) == 0, command
        assert expected in "".join(capsys.readouterr()), command
    old = Path(__file__).parents[2] / ".ci/tools/duckdb1/bin/python"
    for python in filter(Path.exists, (Path(sys.executable), old)):
        command = [python, "-c", COUNT, folder / ODD / catalog.NAME]
        assert subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout == "(2,)\n"
