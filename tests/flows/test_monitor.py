import json
import threading
from concurrent.futures import ThreadPoolExecutor
from subprocess import Popen

import pytest

from nightcrawl.cli import main
from nightcrawl.cli.monitor import describe, describe_preview
from nightcrawl.flows.monitor import dry_run, monitor_pass, run_monitor
from nightcrawl.flows.runtime.workers import Workers
from nightcrawl.storage.locks import lock
from nightcrawl.storage.store import Store
from tests.crawler import COMMAND, WORKERS, article, wait_until
from tests.large_store import as_if_large
from tests.mockserver import Page, Redirect, Server
from tests.shop import Shop


@pytest.fixture
def shop(site):
    site.fallback = Shop(5, per_page=30)
    return site.fallback


def watching(crawler, site, path="/shop", **given):
    watch = {"name": "shop", "listing": site.url(path)}
    return crawler.request(watch=[watch], extract=False, **given).settings


@pytest.mark.slow
def test_passes_go_through_the_pipeline_to_a_webhook(crawler, site, shop):
    site.routes |= {"/old": Redirect("/shop", status=301), "/hook": Page("ok")}
    settings = watching(
        crawler,
        site,
        "/old",
        max_pages=2,
        rule=[{"name": "any", "when": "true"}],
        notify=f"json://{site.host}:{site.port}/hook",
    )
    assert "5 of 5 advertised" in describe(run_monitor(settings, WORKERS))
    assert "/hook" not in site.paths()

    site.log.clear()
    shop.goods["A0"].price, shop.goods["A0"].name = "15", "<b>|Thing"
    report = run_monitor(settings, WORKERS)
    assert site.paths() == ["/old", "/shop", "/item/A0", "/hook"]
    assert "price 20 → 15 GBP (-25.0%)" in json.loads(site.log[-1].body)["message"]
    assert not report.failed
    assert r"\<b\>\|Thing" in report.markdown()
    assert crawler.column("SELECT kind FROM events ORDER BY 1") == ["detail", "price"]

    site.routes["/shop"] = Page("<h1>A new look is coming</h1>")
    assert run_monitor(settings, WORKERS).failed
    assert run_monitor(settings, WORKERS).alerts.raised == ()
    assert site.paths().count("/hook") == 2
    assert "watch is broken (1)" in json.loads(site.log[-3].body)["message"]


@pytest.mark.slow
def test_a_pass_judges_its_copies_in_a_large_store(crawler, site, shop, monkeypatch):
    for n in range(5):
        site.routes[f"/old/A{n}"] = shop.page(f"/item/A{n}")
    crawler(*(site.url(f"/old/A{n}") for n in range(5)), max_depth=0)
    as_if_large(monkeypatch)
    run_monitor(
        crawler.request(watch=[{"name": "shop", "listing": site.url("/shop")}]).settings, WORKERS
    )
    assert len(crawler.sql("FROM pages WHERE excluded = 'duplicate'")) == 5


def test_a_pass_leaves_a_watch_that_another_has(crawler, site, shop):
    with lock(Store(crawler.store).files, "watch shop"):
        report = monitor_pass(watching(crawler, site), threading.Event(), WORKERS)
    assert (report.watches[0].state, report.failed, site.log) == ("busy", False, [])


@pytest.mark.slow
def test_a_dry_run_reads_two_pages_and_keeps_nothing(crawler, site, shop):
    shop.per_page = 2
    [preview] = dry_run(watching(crawler, site), WORKERS)
    assert site.paths() == ["/robots.txt", "/shop", "/item/A0"]
    assert (preview.page.total, preview.detailed["price"]) == (5, "20")
    assert f"2, from {site.url('/shop?page=2')}" in describe_preview(preview)
    assert not crawler.store.exists()


def test_the_command_names_the_watches_there_are(tmp_path, capsys):
    config = tmp_path / "nightcrawl.toml"
    config.write_text('[[watch]]\nname = "shop"\nlisting = "http://shop.example/"')
    assert main(["monitor", "shoe", "--config", str(config)]) == 2
    assert "No watch is named 'shoe'. There are: shop." in capsys.readouterr().err


@pytest.mark.slow
def test_two_passes_at_once_beside_a_crawl_report_a_change_once(crawler, site, shop):
    settings = watching(crawler, site)
    run_monitor(settings, WORKERS)
    shop.goods["A1"].in_stock = False
    with Server("127.0.0.2") as endless:
        endless.fallback = lambda request: article(request.path, f"/{len(endless.log)}")
        with Popen([*COMMAND, "crawl", endless.url("/"), "--store", crawler.store]) as crawl:
            try:
                wait_until(lambda: len(endless.log) > 1, timeout=200)
                with ThreadPoolExecutor() as pool:
                    passes = [
                        pool.submit(monitor_pass, settings, threading.Event(), Workers())
                        for _ in "ab"
                    ]
                assert not any(one.result().failed for one in passes)
                assert crawl.poll() is None
            finally:
                crawl.terminate()
    assert crawler.sql("SELECT sku, kind FROM events") == [("A1", "sold_out")]
