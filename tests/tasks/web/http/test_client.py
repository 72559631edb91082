import gzip
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.cookiejar import CookieJar
from typing import Any

import pytest

from nightcrawl.tasks.web.http.client import Client
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.http.settings import HttpSettings
from nightcrawl.tasks.web.reasons import Reason
from tests import mockserver as mock
from tests.mockserver import Page, Raw, Route, Server

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture
def site() -> Iterator[Server]:
    with Server() as server:
        yield server


@pytest.fixture
def client() -> Iterator[Client]:
    settings = HttpSettings.model_validate({"allow_private": True, "max_html_size": "100kB"})
    with closing(Client(settings, user_agent="nightcrawl/test")) as client:
        yield client


def fetch(client: Client, site: Server, route: Route, **options: Any) -> Exchange:
    site.routes["/"] = route
    return client.get(site.url(), **options)


@pytest.mark.parametrize("path", ["/index.php?/topic/57-x/&do=find", "//a[1]|%7e%zz?b[]=%2f^"])
def test_the_request_is_sent_as_written(client: Client, site: Server, path: str) -> None:
    exchange = client.get(site.url(path))
    assert site.paths() == [path]
    assert exchange.request == site.log[0].raw
    assert (exchange.status, exchange.failure, exchange.address) == (404, None, "127.0.0.1")


def test_the_answer_to_a_head_request_has_no_body(client: Client, site: Server) -> None:
    exchange = fetch(client, site, Page("<p>Unsent</p>"), method="HEAD")
    assert (site.log[0].method, exchange.body, exchange.failure) == ("HEAD", b"", None)


def test_a_pages_cookies_replace_those_of_the_same_name(client: Client, site: Server) -> None:
    fetch(client, site, Page(), secret_headers={"Cookie": "a=1; b=2"}, page_cookies="b=3; c=4")
    assert site.log[0].headers["Cookie"] == "a=1; b=3; c=4"


def test_the_response_is_kept_as_received(client: Client, site: Server) -> None:
    head = (
        b"HTTP/1.1 404 Non trouv\xe9\r\nbad line\r\nLocation: /\xb3\r\nX-Fold: a\r\n b\r\n"
        + b"X-Many: 1\n" * 150
        + b"content-encoding: GZIP\r\nTransfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n"
    )
    packed = gzip.compress(b"<p>hi</p>")
    wire = b"3;x=y\r\n%b\r\n%X\r\n%b\r\n0\r\nT: 1\r\n\r\n" % (
        packed[:3],
        len(packed) - 3,
        packed[3:],
    )
    exchange = fetch(client, site, mock.EarlyHints(Raw(head + wire)))
    assert (exchange.head, exchange.wire_body, exchange.body) == (head, wire, b"<p>hi</p>")
    assert (exchange.status, exchange.media_type) == (404, "text/html")
    assert exchange.headers.get("LOCATION") == "/\xb3"
    assert exchange.headers.get("x-fold") == "a b"
    assert len(exchange.headers.getlist("x-many")) == 150


@pytest.mark.parametrize(
    "route",
    [
        Raw(b"HTTP/1.0 200\n\nsame"),
        Raw(OK + b"Content-Length: 4, 4\r\n\r\nsame and more", close=False),
        Raw(OK + b"Content-Length: unknown\r\n\r\nsame"),
        mock.Chunked(b"s", b"ame"),
        Page("same", headers=GZIP),
        Page("same", headers={"Content-Encoding": "none"}),
    ],
)
def test_framing_does_not_change_content(client: Client, site: Server, route: Route) -> None:
    assert [fetch(client, site, route).body for _ in range(2)] == [b"same", b"same"]


def test_an_answer_may_come_a_byte_at_a_time(client: Client, site: Server) -> None:
    def trickle(request: mock.Request) -> None:
        for byte in CHUNKED + b"2\r\nhi\r\n0\r\n\r\n":
            request.pause(0.002)
            request.write(bytes([byte]))

    exchange = fetch(client, site, trickle)
    assert (exchange.head, exchange.body) == (CHUNKED, b"hi")


