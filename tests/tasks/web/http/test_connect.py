import os
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import pytest
import trustme
from pydantic import ValidationError

from nightcrawl.tasks.web.http.client import Client
from nightcrawl.tasks.web.http.dns import Resolver
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.http.settings import HttpSettings
from nightcrawl.tasks.web.reasons import Reason
from tests.mockserver import Page, Proxy, Server


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch: pytest.MonkeyPatch) -> None:
    for name in list(os.environ):
        if name.upper().endswith(("_PROXY", "_CA_BUNDLE")):
            monkeypatch.delenv(name)


@pytest.fixture
def site() -> Iterator[Server]:
    with Server() as server:
        server.fallback = Page("plain")
        yield server


@pytest.fixture
def secure() -> Iterator[Server]:
    with Server("shop.localhost", tls=True) as server:
        server.fallback = Page("secure", latency=0.15)
        yield server


def get(url: str, addresses: tuple[str, ...] = ("127.0.0.1",), **options: Any) -> Exchange:
    settings = HttpSettings(**{"allow_private": True, **options})
    resolver = Resolver(lambda host: addresses)
    with closing(Client(settings, user_agent="test", resolver=resolver)) as client:
        return client.get(url)


def reason(exchange: Exchange) -> Reason | None:
    return exchange.failure.reason if exchange.failure else None


@pytest.mark.parametrize("host", ["127.0.0.1", "a.localhost", "intranet.test", "[::ffff:7f00:1]"])
def test_a_private_address_is_refused(site: Server, host: str) -> None:
    exchange = get(f"http://{host}:{site.port}/", allow_private=False)
    assert reason(exchange) is Reason.PRIVATE_ADDRESS
    assert (exchange.request, site.log) == (b"", [])


def test_an_exemption_is_for_one_host_and_port(site: Server) -> None:
    allowed = frozenset({("127.0.0.1", site.port)})
    client = Client(HttpSettings(), user_agent="test", private_allowed=allowed)
    with closing(client), Server() as other:
        assert client.get(site.url()).body == b"plain"
        assert reason(client.get(other.url())) is Reason.PRIVATE_ADDRESS
        assert reason(client.get(f"http://localhost:{site.port}/")) is Reason.PRIVATE_ADDRESS


def test_the_next_address_is_tried() -> None:
    with Server("127.0.0.3") as site, socket.socket() as deaf:
        deaf.bind(("127.0.0.2", site.port))
        url = f"http://my_host.test:{site.port}/"
        assert get(url, ("127.0.0.2", "127.0.0.3")).address == "127.0.0.3"
        assert reason(get(url, ("127.0.0.2",))) is Reason.CONNECTION
        assert reason(get(url, ())) is Reason.DNS


def answer_once(listener: socket.socket, tls: ssl.SSLContext | None = None) -> None:
    def answer() -> None:
        with (
            suppress(OSError),
            listener.accept()[0] as plain,
            tls.wrap_socket(plain, server_side=True) if tls else plain as sock,
        ):
            sock.recv(65536)
            sock.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi")

    threading.Thread(target=answer, daemon=True).start()


@pytest.mark.parametrize(
    ("working", "silent"), [("::1", True), ("::1", False), ("127.0.0.9", True)]
)
def test_an_address_behind_many_dead_ones_is_reached(working: str, silent: bool) -> None:
    dead = tuple(f"127.0.0.{n}" for n in range(2, 7))
    family = socket.AF_INET6 if ":" in working else socket.AF_INET
    with socket.create_server((working, 0), family=family) as listener, ExitStack() as stack:
        port = listener.getsockname()[1]
        for address in dead:
            (deaf := stack.enter_context(socket.socket())).bind((address, port))
            if silent:  # a listener whose queue is full drops what else comes
                deaf.listen(0)
                stack.enter_context(socket.create_connection((address, port)))
        answer_once(listener)
        url, addresses = f"http://both.test:{port}/", (*dead, working)
        assert reason(get(url, addresses, allow_private=False)) is Reason.PRIVATE_ADDRESS
        assert get(url, addresses).address == working
        assert reason(get(url, dead, timeout=0.3)) is (
            Reason.TIMEOUT if silent else Reason.CONNECTION
        )


