"""One test for each private hook, so that a release of a library that moves it names the hook."""

import threading
from contextlib import closing

import pytest
from urllib3.exceptions import ProtocolError

from nightcrawl.tasks.web.http.adapter import RecordingAdapter, prepare
from nightcrawl.tasks.web.http.connect import Connector
from nightcrawl.tasks.web.http.dns import Resolver
from nightcrawl.tasks.web.http.exchange import Deadline
from nightcrawl.tasks.web.http.settings import HttpSettings
from nightcrawl.tasks.web.urls.normalize import origin_of
from tests.mockserver import Chunked, EarlyHints, Page, Raw, Server


@pytest.fixture
def site():
    with Server() as server:
        yield server


@pytest.fixture
def adapter(site):
    dialer = Connector(HttpSettings(allow_private=True), frozenset(), Resolver())
    connection = dialer.connect(origin_of(site.url()), Deadline(10, threading.Event()))
    with closing(RecordingAdapter(connection)) as adapter:
        yield adapter


def ask(adapter, site, route, path="/"):
    site.fallback = route
    adapter.connection.recorder.begin(adapter.connection.recorder.deadline)
    return adapter.ask(prepare("GET", site.url(path), {}, None, None))


def test_connect_sends_through_the_tap(adapter, site):
    ask(adapter, site, Page("hi"))
    assert adapter.connection.recorder.sent == site.log[0].raw


def test_urlopen_sends_the_target_as_written(adapter, site):
    ask(adapter, site, Page("hi"), "/a[1]|%7e")
    assert site.paths() == ["/a[1]|%7e"]


def test_response_class_reads_the_head_and_original_response_holds_it(adapter, site):
    head, stream = ask(adapter, site, EarlyHints(Page("hi")))
    assert (head.status, stream.status, stream.read()) == (200, 200, b"hi")


def test_chunked_and_length_frame_the_body(adapter, site):
    assert ask(adapter, site, Chunked(b"a", b"b"))[1].read() == b"ab"
    _, stream = ask(adapter, site, Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort"))
    assert stream.length_remaining == 9
    with pytest.raises(ProtocolError):
        stream.read()


def test_will_close_tells_whether_the_connection_stays(adapter, site):
    ask(adapter, site, Page("hi"))[1].read()
    assert adapter.is_reusable()
    ask(adapter, site, Raw(b"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nhi"))[1].read()
    assert not adapter.is_reusable()
