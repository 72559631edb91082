"""What goes to an S3 server, seen and disturbed by a proxy in front of it."""

import http.client
import os
import threading
import time
from collections import Counter
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from nightcrawl.storage import manifest
from nightcrawl.storage.backends import open_files, s3_bucket
from nightcrawl.storage.delivery import deliveries
from nightcrawl.storage.errors import StoreError
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import SEEDS
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.clock import Clock
from nightcrawl.tasks.maintenance.repair.repair import repair
from tests.crawler import WORKERS, Crawler, article
from tests.services import BUCKET, seaweedfs

pytestmark = pytest.mark.slow


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        proxy, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.agents.add(self.headers["User-Agent"].partition("/")[0])
        if "list-type" in (asked := parse_qs(url.query)):
            proxy.lists[asked["prefix"][0].partition("/")[2]] += 1
        if time.monotonic() < proxy.down_until:
            return self.send_error(503)
        if status := proxy.on_condition(self.headers):
            self.send_response_only(status)
            self.send_header("ETag", '"not-stored"')
            self.send_header("Content-Length", 0)
            return self.end_headers()
        with closing(http.client.HTTPConnection(proxy.upstream)) as upstream:
            headers = {name: value for name, value in self.headers.items() if name != "Expect"}
            upstream.request(self.command, self.path, body, headers)
            answer = upstream.getresponse()
            data = answer.read()
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name != "Transfer-Encoding":
                self.send_header(name, value)
        if not answer.getheader("Content-Length"):
            self.send_header("Content-Length", len(data))
        self.end_headers()
        if proxy.cuts and data:
            proxy.cuts, data, self.close_connection = proxy.cuts - 1, data[:1], True
        return self.wfile.write(data)

    do_GET = do_PUT = do_HEAD = do_DELETE = do_POST = relay

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    with (
        seaweedfs(tmp_path_factory.mktemp("s3")),
        ThreadingHTTPServer(("127.0.0.1", 0), Relay) as proxy,
        pytest.MonkeyPatch.context() as patch,
    ):
        proxy.upstream = urlsplit(os.environ["AWS_ENDPOINT_URL"]).netloc
        proxy.lists, proxy.agents, proxy.down_until, proxy.cuts = Counter(), set(), 0, 0
        proxy.on_condition = lambda _: None
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{proxy.server_port}")
        WORKERS.__exit__()  # those that are running have another environment
        yield proxy
        WORKERS.__exit__()
        proxy.shutdown()


@pytest.fixture
def place(proxy):
    return f"s3://{BUCKET}/{new_id()}"


def test_a_crawl_lists_little_and_its_store_can_be_repaired(prefect, proxy, place, site):
    site.routes |= {f"/{n}": article(f"Page {n}") for n in range(19)}
    site.routes["/"] = article("Home", *site.routes)
    crawler, store = Crawler(place), Store(place)
    assert crawler(site.url("/")).new == 20
    assert proxy.lists.total() < 50, proxy.lists
    before, commit, warc = (
        crawler.sql("FROM pages"),
        store.manifest(),
        min(store.files.list("warc")),
    )
    store.files.put(warc, store.files.read(warc)[:-900])
    for path in manifest.path_of(commit.number), commit.of("frontier")[0].path:
        store.files.delete(path)

    done = repair(store, crawler.request().settings, WORKERS.parsers, Clock().now())

    assert (done.remaining, done.counts["set_aside"]) == ([], 1)
    assert sorted(crawler.sql("FROM pages")) == sorted(before)
    assert proxy.agents == {"Botocore"}


def test_an_empty_mailbox_is_listed_again_only_when_something_is_posted(proxy, place):
    mine, theirs = deliveries(Store(place)), deliveries(Store(place))
    proxy.lists.clear()
    assert ([mine.waiting() for _ in range(5)], proxy.lists.total()) == ([[]] * 5, 1)
    path = theirs.post(theirs.table.rows([]))
    assert mine.waiting() == mine.waiting() == [path]


def test_an_outage_is_outlasted_but_not_for_ever(proxy, place, monkeypatch):
    with Writer.open(Store(place)) as writer:
        proxy.down_until = time.monotonic() + 8  # botocore's own tries take 7 s at most
        writer.commit({SEEDS: SEEDS.rows([{"url": "one"}])})
        assert writer.con.sql("SELECT url FROM stored.seeds").fetchall() == [("one",)]
    monkeypatch.setattr(s3_bucket, "_OUTAGE", 0)
    monkeypatch.setattr(proxy, "down_until", float("inf"))
    with pytest.raises(StoreError, match="503"):
        Store(place).manifest()


def test_a_download_that_breaks_off_is_repeated(proxy, place):
    files = open_files(place)
    files.put("file", b"whole")
    proxy.cuts = 2
    assert (files.read("file"), proxy.cuts, files.read("file", 5, 9)) == (b"whole", 0, b"")


@pytest.fixture
def answering(proxy, monkeypatch):
    """Call it with a function from a request's headers to a status that replaces the server's."""
    s3_bucket._bucket.cache_clear()
    yield lambda status_for: monkeypatch.setattr(proxy, "on_condition", status_for)
    s3_bucket._bucket.cache_clear()


def test_a_server_that_matches_only_an_unquoted_etag_is_used(answering, place):
    answering(lambda headers: 412 if '"' in headers.get("If-Match", "") else None)
    for url in "one", "two":
        with Writer.open(store := Store(place)) as writer:
            writer.commit({SEEDS: SEEDS.rows([{"url": url}])})
            assert store.files.is_locked()
        assert not store.files.is_locked()
    assert not [path for path in store.files.list("") if "probe" in path]


@pytest.mark.parametrize(
    ("header", "status", "fault"),
    [
        ("If-Match", 412, "refuses every If-Match"),
        ("If-Match", 200, "ignores If-Match"),
        ("If-None-Match", 412, "refuses every If-None-Match"),
        ("If-None-Match", 200, "ignores If-None-Match"),
    ],
)
def test_a_server_without_a_condition_is_refused_before_any_write(
    answering, place, header, status, fault
):
    answering(lambda headers: status if header in headers else None)
    with pytest.raises(StoreError, match=fault):
        Writer.open(Store(place))
    assert not list(Store(place).files.list(""))
