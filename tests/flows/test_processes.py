"""Real processes: signals, crashes, a full disk, and two crawls at once."""

import json
import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from itertools import pairwise

import psutil
import pytest

from tests.crawler import COMMAND, Crawler, article, run_command, wait_until, without_progress
from tests.mockserver import Page, Server, Stall
from tests.outside import need

slow = pytest.mark.slow


PAGES = 60


@pytest.fixture
def store(tmp_path):
    return Crawler(tmp_path / "store")


@pytest.fixture
def chain(site):
    """Pages that each link to the next two."""
    for n in range(PAGES):
        site.routes[f"/{n}"] = article(n, *(f"/{m}" for m in (n + 1, n + 2) if m < PAGES))
    return site


@pytest.fixture
def start(store):
    started = []

    def start(*args):
        command = [*COMMAND, "crawl", "--store", store.store, "--json", *map(str, args)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, start_new_session=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def finish(process, code=0):
    out, err = process.communicate(timeout=400)
    assert process.returncode == code, err
    assert without_progress(err) == ""
    return json.loads(out)


def all_gone(processes):
    return not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes)


def pauses(site):
    return [after.started - before.ended for before, after in pairwise(site.log)]


def assert_whole(store):
    assert store.sql("SELECT count(*), count(DISTINCT url) FROM pages") == [(PAGES, PAGES)]
    assert store.sql("SELECT count(*) FROM changes") == [(PAGES,)]
    assert store.sql("SELECT count(*) FROM fetches WHERE outcome = 'ok'") == [(PAGES,)]
    assert store.sql("SELECT count(*) - count(DISTINCT url) FROM frontier") == [(0,)]
    listed = set(store.column("SELECT path FROM stored.warcs"))
    assert listed == {str(p.relative_to(store.store)) for p in store.store.glob("warc/*/*")}


@slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_commits_what_is_fetched_and_the_budget_resumes(store, chain, start, number):
    with Server("127.0.0.2") as stalled:
        stalled.routes["/robots.txt"] = Stall()
        args = chain.url("/0"), stalled.url("/"), "--delay", 0.1, "--max-pages", 40
        process = start(*args)
        wait_until(lambda: len(chain.log) >= 12 and stalled.log)
        workers = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, number)  # as a terminal does
        first = finish(process, code=1)
        assert first["outcome"] == "interrupted" and workers and all_gone(workers)
        assert store.sql("SELECT count(*) FROM fetches WHERE host = '127.0.0.1'") == [
            (len(chain.log),)
        ]

        del stalled.routes["/robots.txt"]
        second = finish(start(*args))
    assert (second["run_id"], second["resumed"]) == (first["run_id"], True)
    assert (second["requests"], second["stop_reason"]) == (40, "max_pages")
    assert second["awaiting_text"] == 0 and min(pauses(chain)) >= 0.1


@pytest.mark.parametrize("kills", [1, 6])
@pytest.mark.slow
def test_after_kill_9_the_same_command_finishes(store, chain, start, kills):
    args, moments = (chain.url("/0"), "--delay", 0.1 * kills), random.Random(kills)
    for _ in range(kills):
        before, process = len(chain.log), start(*args)
        wait_until(lambda: len(chain.log) > before + 1)  # noqa: B023
        time.sleep(moments.uniform(4, 5) if kills == 1 else moments.uniform(0, 7))
        committed = set(store.column("SELECT url FROM fetches WHERE outcome = 'ok'"))
        workers = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        wait_until(lambda: all_gone(workers), timeout=30)  # noqa: B023
        killed_at = len(chain.log)
    finish(start(*args))
    assert_whole(store)
    assert not committed & {chain.url(path) for path in chain.paths()[killed_at:]}
    assert min(pauses(chain)) >= 0.1 * kills
    assert store.column("SELECT outcome FROM runs") == ["finished"]


@slow
def test_a_killed_worker_costs_only_its_lease(store, chain, start):
    process = start(chain.url("/0"), "--delay", 0.1)
    wait_until(lambda: len(chain.log) > 10)
    for worker in psutil.Process(process.pid).children():
        worker.kill()
    finish(process)
    assert store.sql("SELECT count(*) FROM documents") == [(PAGES,)]
    assert min(pauses(chain)) >= 0.1


@slow
def test_a_second_crawl_is_served_by_the_first_and_sql_answers_meanwhile(store, site, start):
    site.fallback = lambda request: article(request.path, f"{request.path}x", latency=0.02)
    site.routes |= {"/guest/": article("Guest", "/guest/a"), "/guest/a": article("Guest A")}
    long = start(site.url("/long/"), "--scope", "prefix", "--delay", 0.2)
    wait_until(lambda: site.log)

    guest = finish(start(site.url("/guest/"), "--scope", "prefix", "--delay", 0.2, "--once"))

    assert long.poll() is None
    assert (guest["requests"], guest["new"]) == (2, 2)
    assert store.column("SELECT outcome FROM runs ORDER BY started_at") == ["running", "finished"]
    assert store.sql("SELECT count(*) FROM pages WHERE title LIKE 'Guest%'") == [(2,)]
    assert min(pauses(site)[:-1]) >= 0.2
    assert max(Counter(site.paths()).values()) == 1


@slow
def test_a_full_disk_is_a_clear_error_and_the_store_stays_whole(store, chain):
    store.store.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", store.store]
    mounted = shutil.which("mount") and not subprocess.run(mount, capture_output=True).returncode
    need(mounted, "the right to mount a small file system")
    try:
        args = "crawl", chain.url("/0"), "--store", store.store, "--delay", 0
        assert run_command(*args, "--max-pages", 10).returncode == 0
        noise = Page(random.Random(0).randbytes(9 * 2**20), content_type="text/csv")
        page, chain.routes["/20"] = chain.routes["/20"], noise

        result = run_command(*args)

        assert result.returncode == 1 and "is full" in result.stderr, result.stderr
        assert "Traceback" not in result.stderr
        assert store.sql("SELECT count(*) FROM pages")[0][0] >= 10
        chain.routes["/20"] = page
        assert run_command(*args).returncode == 0
        assert_whole(store)
    finally:
        subprocess.run(["umount", "--lazy", store.store], check=True)