def test_the_suites_that_browsers_offer_work_and_are_verified(tmp_path: Path) -> None:
    authority, bundle = trustme.CA(), tmp_path / "ca.pem"
    authority.cert_pem.write_to_path(bundle)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.maximum_version = ssl.TLSVersion.TLSv1_2
    for key_type in trustme.KeyType:
        authority.issue_cert("old.test", key_type=key_type).configure_cert(tls)

    def ask(suite: str, host: str = "old.test") -> Exchange:
        tls.set_ciphers(f"{suite}:@SECLEVEL=0")
        with socket.create_server(("127.0.0.1", 0)) as listener:
            answer_once(listener, tls)
            return get(f"https://{host}:{listener.getsockname()[1]}/", ca_bundle=bundle)

    suites = [
        f"{kind}AES{n}-SHA" for kind in ("", "ECDHE-RSA-", "ECDHE-ECDSA-") for n in (128, 256)
    ]
    for suite in (*suites, "AES128-GCM-SHA256", "AES256-GCM-SHA384"):
        assert ask(suite).body == b"hi", suite
        assert "not trusted" in str(ask(suite, "other.test").failure)
    assert reason(ask("NULL-SHA256")) is reason(ask("AECDH-AES128-SHA")) is Reason.TLS


def test_tls_is_verified(secure: Server, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    assert reason(get(secure.url())) is Reason.TLS
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "missing.pem"))
    assert "missing.pem" in str(get(secure.url()).failure)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(secure.ca_bundle(tmp_path)))
    assert reason(get(f"https://other.localhost:{secure.port}/")) is Reason.TLS
    with closing(Client(HttpSettings(allow_private=True), user_agent="test")) as client:
        assert [client.get(secure.url()).body for _ in range(2)] == [b"secure"] * 2
    assert len(secure.log) == 2
    assert secure.log[0].connection == secure.log[1].connection


def test_a_silent_handshake_times_out() -> None:
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}/"
        assert reason(get(url, timeout=0.3)) is Reason.TIMEOUT


def test_proxy(site: Server, secure: Server, tmp_path: Path) -> None:
    with Proxy(site, secure, credentials="me:p@ss") as proxy:
        right, wrong = (
            f"http://me:{word}@127.0.0.1:{proxy.port}" for word in ("p%40ss", "hunter2")
        )
        plain = get(site.url("/a"), proxy=right)
        assert (plain.body, plain.address) == (b"plain", None)
        assert b"Proxy-Authorization: [redacted]" in plain.request
        assert (
            get(secure.url(), proxy=right, ca_bundle=secure.ca_bundle(tmp_path)).body == b"secure"
        )
        assert "Proxy-Authorization" not in secure.log[0].headers
        assert reason(get(site.url(), proxy=right, allow_private=False)) is Reason.PRIVATE_ADDRESS
        assert proxy.paths() == [site.url("/a"), f"shop.localhost:{secure.port}"]
        for url in site.url(), secure.url():
            refused = get(url, proxy=wrong)
            assert reason(refused) is Reason.PROXY
            assert "hunter2" not in repr(refused)


def test_proxy_from_the_environment(site: Server, monkeypatch: pytest.MonkeyPatch) -> None:
    with Proxy(site) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url(""))
        monkeypatch.setenv("NO_PROXY", "near.test")
        for host in "far.test", "www.near.test", "localhost":
            assert get(f"http://{host}:{site.port}/").body == b"plain"
        assert proxy.paths() == [f"http://far.test:{site.port}/"]


@pytest.mark.parametrize(
    "wrong",
    [{"proxy": "socks4://host"}, {"ca_bundle": "missing.pem"}, {"contact": "a\nb"}, {"timeout": 0}],
)
def test_wrong_settings_are_refused(wrong: dict[str, Any]) -> None:
    with pytest.raises(ValidationError, match=next(iter(wrong))):
        HttpSettings(**wrong)
