"""SOCKS, against a real server, and the choice of a proxy by the environment."""

import shutil
import socket
from urllib.request import getproxies_environment

import pytest

from nightcrawl.tasks.web.http import proxy as proxies
from nightcrawl.tasks.web.reasons import Reason
from tests.crawler import wait_until
from tests.mockserver import Page, Server
from tests.outside import need
from tests.services import free_ports, listens, running
from tests.tasks.web.http.test_connect import get, reason


@pytest.fixture(scope="module")
def socks(tmp_path_factory):
    """Its user, password, host and port. It connects from 127.0.0.9."""
    program, (port,) = need(shutil.which("microsocks"), "microsocks"), free_ports(1)
    options = "-i", "127.0.0.1", "-p", port, "-u", "me", "-P", "p@ss", "-b", "127.0.0.9"
    with running([program, *options], tmp_path_factory.mktemp("socks")):
        wait_until(lambda: listens(port))
        yield f"me:p%40ss@127.0.0.1:{port}"


@pytest.fixture
def site():
    with Server() as server:
        server.fallback = lambda request: Page(request.socket.getpeername()[0])
        yield server


@pytest.mark.slow
class TestSocks:
    def test_the_proxy_or_the_crawler_resolves_the_name(self, socks, site):
        by_proxy = get(f"http://localhost:{site.port}/a", proxy=f"socks5h://{socks}")
        assert (by_proxy.body, by_proxy.address) == (b"127.0.0.9", None)
        assert by_proxy.request.startswith(b"GET /a HTTP/1.1\r\n")
        down_then_up = "127.0.0.2", "127.0.0.1"
        ours = get(
            f"http://only-we-know.test:{site.port}/", down_then_up, proxy=f"socks5://{socks}"
        )
        assert ours.body == b"127.0.0.9"

    def test_tls_goes_through_it(self, socks, tmp_path):
        with Server("shop.localhost", tls=True) as secure:
            secure.fallback = lambda request: Page(request.socket.getpeername()[0])
            options = {"proxy": f"socks5://{socks}", "ca_bundle": secure.ca_bundle(tmp_path)}
            assert get(secure.url(), **options).body == b"127.0.0.9"

    @pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
    @pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:7f00:1]", "a.localhost"])
    def test_the_guard_holds(self, socks, site, scheme, host):
        refused = get(
            f"http://{host}:{site.port}/", proxy=f"{scheme}://{socks}", allow_private=False
        )
        assert (reason(refused), site.log) == (Reason.PRIVATE_ADDRESS, [])

    def test_a_fault_is_the_proxys_or_the_sites(self, socks, site):
        for login in "me:hunter2@", "":
            refused = get(site.url(), proxy=f"socks5h://{login}{socks.partition('@')[2]}")
            assert reason(refused) is Reason.PROXY and "password" in refused.failure.detail
            assert "hunter2" not in repr(refused)
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            down = get(f"http://127.0.0.1:{closed.getsockname()[1]}/", proxy=f"socks5h://{socks}")
        assert reason(down) is Reason.CONNECTION and "connection refused" in down.failure.detail

    def test_all_proxy_is_used(self, socks, site, monkeypatch):
        monkeypatch.setenv("ALL_PROXY", f"socks5://{socks}")
        assert get(f"http://far.test:{site.port}/").body == b"127.0.0.9"


def test_a_proxy_that_cannot_be_used_is_never_bypassed(site, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks5://me:hunter2@127.0.0.1:1")
    monkeypatch.setattr(proxies, "find_spec", lambda _: None)
    failure = get(f"http://far.test:{site.port}/").failure
    assert "ALL_PROXY" in failure.detail and "[socks]" in failure.detail
    assert (failure.reason, site.log) == (Reason.PROXY, [])


@pytest.mark.parametrize(
    ("no_proxy", "origin", "port"),
    [
        ("", "https://a.test", 1),
        ("", "http://a.test", 2),
        ("", "http://a.localhost", None),
        ("*", "http://a.test", None),
        ("b.test, *", "http://a.test", None),
        ("localhost,::1,fd00::/8", "http://[fd00::5]:81", None),
        ("localhost,::1,fd00::/8", "http://[2001:db8::5]", 2),
        ("localhost,::1,fd00::/8", "http://a.test", 2),
        ("[2001:db8::5] 192.0.2.0/24", "http://[2001:db8::5]", None),
        ("[2001:db8::5] 192.0.2.0/24", "http://192.0.2.7", None),
        (".a.test", "https://www.a.test", None),
    ],
)
def test_the_environment_chooses(monkeypatch, no_proxy, origin, port):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:1")
    monkeypatch.setenv("all_proxy", "socks5h://proxy.test:2")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    chosen = proxies.from_environment(origin, getproxies_environment())
    assert (chosen and chosen.port) == port