def test_one_connection_serves_many_requests(client: Client, site: Server) -> None:
    etag = fetch(client, site, Page("hi")).headers.get("etag")
    unchanged = fetch(client, site, Page("hi"), headers={"If-None-Match": etag})
    assert (unchanged.status, unchanged.body, unchanged.failure) == (304, b"", None)
    assert fetch(client, site, mock.Chunked(b"a")).body == b"a"
    assert fetch(client, site, mock.Redirect("/next")).status == 302
    assert [request.connection for request in site.log] == [0, 0, 0, 0]


def test_a_dead_kept_connection_is_replaced_once(client: Client, site: Server) -> None:
    fetch(client, site, Page("1"))
    site.drop_connections()
    assert fetch(client, site, Page("2")).body == b"2"
    assert fetch(client, site, mock.Sequence(mock.Reset(), Page("3"))).body == b"3"
    assert fetch(client, site, mock.Reset()).failure is not None
    assert [request.connection for request in site.log] == [0, 1, 1, 2, 2, 3]


@pytest.mark.parametrize(
    ("route", "reason"),
    [
        (mock.Reset(), Reason.CONNECTION),
        (Raw(b""), Reason.CONNECTION),
        (Raw(b"SSH-2.0\r\n"), Reason.BAD_RESPONSE),
        (Raw(OK + b"X: cut"), Reason.BAD_RESPONSE),
        (Raw(OK + b"X: y\r\n" * 50_000 + b"\r\n"), Reason.BAD_RESPONSE),
        (Raw(OK + b"Content-Length: 9\r\n\r\nshort"), Reason.BAD_RESPONSE),
        (Raw(OK + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab"), Reason.BAD_RESPONSE),
        (Raw(CHUNKED + b"-5\r\nabc"), Reason.BAD_RESPONSE),
        (Raw(CHUNKED + b"3\r\nabc\r\n"), Reason.BAD_RESPONSE),
        (mock.BrokenChunks(), Reason.BAD_RESPONSE),
        (Page(gzip.compress(b"hello")[:-9], headers=GZIP), Reason.BAD_RESPONSE),
        (Page(b"x" * 100_001), Reason.TOO_LARGE),
        (mock.Endless(), Reason.TOO_LARGE),
        (mock.Bomb(64), Reason.TOO_LARGE),
    ],
)
def test_a_fault_costs_one_request(
    client: Client, site: Server, route: Route, reason: Reason
) -> None:
    exchange = fetch(client, site, route)
    assert exchange.failure and exchange.failure.reason is reason
    assert (exchange.body, len(site.log)) == (b"", 1)
    assert fetch(client, site, Page("next")).body == b"next"


@pytest.mark.parametrize("route", [mock.SlowDrip(), mock.SlowDrip(in_head=True), mock.Stall()])
def test_the_timeout_covers_the_whole_response(site: Server, route: Route) -> None:
    client = Client(HttpSettings(allow_private=True, timeout=0.3), user_agent="test")
    failure = fetch(client, site, route).failure
    assert failure and failure.reason is Reason.TIMEOUT


def test_size_limits(client: Client, site: Server) -> None:
    assert len(fetch(client, site, Page(b"x" * 100_000)).body) == 100_000
    assert len(fetch(client, site, Page(b"x" * 100_001, content_type="text/plain")).body) == 100_001
    for route in mock.Endless(b" "), Page(b" " * 900_000), mock.Bomb(1):
        cut = fetch(client, site, route, max_size=5000, keep_prefix=True)
        assert (cut.body, cut.truncated, cut.failure) == (b" " * 5000, True, None)
    assert not fetch(client, site, Page("abc"), max_size=3, keep_prefix=True).truncated


def test_an_unwanted_type_is_dropped(client: Client, site: Server) -> None:
    def limit(media_type):
        return {"text/html": None, "": None, "audio/ogg": 3}.get(media_type, 0)

    def failure(page: Page) -> Reason | None:
        refusal = fetch(client, site, page, type_limit=limit).failure
        return refusal.reason if refusal else None

    assert failure(Page("x", content_type="video/mp4")) is Reason.BINARY
    assert failure(Page(b"\x89PNG", content_type=None)) is Reason.BINARY
    assert failure(Page("<html>", content_type=None)) is None
    assert failure(Page("abc", content_type="audio/ogg")) is None
    assert failure(Page("abcd", content_type="audio/ogg")) is Reason.BINARY
    assert failure(Page("{}", status=404, content_type="application/json")) is None


def test_cookies_follow_the_jar(client: Client, site: Server) -> None:
    jar = CookieJar()
    first, second = (fetch(client, site, mock.CookieRedirect(), cookies=jar) for _ in range(2))
    assert (first.status, second.status) == (302, 200)
    assert b"seen=yes" in first.head
    assert b"Cookie: [redacted]\r\n" in second.request
    assert fetch(client, site, mock.CookieRedirect()).status == 302


def test_secrets_are_sent_and_not_recorded(client: Client, site: Server) -> None:
    page = Page(headers={"Set-Cookie": "session=hunter2;\r\n more=hunter2"})
    secrets = {"headers": {"Authorization": "hunter2"}, "secret_headers": {"X-Key": "hunter2"}}
    exchange = fetch(client, site, page, **secrets)
    assert site.log[0].raw.replace(b"hunter2", b"[redacted]") == exchange.request
    assert site.log[0].headers["X-Key"] == "hunter2"
    assert b"hunter2" not in exchange.head
    refused = fetch(client, site, page, secret_headers={"X-Key": "hunter2\nX: y"})
    assert refused.failure and "hunter2" not in refused.failure.detail
    assert (refused.request, len(site.log)) == (b"", 1)


def test_abort_ends_requests_in_flight_and_later(client: Client, site: Server) -> None:
    site.fallback = mock.Stall()
    with ThreadPoolExecutor(4) as pool:
        running = pool.map(client.get, [site.url()] * 4)
        while len(site.log) < 4:
            time.sleep(0.01)
        client.abort()
        exchanges = [*running, client.get(site.url())]
    assert {each.failure and each.failure.reason for each in exchanges} == {Reason.INTERRUPTED}
    assert len(site.log) == 4


def test_threads_get_their_own_answers(client: Client, site: Server) -> None:
    site.fallback = lambda request: Page(request.headers["Host"] + request.path)
    urls = [f"http://h{n % 40}.localhost:{site.port}/{n}" for n in range(200)]
    with ThreadPoolExecutor(16) as pool:
        assert [f"http://{each.body.decode()}" for each in pool.map(client.get, urls)] == urls


LARGE = b"0123456789" * 10**5


@pytest.fixture
def frugal() -> Iterator[Client]:
    settings = HttpSettings(allow_private=True)
    with closing(Client(settings, user_agent="nightcrawl/test", max_in_memory=10_000)) as client:
        yield client
        client.abort()


@pytest.mark.parametrize(
    "route",
    [Page(LARGE), mock.Chunked(LARGE), Page(gzip.compress(LARGE), headers=GZIP)],
    ids=["plain", "chunked", "large only once decoded"],
)
def test_large_bodies_are_loaded_in_turn_and_small_ones_do_not_wait(
    frugal: Client, site: Server, route: Route
) -> None:
    site.routes |= {"/": route, "/small": Page("small")}
    first = frugal.get(site.url())
    with ThreadPoolExecutor() as pool:
        second = pool.submit(frugal.get, site.url())
        assert frugal.get(site.url("/small")).body == b"small"
        time.sleep(0.3)
        waited = not second.done()
        frugal.release(first)
    assert waited
    assert first.body == second.result().body == LARGE
    assert first.wire_body == second.result().wire_body


def test_a_plain_body_is_held_once(frugal: Client, site: Server) -> None:
    exchange = fetch(frugal, site, Page(LARGE))
    assert exchange.body is exchange.wire_body
