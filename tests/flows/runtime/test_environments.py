"""`nightcrawl crawl` under the proxy variables and Prefect profiles that people really have."""

import os
import re
from urllib.request import getproxies_environment

import httpx
import pytest

from nightcrawl.flows.runtime import proxy_variables
from nightcrawl.storage.errors import InputError
from nightcrawl.tasks.web.http.proxy import from_environment
from tests.crawler import article, run_command
from tests.mockserver import Page, Server

RANGES = "localhost,::1,fd00::/8, [2001:db8::5],10.0.0.0/8,.corp.test"


@pytest.mark.slow
def test_the_embedded_server_is_reached_whatever_the_proxies_and_the_profile(site, tmp_path):
    site.routes["/"] = article("Home")
    (tmp_path / "profiles.toml").write_text(
        'active = "mine"\n[profiles.mine]\nPREFECT_RESULTS_PERSIST_BY_DEFAULT = "true"\n'
        'PREFECT_DEFAULT_RESULT_STORAGE_BLOCK = "s3-bucket/results"\n'
        'PREFECT_TASK_SCHEDULING_DEFAULT_STORAGE_BLOCK = "s3-bucket/results"\n'
    )
    with Server() as proxy:
        given = {"HTTP_PROXY": proxy.url(""), "ALL_PROXY": "socks4://127.0.0.1:1"}
        given |= {"NO_PROXY": "::1,fd00::/8", "PREFECT_HOME": str(tmp_path)}
        done = run_command("crawl", site.url("/"), "--json", cwd=tmp_path, env=os.environ | given)
        assert (done.returncode, proxy.log) == (0, []), done.stderr
    assert '"new": 1' in done.stdout and not re.search("Traceback|ERROR", done.stderr)


@pytest.mark.slow
def test_a_server_that_wants_a_password_is_said_to(site, tmp_path):
    site.routes["/api/health"], site.fallback = Page("true"), Page("{}", status=401)
    given = {"PREFECT_API_URL": site.url("/api"), "NO_PROXY": RANGES}
    done = run_command("crawl", site.url("/"), cwd=tmp_path, env=os.environ | given)
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 1
    assert "PREFECT_API_AUTH_STRING" in done.stderr


def test_the_embedded_server_leaves_the_variables_alone(prefect):
    assert not getproxies_environment()


@pytest.mark.parametrize("no_proxy", [RANGES, "*", "a.test, *"])
def test_prefects_client_and_the_fetcher_both_read_what_is_set_for_them(
    site, monkeypatch, no_proxy
):
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    hosts = "[fd00::5]", "[2001:db8::5]", "[2001:db8::6]", "10.1.2.3", "a.corp.test", "b.test"

    def exempt():
        return [not from_environment(f"http://{one}", getproxies_environment()) for one in hosts]

    before = exempt()
    monkeypatch.setenv("no_proxy", proxy_variables.for_prefect(site.host)["no_proxy"])
    assert httpx.get(site.url("/")).status_code == 404
    assert exempt() == before == [True, True, "*" in no_proxy, True, True, "*" in no_proxy]


def test_a_proxy_that_prefect_cannot_use_is_named_without_its_password(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks4://me:hunter2@127.0.0.1:1")
    with pytest.raises(InputError, match="ALL_PROXY") as refusal:
        proxy_variables.check_proxies()
    assert "hunter2" not in str(refusal.value)
