"""A store that counts as large gives what a small one gives."""

import json
from contextlib import ExitStack

import pytest

from nightcrawl.cli import main
from nightcrawl.storage.store import Store
from nightcrawl.tasks.clock import Clock
from nightcrawl.tasks.maintenance.repair.repair import repair
from tests.crawler import WORKERS, Crawler, article, prose
from tests.large_store import as_if_large
from tests.mockserver import Page, Server

RESULTS = (
    "SELECT url, title, text, gone FROM pages ORDER BY ALL",
    "SELECT text FROM documents ORDER BY ALL",
    "SELECT url, state, reason FROM frontier ORDER BY ALL",
    "SELECT url, status, outcome FROM fetches WHERE role = 'page' ORDER BY ALL",
    "SELECT source, target FROM links ORDER BY ALL",
    "SELECT url, kind FROM changes ORDER BY ALL",
)
COUNTS = {"requests", "new", "changed", "gone", "skipped", "stop_reason", "queued"}


@pytest.fixture
def sites():
    with ExitStack() as stack:
        sites = [stack.enter_context(Server(f"127.0.0.{n}")) for n in (2, 3, 4)]
        for site, other in zip(sites, sites[1:] + sites[:1], strict=True):
            site.routes["/"] = article(site.host, *(f"/{n}" for n in range(8)))
            for n in range(8):
                links = f"/{n}/more", other.url(f"/{n}/aside"), f"http://127.0.{n}.9:9/"
                site.routes[f"/{n}"] = article(f"{site.host}/{n}", *links)
                site.routes[f"/{n}/more"] = article("copy", text=prose(n, 200))
                site.routes[f"/{n}/aside"] = article(f"{site.host}/{n}/aside")
        yield sites


def status(crawler, capsys):
    capsys.readouterr()
    assert not main(["status", "--json", "--store", str(crawler.store)])
    return json.loads(capsys.readouterr().out)


@pytest.mark.slow
def test_two_nights_give_the_same(prefect, sites, tmp_path, capsys):
    small, large = Crawler(tmp_path / "small"), Crawler(tmp_path / "large")
    prefer = [site.url() for site in sites]  # or the host that answers first would keep its copy
    for night in range(2):
        options = {"refresh": bool(night), "sitemaps": False, "prefer": prefer}
        expected = small(*(site.url() for site in sites), **options)
        with pytest.MonkeyPatch.context() as patch:
            as_if_large(patch)
            summary = large(*(site.url() for site in sites), **options)
            counted = status(large, capsys)
        assert summary.model_dump(include=COUNTS) == expected.model_dump(include=COUNTS)
        assert [large.sql(query) for query in RESULTS] == [small.sql(query) for query in RESULTS]
        live = status(small, capsys)
        assert counted["counted_at"] < counted["at"] and live["counted_at"] == live["at"]
        assert all(counted[name] == live[name] for name in ("pages", "frontier", "reasons"))
        assert live["pages"]["documents"] == len(small.sql("FROM documents")) < 75
        sites[0].routes["/3/more"] = article("copy", text=prose("edited", 200))
        sites[1].routes["/5/aside"] = Page(status=410)
    parts = Store(large.store).manifest()
    assert sum(part.ranged for part in parts.of("frontier")) > 1 and not parts.of("found")
    assert not main(["verify", "--store", str(large.store)])


@pytest.mark.slow
def test_no_checkpoint_outlasts_a_repair(crawler, site, monkeypatch):
    as_if_large(monkeypatch)
    site.routes = {f"/{n}": article(n) for n in "abcdefghij"}
    site.routes["/"] = article("home", *site.routes)
    assert crawler(site.url(), sitemaps=False).requests == 11
    store = Store(crawler.store)
    assert store.manifest().of("due_times") and not crawler(sitemaps=False).requests
    for part in store.manifest().of("frontier"):
        store.files.delete(part.path)
    repair(store, crawler.request().settings, WORKERS.parsers, Clock().now())
    assert not store.manifest().of("checkpoints")
    assert crawler(sitemaps=False).requests == 11
