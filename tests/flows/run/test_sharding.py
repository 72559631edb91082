"""Two shards, each with its own store, through the real flow."""

from functools import partial
from threading import Timer

import pytest

from nightcrawl.storage.errors import StoreError
from nightcrawl.tasks.frontier.shards.shard import Shard
from tests.crawler import Crawler, article
from tests.mockserver import Redirect, Server

slow = pytest.mark.slow


def server_of(number):
    shard, hosts = Shard(number, 2), (f"127.0.0.{n}" for n in range(2, 99))
    return Server(next(host for host in hosts if shard.owner_of(host) == shard))


@pytest.fixture
def ours():
    with server_of(1) as server:
        yield server


@pytest.fixture
def theirs():
    with server_of(2) as server:
        yield server


@pytest.fixture
def shards(prefect, tmp_path):
    """`first(...)` and `second(...)` crawl; `first.func` is its Crawler."""
    shared = {"shard_batches": str(tmp_path / "batches"), "extract": False, "sitemaps": False}
    shared["workers"] = 1
    return [partial(Crawler(tmp_path / str(n)), shard=f"{n}/2", **shared) for n in (1, 2)]


def pages(server):
    return sorted(path for path in server.paths() if path != "/robots.txt")


@pytest.mark.slow
def test_exchange_hands_each_url_over_once_with_its_depth_and_scope(shards, ours, theirs, tmp_path):
    first, second = shards
    ours.routes["/"] = article("Home", theirs.url("/a"), theirs.url("/private"))
    theirs.routes["/a"] = article("A", "/b", "/private/too")
    theirs.routes["/b"] = article("B", "/too-deep")
    theirs.routes["/own/"] = article("Own")
    options = {"scope": "any", "max_depth": 2, "exclude": ["private"]}

    assert first(ours.url("/"), **options).exchanged == {"sent": 1}
    assert theirs.log == []
    # The second shard was never given that seed or its options.
    assert second(theirs.url("/own/"), scope="prefix", max_pages=2).exchanged == {"received": 1}
    second()

    assert pages(theirs) == ["/a", "/b", "/own/"]
    assert second.func.sql("SELECT url, reason FROM frontier WHERE reason NOTNULL ORDER BY 1") == [
        (theirs.url("/private/too"), "excluded"),
        (theirs.url("/too-deep"), "max_depth"),
    ]
    assert first(refresh=True).exchanged == {}
    assert list(tmp_path.glob("batches/*/*")) == []


@slow
def test_a_firewall_keeps_even_a_robots_redirect_off_another_shards_host(shards, ours, theirs):
    ours.routes["/robots.txt"] = Redirect(theirs.url("/robots.txt"))

    summary = shards[0](ours.url("/"), theirs.url("/"), shard_mode="firewall")

    assert theirs.log == pages(ours) == []
    assert f"{theirs.host} belongs to shard 2/2" in summary.seed_problems[theirs.url("/")]
    details = shards[0].func.column("SELECT detail FROM stored.robots")
    assert details == [f"{theirs.host} belongs to shard 2/2"]


@slow
def test_crossover_follows_foreign_links_last_on_every_night(shards, ours, theirs):
    first = partial(shards[0], shard_mode="crossover", scope="any")
    ours.routes["/"] = article("Home", theirs.url("/a"), "/1")
    ours.routes["/1"], ours.routes["/2"] = article("1", "/2"), article("2")
    theirs.routes["/a"], theirs.routes["/b"] = article("A", "/b"), article("B")

    for refresh in (False, True):
        assert first(ours.url("/"), theirs.url("/seed"), refresh=refresh).stop_reason == "done"
        assert (pages(ours), pages(theirs)) == (["/", "/1", "/2"], ["/a", "/b"])
        assert ours.log[-1].ended <= theirs.log[0].started
        ours.log.clear()
        theirs.log.clear()


@slow
def test_a_seeds_redirect_brings_its_scope_along_but_no_private_address(shards, ours, theirs):
    first, second = shards
    ours.routes["/"] = Redirect(theirs.url("/"))
    theirs.routes["/"], theirs.routes["/a"] = article("Home", "/a"), article("A")

    first(ours.url("/"))
    second(ours.url("/"))
    second(ours.url("/"))
    assert theirs.log == []
    assert "private_address" in second.func.column("SELECT reason FROM frontier")

    second(ours.url("/"), allow_private=True)
    assert pages(theirs) == ["/", "/a"]


@slow
def test_a_shorter_way_to_a_url_is_sent_again(shards, ours, theirs):
    first = partial(shards[0], ours.url("/"), scope="any", max_depth=2, refresh=True)
    ours.routes["/"], ours.routes["/1"] = article("Home", "/1"), article("1", theirs.url("/a"))
    assert first().exchanged == {"sent": 1}
    ours.routes["/"] = article("Home", "/1", theirs.url("/a"))
    assert first().exchanged == {"sent": 1}

    shards[1](ours.url("/"), scope="any", max_depth=2, allow_private=True)
    assert shards[1].func.column("SELECT depth FROM frontier WHERE url LIKE '%/a'") == [1]


@slow
def test_a_running_shard_takes_in_what_arrives(shards, ours, theirs, tmp_path):
    first, second = (partial(s, scope="any", allow_private=True) for s in shards)
    ours.routes["/"] = article("Home", theirs.url("/late"))
    theirs.routes["/late"] = article("Late")
    first(ours.url("/"), shard_batches=str(tmp_path / "delayed"))
    arrival = Timer(3, (tmp_path / "delayed").rename, [tmp_path / "batches"])
    theirs.routes["/"] = lambda _: arrival.start() or article("Theirs")

    assert second(theirs.url("/"), shard_wait=6).exchanged == {"received": 1}
    assert pages(theirs) == ["/", "/late"]


@slow
def test_a_damaged_batch_is_named_and_kept(shards, ours, tmp_path):
    batch = tmp_path / "batches/to-1-of-2/bad.parquet"
    batch.parent.mkdir(parents=True)
    batch.write_bytes(b"not Parquet")
    with pytest.raises(StoreError, match=r"bad\.parquet is not a batch"):
        shards[0](ours.url("/"))
    assert batch.exists()
