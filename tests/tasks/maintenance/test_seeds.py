import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from nightcrawl.storage.delivery import accept_deliveries
from nightcrawl.storage.writer import Writer
from tests.aged import aged as aged
from tests.crawler import article, wait_until

pytestmark = pytest.mark.slow


def states(aged):
    return {seed["url"]: seed["state"] for seed in json.loads(aged.run("seeds", "--json")[1])}


def test_a_paused_seed_is_left_out_until_it_is_resumed(aged, prefect, site):
    site.routes["/"] = article("Third")
    Path("nightcrawl.toml").write_text(f'[[site]]\nseeds = ["{site.url("/")}"]')
    assert aged.run("seeds", "remove", "localhost")[0] == 0
    assert aged.run("seeds", "pause", "127.0.0.1")[0] == 0
    assert states(aged) == {f"{aged.origin}/": "paused", site.url("/"): "paused"}

    assert aged.run("seeds", "resume", site.url("/"))[0] == 0
    summary = aged.crawler(site=[{"seeds": [site.url("/")]}], refresh=True, extract=False)

    assert (summary.requests, site.paths().count("/")) == (1, 1)
    assert aged.crawler.column("SELECT count(*) FROM pages WHERE host = 'localhost'") == [1]


def test_a_mistake_changes_no_seed(aged):
    Path("nightcrawl.toml").write_text('[[site]]\nseeds = ["https://example.com/"]')
    before = states(aged)

    code, said = aged.run("seeds", "remove", "localhost", "example.com")
    assert (code, "Take it out of the config file" in said) == (2, True)
    code, said = aged.run("seeds", "pause", "localhost", "exampel.com")
    assert (code, "Did you mean https://example.com/?" in said) == (2, True)
    assert aged.run("seeds", "pause")[0] == 2
    assert states(aged) == before

    aged.run("seeds", "pause", "example.com")
    Path("nightcrawl.toml").unlink()
    assert states(aged)["https://example.com/"] == "unlisted"
    assert aged.run("seeds", "remove", "example.com")[0] == 0


def test_the_present_writer_commits_the_change(aged):
    with ThreadPoolExecutor(1) as pool, Writer.open(aged.store) as writer:
        pausing = pool.submit(aged.run, "seeds", "pause", "localhost")
        wait_until(lambda: accept_deliveries(writer) or pausing.done())
        assert states(aged)[f"{aged.other}/"] == "paused"
