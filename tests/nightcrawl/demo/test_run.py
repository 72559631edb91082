import os
import shlex
import subprocess

import pytest

from nightcrawl.demo.folder import claim
from nightcrawl.storage.errors import InputError, StoreError
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import HOSTS
from nightcrawl.storage.writer import Writer
from tests.crawler import run_command
from tests.replay import sealed_chromium


def visit(folder, host):
    with Writer.open(Store(folder)) as writer:
        writer.commit({HOSTS: HOSTS.rows([{"host": host}])})


def test_the_demo_empties_its_own_store_and_keeps_other_files(tmp_path):
    claim(str(tmp_path))
    visit(tmp_path, "news.localhost")
    (tmp_path / "notes.txt").write_text("mine")

    assert claim(str(tmp_path)).manifest().number == 0
    assert not list(tmp_path.rglob("*.parquet"))
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_the_demo_harms_nothing_else(tmp_path):
    visit(tmp_path / "real", "news.localhost")
    (tmp_path / "file").write_text("mine")
    claim(str(tmp_path / "adopted"))
    visit(tmp_path / "adopted", "real.test")
    before = sorted(tmp_path.rglob("*"))

    for place in ("real", "file", "adopted", "."):
        with pytest.raises(InputError, match="new folder"):
            claim(str(tmp_path / place))
    assert sorted(tmp_path.rglob("*")) == before


def test_the_demo_leaves_a_store_that_holds_a_users_file(tmp_path):
    Writer.open(store := claim(str(tmp_path))).close()
    store.files.put("warc/mine.warc.gz", b"mine")
    with pytest.raises(InputError, match=r"now holds warc/mine\.warc\.gz"):
        claim(str(tmp_path))


def test_the_demo_leaves_a_store_that_is_being_written(tmp_path):
    with Writer.open(claim(str(tmp_path))), pytest.raises(StoreError, match="writing"):
        claim(str(tmp_path))


@pytest.mark.slow
def test_the_demo_tells_its_story_and_its_commands_work(tmp_path, site):
    (tmp_path / "nightcrawl.toml").write_text('store = "mine"\nmax_pages = 1\n')
    theirs = {"NIGHTCRAWL_STORE": "mine", "http_proxy": site.url(), "PREFECT_API_URL": site.url()}

    demo = run_command("demo", cwd=tmp_path, env=os.environ | theirs, timeout=600)

    assert (demo.returncode, demo.stderr) == (0, "")
    assert not site.log and not (tmp_path / "mine").exists()
    for said in (
        "Disallow: /subscribers/",
        "the path repeats 'tides'",
        "which copies news.localhost",
        "[-£4.2-]{+£2.4+}",
        "Storm lantern: price fell 19%, from 34.50 to 27.90 GBP",
        "Oilskin jacket: sold out",
    ):
        assert said in demo.stdout
    *commands, offer = [line for line in demo.stdout.splitlines() if "--store" in line]
    answers = [
        subprocess.check_output(shlex.split(line), cwd=tmp_path, text=True, timeout=120)
        for line in commands
    ]
    assert "12 of 12 items" in answers[0] and "sold_out" in answers[3]
    assert "27.90 GBP" in (tmp_path / "report.html").read_text()

    assert demo.stdout.endswith(f"{offer}\n")
    line = [*shlex.split(offer), "--port", "0"]
    with subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            with sealed_chromium() as browser:
                tab = browser.new_page(viewport={"width": 360, "height": 800})
                tab.goto(server.stdout.readline().split()[-1])
                tab.get_by_role("link", name="chandlery").click()
                chart = tab.get_by_role("img", name="From 34.50 to 27.90 GBP")
                assert 200 < chart.bounding_box()["width"] < 360
        finally:
            server.terminate()
