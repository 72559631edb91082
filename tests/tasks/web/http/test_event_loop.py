"""Requests on one thread, against real servers."""

import threading
import time
from contextlib import closing
from functools import partial

import pytest

from nightcrawl.tasks.web.http.client import Client
from nightcrawl.tasks.web.http.dns import Resolver
from nightcrawl.tasks.web.http.event_loop import EventLoop
from nightcrawl.tasks.web.http.settings import HttpSettings
from nightcrawl.tasks.web.reasons import Reason
from tests.mockserver import Page, Server, Stall


@pytest.fixture
def loop():
    with closing(EventLoop()) as loop:
        yield loop


def client_with(resolver=None, max_in_memory=10**9, **settings):
    settings = HttpSettings(allow_private=True, **settings)
    return closing(
        Client(
            settings,
            user_agent="test",
            resolver=resolver or Resolver(),
            max_in_memory=max_in_memory,
        )
    )


def start(loop, client, *urls):
    answers = []
    for url in urls:
        loop.spawn(partial(client.get, url), answers.append)
    return answers


def turn_until(loop, done):
    give_up_at = time.monotonic() + 20
    while not done():
        assert time.monotonic() < give_up_at
        loop.run_once(1)


@pytest.mark.parametrize("tls", [False, True])
def test_requests_are_under_way_together_and_get_their_own_answers(loop, tmp_path, tls):
    together = threading.Barrier(20, timeout=10)

    def echo(request):
        together.wait()
        return Page(request.path * 50_000)

    with Server(tls=tls) as site:
        site.fallback = echo
        with client_with(ca_bundle=site.ca_bundle(tmp_path) if tls else None) as client:
            answers = start(loop, client, *(site.url(f"/{n}") for n in range(20)))
            turn_until(loop, lambda: len(answers) == 20)
    bodies = {answer.url: answer.body for answer in answers}
    assert bodies == {site.url(f"/{n}"): b"/%d" % n * 50_000 for n in range(20)}


def test_neither_a_silent_server_nor_a_slow_resolver_holds_up_another(loop, site):
    site.routes |= {"/silent": Stall(), "/": Page("hi")}
    resolved = threading.Event()
    with client_with(Resolver(lambda _: resolved.wait() and ["127.0.0.1"])) as client:
        named = f"http://slow.test:{site.port}/"
        answers = start(loop, client, site.url("/silent"), named, site.url())
        turn_until(loop, lambda: answers)
        resolved.set()
        turn_until(loop, lambda: len(answers) == 2)
        client.abort()
        turn_until(loop, lambda: len(answers) == 3)
    assert [(one.url, one.body) for one in answers[:2]] == [(site.url(), b"hi"), (named, b"hi")]
    assert answers[2].failure.reason is Reason.INTERRUPTED


def test_a_server_that_never_pauses_holds_up_no_other(loop, site):
    def flood(request):
        request.socket.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        while True:
            request.socket.sendall(b"1\r\nx\r\n" * 100_000)

    site.routes |= {"/flood": flood, "/": Page("hi", latency=0.3)}
    with client_with() as client:
        answers = start(loop, client, site.url("/flood"), site.url())
        turn_until(loop, lambda: answers)
        client.abort()
    assert [answer.body for answer in answers] == [b"hi"]


def test_long_work_on_the_thread_times_out_only_a_server_that_is_silent(loop, site):
    site.routes |= {"/silent": Stall(), "/": Page("hi", latency=0.2)}
    with client_with(timeout=1) as client:
        answers = start(loop, client, site.url("/silent"), site.url())
        loop.post(partial(time.sleep, 1.2))
        turn_until(loop, lambda: len(answers) == 2)
    assert (answers[0].body, answers[1].failure.reason) == (b"hi", Reason.TIMEOUT)


def test_large_bodies_wait_their_turn_without_blocking_the_one_that_has_it(loop, site):
    site.fallback, bodies = Page(b"x" * 100_000), []
    with client_with(max_in_memory=10_000) as client:

        def take(answer):
            bodies.append(len(answer.body))
            client.release(answer)

        for _ in range(5):
            loop.spawn(partial(client.get, site.url()), take)
        turn_until(loop, lambda: len(bodies) == 5)
    assert bodies == [100_000] * 5


def test_another_thread_wakes_the_loop_and_its_call_is_made_on_the_loops(loop):
    callers = []
    threading.Timer(0.05, loop.post, [lambda: callers.append(threading.current_thread())]).start()
    loop.run_once(20)
    assert callers == [threading.current_thread()]


def test_an_error_on_a_fiber_is_raised_by_turn(loop):
    loop.spawn(partial(int, "x"), print)
    with pytest.raises(ValueError, match="invalid literal"):
        loop.run_once(0)
