import socket
import threading

import pytest

from nightcrawl.tasks.web.http.dns import KEEP_ANSWER, KEEP_FAILURE, Resolver
from nightcrawl.tasks.web.http.exchange import Deadline, FetchError


def look_up(resolver: Resolver, host: str, timeout: float = 10) -> tuple[str, ...]:
    return resolver.addresses(host, timeout, Deadline(30, threading.Event()))


def test_answers_and_failures_are_kept_until_they_expire() -> None:
    now, asked = 0.0, []

    def ask(host: str) -> list[str]:
        asked.append(now)
        if now == 0:
            raise socket.gaierror(socket.EAI_NONAME, "unknown name")
        return ["::1", "127.0.0.2", "127.0.0.2"]

    resolver = Resolver(ask, lambda: now)
    for _ in range(2):
        with pytest.raises(FetchError, match="site does not resolve: unknown name"):
            look_up(resolver, "site")
    assert resolver.known("site") is None
    for step in (KEEP_FAILURE, KEEP_ANSWER - 1, 1):
        now += step
        assert look_up(resolver, "site") == ("127.0.0.2", "::1")
    assert asked == [0, KEEP_FAILURE, KEEP_FAILURE + KEEP_ANSWER]
    assert resolver.known("site") == "127.0.0.2"


def test_a_hung_lookup_times_out() -> None:
    release = threading.Event()
    resolver = Resolver(lambda host: ["127.0.0.2"] if release.wait() else [])
    with pytest.raises(FetchError, match="dns_timeout"):
        look_up(resolver, "site", timeout=0.05)
    release.set()
    assert look_up(resolver, "site") == ("127.0.0.2",)


def test_literals_and_localhost_need_no_lookup() -> None:
    resolver = Resolver(lambda host: ["127.0.0.9"])
    hosts = ["localhost", "a.b.localhost.", "[::1]", "127.0.0.2", "notlocalhost", "web1"]
    found = [look_up(resolver, host)[0] for host in hosts]
    assert found == ["127.0.0.1", "127.0.0.1", "::1", "127.0.0.2", "127.0.0.9", "127.0.0.9"]
