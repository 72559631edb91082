"""The flow on a real Dask cluster whose workers share no folder, with the store on real S3."""

import json
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from itertools import pairwise

import psutil
import pytest

from nightcrawl.cli import main
from nightcrawl.flows.runtime.engine import open_engine
from nightcrawl.storage.errors import InputError, NightcrawlError
from nightcrawl.storage.store import Store
from tests.crawler import WORKERS, Crawler, article
from tests.mockserver import Server
from tests.services import BUCKET, DaskCluster, free_ports, need, seaweedfs

slow = pytest.mark.slow
PATHS = ["/", *(f"/{n}" for n in range(1, 6))]
RESULTS = (
    "SELECT url, title, text, simhash, duplicate_of FROM pages ORDER BY ALL",
    "SELECT url, state, reason, depth FROM frontier ORDER BY ALL",
    "SELECT url, status, outcome FROM fetches ORDER BY ALL",
    "SELECT source, target FROM links ORDER BY ALL",
    "SELECT url, kind FROM changes ORDER BY ALL",
)


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with seaweedfs(tmp_path_factory.mktemp("s3")):
        yield f"s3://{BUCKET}"


@pytest.fixture(scope="module")
def cluster(s3, prefect, tmp_path_factory):
    with DaskCluster(tmp_path_factory.mktemp("dask")) as cluster:
        cluster.add_workers(2)
        yield cluster


@pytest.fixture
def web():
    """Four hosts, each a chain of pages that ends in a link to the next host."""
    with ExitStack() as stack:
        sites = [stack.enter_context(Server(f"127.0.0.{n}")) for n in range(2, 6)]
        for site, neighbour in pairwise([*sites, sites[0]]):
            for path, following in pairwise([*PATHS, neighbour.url("/")]):
                site.routes[path] = article(f"{site.host}{path}", following, "/missing")
        yield sites


def results(crawler):
    return [crawler.sql(query) for query in RESULTS]


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "prefect_dask", None)
    settings = Crawler(tmp_path).request(dask="tcp://127.0.0.1:1").settings
    with pytest.raises(InputError, match=r"extra \[dask\]"):
        open_engine(settings, Store(tmp_path), WORKERS).__enter__()


@slow
def test_results_equal_a_local_runs(cluster, s3, crawler, web, capsys):
    seeds, remote = [site.url("/") for site in web], Crawler(f"{s3}/equal")

    assert remote(*seeds, dask=cluster.address).new == len(web) * len(PATHS)
    crawler(*seeds)

    assert results(remote) == results(crawler)
    query = "SELECT count(*) AS pages FROM documents"
    assert main(["sql", query, "--store", remote.store, "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out) == [{"pages": len(web) * len(PATHS)}]


@slow
def test_a_store_that_workers_cannot_see_is_explained(cluster, s3, site):
    cluster.add_workers(1, AWS_SECRET_ACCESS_KEY="mistyped")
    try:
        with pytest.raises(NightcrawlError, match=r"cannot see the store .* refused"):
            Crawler(f"{s3}/unseen")(site.url("/"), dask=cluster.address)
    finally:
        cluster.remove_worker()
    assert site.log == []


@slow
def test_an_unreachable_scheduler_is_explained(crawler, site, monkeypatch):
    need(find_spec("prefect_dask"), "prefect-dask")
    monkeypatch.setattr("nightcrawl.flows.runtime.cluster._CONNECT_TIMEOUT", 1)
    with pytest.raises(NightcrawlError, match="Cannot reach a Dask scheduler"):
        crawler(site.url("/"), dask=f"tcp://127.0.0.1:{free_ports(1)[0]}")


@slow
def test_a_worker_killed_mid_batch_loses_and_doubles_nothing(cluster, s3, crawler, web):
    victim, page, killed = web[0], web[0].routes["/3"], []

    def kill_the_caller(request):
        """The answer outlasts the worker, so a lease that came back too soon would overlap it."""
        victim.routes["/3"] = page
        for worker in cluster.workers:
            for child in psutil.Process(worker.pid).children():
                if request.socket.getpeername() in [c.laddr for c in child.net_connections()]:
                    killed.append(worker)
                    worker.kill()
        request.pause(4)
        return page

    victim.routes["/3"] = kill_the_caller
    seeds, remote = [site.url("/") for site in web], Crawler(f"{s3}/killed")

    summary = remote(*seeds, dask=cluster.address, timeout=5)

    assert len(killed) == 1
    assert (summary.outcome, summary.stop_reason) == ("finished", "done")
    assert victim.paths().count("/3") == 2
    for site in web:
        assert all(one.ended <= following.started for one, following in pairwise(site.log))
    crawler(*seeds)
    assert results(remote) == results(crawler)
    assert main(["verify", "--store", remote.store]) == 0
