import subprocess
import sys

import pytest

from nightcrawl.cli import main
from nightcrawl.storage.store import Store
from nightcrawl.storage.writer import Writer
from tests.crawler import run_command


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["crawl"], "There is no store"),
        (["crawl", "ftp://127.0.0.1/"], "ftp://127.0.0.1/"),
        (["crawl", "127.0.0.1:9", "--max-pages", "many"], "max_pages"),
        (["crawl", "127.0.0.1:9", "--include", "("], "not a regular expression"),
        (["crawl", "--seeds", "absent.txt"], "Cannot read the seed file"),
        (["crawl", "--config", "absent.toml"], "Cannot read the config file"),
        (["reprocess"], "There is no store"),
    ],
)
def test_bad_input_exits_2_and_makes_no_store(args, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(args) == 2
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_private_seed_from_standard_input_exits_1_with_the_remedy(site, tmp_path):
    seeds = f"# mine\nhttp://intranet.localhost:{site.port}/\nnot a url\n"
    result = run_command("crawl", "--seeds", "-", input=seeds, cwd=tmp_path)
    assert result.returncode == 1 and site.log == []
    assert "line 3" in result.stderr and "--allow-private" in result.stderr
    assert "Traceback" not in result.stderr


def test_connect_works_beside_the_users_own_modules(tmp_path):
    Writer.open(Store(tmp_path / "crawl")).close()
    (tmp_path / "storage.py").write_text("MINE = 1")
    (tmp_path / "tasks.py").write_text("MINE = 2")
    script = (
        "import storage, nightcrawl; con = nightcrawl.connect('crawl'); import tasks, storage as s;"
        "print(con.sql('SELECT count(*) FROM documents').fetchall(), s.MINE, tasks.MINE)"
    )
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert result.stdout == b"[(0,)] 1 2\n", result.stderr
