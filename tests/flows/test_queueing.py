"""Several runs on one store, each in a process of its own."""

import json
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import pairwise

import pytest

from tests.crawler import COMMAND, Crawler, article, wait_until
from tests.mockserver import Server
from tests.shop import Shop

pytestmark = pytest.mark.slow

MINUTE = 60
# As a deployment's run does, with settings from nightcrawl.toml.
FLOW = """
import json, sys
from nightcrawl.flows.runtime.embedded import prefect_server
with prefect_server():
    from nightcrawl import entrypoints
    getattr(entrypoints, sys.argv[1])(**json.loads(sys.argv[2]))
"""


@pytest.fixture
def sites():
    """Hosts whose pages never end."""
    with ExitStack() as stack:
        sites = [stack.enter_context(Server(f"127.0.0.{n}")) for n in range(2, 6)]
        for site in sites:
            site.fallback = lambda request, log=site.log: article(request.path, f"/{len(log)}")
        yield sites


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*args, flow=None, **parameters):
        command = [sys.executable, "-c", FLOW, flow, json.dumps(parameters)] if flow else COMMAND
        command = [*command, *map(str, args)]
        started.append(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE))
        return started[-1]

    (tmp_path / "nightcrawl.toml").write_text("delay = 0.2\ntrap_patience = 0\n")
    yield start
    for process in started:
        process.kill()
        process.communicate()


def advances(*sites):
    before = [len(site.log) + 2 for site in sites]
    wait_until(lambda: all(len(s.log) > n for s, n in zip(sites, before, strict=True)), MINUTE)


def is_polite(site):
    return all(after.started - one.ended >= 0.2 for one, after in pairwise(site.log[:-1]))


@pytest.mark.parametrize("workers", [1, 2])
def test_long_ad_hoc_crawls_and_a_watch_are_served_while_the_nightly_advances(
    tmp_path, sites, start, workers
):
    night, first, second, shop = sites
    shop.fallback = Shop(3, per_page=30)
    with (tmp_path / "nightcrawl.toml").open("a") as config:
        config.write(f'workers = {workers}\n[[site]]\nseeds = "{night.url()}"\n')
        config.write(f'[[watch]]\nname = "shop"\nlisting = "{shop.url("/shop")}"\n')
    runs = [start(flow="nightly")]
    advances(night)
    runs += [start(flow="adhoc", seeds=[site.url()]) for site in (first, second)]
    advances(first, second)
    advances(night, first, second)
    assert start("monitor").wait(2 * MINUTE) == 0
    assert Crawler(tmp_path / "crawl").sql("SELECT count(*) FROM products") == [(3,)]
    advances(night, first, second)
    assert [run.poll() for run in runs] == [None] * 3
    assert all(map(is_polite, sites))


def test_a_short_run_that_holds_the_store_ends_beside_a_long_guest(sites, start):
    short, long = sites[:2]
    holder = start("crawl", short.url(), "--max-pages", 80, "--workers", 1, "--json")
    advances(short)
    start("crawl", long.url())
    advances(long)
    assert json.loads(holder.communicate(timeout=2 * MINUTE)[0])["requests"] == 80
    advances(long)


def test_two_runs_on_one_host_take_turns(sites, start):
    site = sites[0]
    site.fallback = lambda request: article(request.path, f"{request.path[:3]}{len(site.log)}")
    for folder in "ab":
        start("crawl", site.url(f"/{folder}/"), "--scope", "prefix")
        wait_until(lambda: f"/{folder}/" in site.paths(), MINUTE)  # noqa: B023
    since = len(site.log)
    wait_until(lambda: {"/a/", "/b/"} <= {path[:3] for path in site.paths()[since:]}, MINUTE)
    assert is_polite(site)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_every_guest_goes_on_when_the_writer_ends(tmp_path, sites, start, number):
    writer = start("crawl", sites[0].url())
    advances(sites[0])
    guests = [start("crawl", site.url()) for site in sites[1:]]
    advances(*sites[1:])
    writer.send_signal(number)
    writer.wait(MINUTE)
    time.sleep(1)
    advances(*sites[1:])
    for guest in guests:
        guest.terminate()
        assert guest.wait(MINUTE) == 1
    assert Crawler(tmp_path / "crawl").column("SELECT outcome FROM runs") == ["interrupted"] * 4
    assert all(map(is_polite, sites))


def test_the_run_of_a_killed_guest_is_ended(tmp_path, sites, start):
    start("crawl", sites[0].url())
    advances(sites[0])
    guest = start("crawl", sites[1].url())
    advances(sites[1])
    guest.kill()
    outcomes = "SELECT outcome FROM runs ORDER BY started_at"
    store = Crawler(tmp_path / "crawl")
    wait_until(lambda: store.column(outcomes) == ["running", "interrupted"], MINUTE)
